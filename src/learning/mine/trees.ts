import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { join } from "../../domain/path.ts"
import { git } from "../../host/git.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { commonGitFolder, Workspace } from "../../host/Workspace.ts"
import { harnessAmong } from "../replay/hiddenTests.ts"
import { SCORING_FILE, type Scoring } from "../replay/Scoring.ts"
import { withBorrowed } from "./borrowed.ts"
import { runnerFiles } from "./runnerFiles.ts"
import { type MinedTask, readMined } from "./store.ts"

/** Copies a revision's files, and no history, from a repository into the store. `known` is a tree that is there. */
export const importTree = Effect.fnUntraced(function* (repository: string, revision: string, known?: string) {
  const snapshots = yield* Snapshots
  const { state } = yield* Workspace
  const named = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{tree}`]
  const tree = (yield* git(named, { cwd: repository, accept: [0, 1] })).trim()
  if (!tree)
    return yield* new SetupError({
      message: `${repository} has no revision ${revision}. Fetch it; a shallow clone needs \`git fetch --unshallow\`.`,
    })
  const objects = join(commonGitFolder(repository) ?? repository, "objects")
  const pack = [
    "pack-objects",
    "--quiet",
    "--revs",
    "--non-empty",
    "--window=0",
    join(state, "snapshots/objects/pack/pack"),
  ]
  const isThere = yield* Effect.isSuccess(snapshots.git(["rev-list", "--objects", "--quiet", tree]))
  if (!isThere) {
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) }
    yield* snapshots.git(pack, { env, input: `${tree}\n${known ? `^${known}\n` : ""}` })
  }
  yield* snapshots.keep(tree)
  return tree
})

/** A task as trees in the store. */
export interface TaskTrees {
  /** The files before the change. */
  readonly snapshot: string
  /** The files after it. */
  readonly fixed: string
  /** The tests after it, with all that decides how they run. */
  readonly hiddenTests: string
}

/** The tests of a snapshot, with all that decides how they run. */
export const harnessOf = Effect.fnUntraced(function* (snapshot: string, tests: Tests) {
  const files = yield* entriesOf(snapshot)
  const harness = new Set([...harnessAmong([...files.keys()], tests.command), ...(yield* runnerFiles(files, tests))])
  return yield* treeOf(new Map([...files].filter(([path]) => harness.has(path))))
})

/** A tree with one file set to this text. */
export const withFile = Effect.fnUntraced(function* (tree: string, path: string, text: string) {
  const files = yield* entriesOf(tree)
  const hash = yield* (yield* Snapshots).git(["hash-object", "-w", "--stdin"], { input: text })
  return yield* treeOf(files.set(path, `${files.get(path)?.split(" ")[0] ?? "100644"} ${hash.trim()}`))
})

export const withScoring = (hiddenTests: string, scoring: Scoring) =>
  withFile(hiddenTests, SCORING_FILE, JSON.stringify(scoring))

/** Gives a function that imports a commit of the project. Each import leaves out what the one before it brought. */
export const makeTreeImporter = () => {
  let known: string | undefined
  return Effect.fnUntraced(function* (commit: string, tests: Tests, borrowed: ReadonlyArray<string> = []) {
    const { root } = yield* Workspace
    const before = yield* importTree(root, `${commit}^`, known)
    known = before
    const snapshot = yield* withBorrowed(before, borrowed)
    const fixed = yield* withBorrowed(yield* importTree(root, commit, before), borrowed)
    return { snapshot, fixed, hiddenTests: yield* harnessOf(fixed, tests) } satisfies TaskTrees
  })
}

/** The same for a task in an experiment file. One that was mined here is taken as it is stored. */
export const makeCommitImporter = () => {
  const importTrees = makeTreeImporter()
  let stored: ReadonlyArray<MinedTask> | undefined
  return Effect.fnUntraced(function* (commit: string, tests: Tests, scoring?: Scoring) {
    stored ??= yield* readMined
    const mined = stored.find((task) => task.commit === commit && task.test === tests.command)
    const { snapshot, hiddenTests } = mined ?? (yield* importTrees(commit, tests, scoring?.borrowed))
    return { snapshot, hiddenTests: scoring ? yield* withScoring(hiddenTests, scoring) : hiddenTests }
  })
}
