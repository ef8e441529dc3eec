import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import { oneLine } from "../../domain/text.ts"
import { joinNul } from "../../host/git.ts"
import { Secrets } from "../../host/Secrets.ts"
import { entriesOf, parseEntries } from "../../host/snapshots/entries.ts"
import { foldersOf, statOf } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { extract } from "../../host/snapshots/staging.ts"
import { Workspace } from "../../host/Workspace.ts"
import { pathsOf } from "../undo/steps.ts"
import type { IsolatedRun } from "./IsolatedRun.ts"
import { commitAt, makeCommit, pathsBetween, pathsChangedSince, userGit, userGitFolder } from "./repository.ts"
import type { Work } from "./work.ts"

const plainIndex = ["core.splitIndex", "core.sparseCheckout", "core.safecrlf"].flatMap((key) => ["-c", `${key}=false`])

/**
 * A commit that gives some paths their state in a snapshot, or the parent if that changes nothing. The user's own git
 * reads the files, so line endings and filters such as LFS apply as in any commit of theirs.
 */
const commitFiles = Effect.fnUntraced(function* (
  [parent, ...otherParents]: readonly [string, ...Array<string>],
  snapshot: string,
  paths: ReadonlyArray<string>,
  message: string,
) {
  const gitFolder = yield* userGitFolder
  const all = yield* entriesOf(snapshot)
  const entries = new Map(paths.map((path) => [path, all.get(path) ?? null]))
  const tree = yield* (yield* Snapshots).aside(
    Effect.fnUntraced(function* (place) {
      yield* extract(place, entries)
      const env = { GIT_DIR: gitFolder, GIT_WORK_TREE: place.folder, GIT_INDEX_FILE: join(place.folder, ".git") }
      const run = (args: ReadonlyArray<string>, input: ReadonlyArray<string> = []) =>
        userGit([...plainIndex, ...args], { cwd: place.folder, env, input: joinNul(input) })
      const [present, absent] = [paths.filter((path) => all.has(path)), paths.filter((path) => !all.has(path))]
      yield* run(["read-tree", parent])
      yield* run(["update-index", "-z", "--force-remove", "--stdin"], absent)
      yield* run(["update-index", "-z", "--add", "--replace", "--stdin"], present)
      return (yield* run(["write-tree"])).trim()
    }),
  )
  const isSame = otherParents.length === 0 && tree === (yield* userGit(["rev-parse", `${parent}^{tree}`])).trim()
  return isSame ? parent : yield* makeCommit(tree, [parent, ...otherParents], message)
})

/** The paths that the work stands on and that the base commit lacks. */
const pathsAround = Effect.fnUntraced(function* (run: IsolatedRun, changed: ReadonlyArray<string>) {
  const { root } = yield* Workspace
  const atStart = yield* entriesOf(run.start)
  // A file that is there but in no snapshot, such as `.env`, is no deletion of the user's.
  const users = (yield* pathsChangedSince(run.base)).filter((path) => atStart.has(path) || !statOf(join(root, path)))
  // A commit cannot reach into a submodule, so one that was worked in goes on the branch as plain files.
  const committed = parseEntries(yield* userGit(["ls-tree", "-r", "-z", run.base]))
  const submodules = new Set(changed.flatMap(foldersOf).filter((folder) => committed.get(folder)?.startsWith("160000")))
  const inSubmodules = [...atStart.keys()].filter((path) => foldersOf(path).some((folder) => submodules.has(folder)))
  return [...users, ...inSubmodules]
})

/** The commits that the agent made itself, on the branch or away from it. */
export const agentCommits = Effect.fnUntraced(function* (run: IsolatedRun) {
  const tips = yield* Effect.forEach([`refs/heads/${run.branch}`, `worktrees/${run.worktree}/HEAD`], commitAt, {
    concurrency: 2,
  })
  return [...new Set(tips)].filter((tip): tip is string => tip !== undefined && tip !== run.base)
})

/**
 * Commits the work to the run's branch. The user's uncommitted changes get a commit of their own before it,
 * so that the last one holds the task's changes alone.
 */
export const keepOnBranch = Effect.fn("keepOnBranch")(function* (run: IsolatedRun, work: Work) {
  const changed = pathsOf(work.changes)
  const around = [...changed, ...(yield* pathsAround(run, changed))]
  const message = oneLine((yield* Secrets).mask(run.task), 72)
  const [tip, ...otherTips] = yield* agentCommits(run)

  const commit = yield* Effect.gen(function* () {
    if (tip === undefined) {
      const start = yield* commitFiles([run.base], run.start, around, "Uncommitted changes from before the task")
      return yield* commitFiles([start], work.end, changed, message)
    }
    const committed = yield* pathsBetween(run.base, tip)
    return yield* commitFiles([tip, ...otherTips], work.end, [...around, ...committed], message)
  })
  yield* userGit(["update-ref", `refs/heads/${run.branch}`, commit])
})
