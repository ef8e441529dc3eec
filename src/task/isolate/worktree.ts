import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { dependenciesAmong, findIgnored, linkDependencies } from "../../host/dependencies.ts"
import { onDisk, removeFolder } from "../../host/disk.ts"
import { git } from "../../host/git.ts"
import { gitAliasOf } from "../../host/sandbox/gitRules.ts"
import { isEnvFile } from "../../host/sensitive.ts"
import { holdsFile } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { sharedIndexOf } from "../../host/snapshots/store.ts"
import { commonGitFolder, Workspace } from "../../host/Workspace.ts"
import { exclusively } from "../../storage/records.ts"
import { type IsolatedRun, openCopy, runRecord, workspaceOf, worktreePath } from "./IsolatedRun.ts"
import { baseCommit, branchFor, commitAt, userGit } from "./repository.ts"

const SET_UP_FAILED = "Could not set up the worktree"

/** Git fails on another worktree that is half made or half removed. */
const oneAtATime = exclusively("worktrees")

export const userGitFolder = Effect.flatMap(Workspace, ({ root }) => {
  const folder = commonGitFolder(root)
  const message = `--isolate needs a git repository, and ${root} is not in one. Run \`git init\`, or leave the flag out: \`loop undo\` works in any folder.`
  return folder ? Effect.succeed(folder) : new SetupError({ message })
})

/** Looks at the user's files, and changes nothing. */
export const planRun = Effect.fn("planRun")(function* (id: string, task: string) {
  const { root, state } = yield* Workspace
  const { take } = yield* Snapshots
  yield* userGitFolder
  const [start, base, branch] = yield* Effect.all([take, baseCommit, branchFor(id)], { concurrency: "unbounded" })
  const name = `isolated-${id}`
  const realState = yield* onDisk(SET_UP_FAILED, () => fs.realpathSync(state))
  const run: IsolatedRun = {
    name,
    task,
    stage: "starting",
    root: worktreePath(realState, name, root),
    branch,
    base,
    start,
    dependencies: [],
  }
  return run
})

const instructionFile = /^(AGENTS|CLAUDE)(\.\w+)?\.md$/
const instructionFolders = [".agents/skills", ".claude/skills", ".claude/agents"]

/** Tests need the `.env` files and the agent its instructions, even where they are ignored. */
const copyIgnoredEssentials = (from: string, to: string, ignored: ReadonlyArray<string>) => {
  const files = ignored.filter(
    (path) => (isEnvFile(path) || instructionFile.test(basename(path))) && holdsFile(from, path),
  )
  const folders = instructionFolders.filter((path) => ignored.includes(path) || ignored.includes(dirname(path)))
  for (const path of [...files, ...folders]) {
    if (fs.existsSync(join(from, path)))
      fs.cpSync(join(from, path), join(to, path), { recursive: true, dereference: true })
  }
}

/**
 * The snapshot's index knows the new files' time stamps, which spares `git status` from reading them all. Git would
 * still read those that are as new as the index, so it is dated ahead until `read-tree` writes it anew.
 */
const handOverIndex = (from: string, to: string) => {
  const ahead = new Date(Date.now() + 2000)
  fs.copyFileSync(from, to)
  fs.utimesSync(to, ahead, ahead)
}

/**
 * Makes a locked worktree on a new branch from HEAD, and fills it with the user's files as they are. For as long as
 * the scope lasts, a snapshot of it need not read every file.
 */
export const makeWorktree = Effect.fn("makeWorktree")(function* (run: IsolatedRun) {
  const user = yield* Workspace
  const gitFolder = yield* userGitFolder
  const { root } = run
  const workspace = workspaceOf(run, user)
  yield* onDisk(SET_UP_FAILED, () => fs.mkdirSync(dirname(root), { recursive: true, mode: 0o700 }))
  yield* oneAtATime(
    userGit(["worktree", "add", "--quiet", "--no-checkout", "--lock", "-b", run.branch, root, run.base]),
  )
  const { checkout } = Context.get(yield* openCopy(run), Snapshots)
  const [, ignored] = yield* Effect.all([checkout(run.start), findIgnored], { concurrency: 2 })
  const dependencies = dependenciesAmong(user.root, ignored)

  const worktree = yield* onDisk(SET_UP_FAILED, () => {
    const name = basename(fs.readFileSync(join(root, ".git"), "utf8").trim())
    fs.symlinkSync(gitFolder, gitAliasOf(root))
    fs.writeFileSync(join(root, ".git"), `gitdir: ${join(gitAliasOf(root), "worktrees", name)}\n`)
    if (run.base.length === run.start.length)
      handOverIndex(sharedIndexOf(workspace), join(gitFolder, "worktrees", name, "index"))
    fs.mkdirSync(workspace.directory, { recursive: true })
    linkDependencies(root, user.root, dependencies)
    copyIgnoredEssentials(user.root, root, ignored)
    return name
  })
  yield* git(["read-tree", "--reset", "--no-recurse-submodules", "HEAD"], { cwd: root })

  const ready: IsolatedRun = { ...run, stage: "working", dependencies, worktree, readyAt: Date.now() + 1 }
  yield* runRecord(run.name).write(ready)
  return ready
})

/** Removes a worktree whose work is safe elsewhere, and its branch unless that has commits. */
export const removeWorktree = Effect.fn("removeWorktree")(function* (run: IsolatedRun) {
  yield* runRecord(run.name).write({ ...run, stage: "saved" })
  yield* removeFolder(run.root)
  // The folder is gone, so this only takes back the entry and our own lock. A kill may have left none.
  yield* oneAtATime(userGit(["worktree", "remove", "--force", "--force", run.root], { accept: [0, 128] }))
  const ref = `refs/heads/${run.branch}`
  if ((yield* commitAt(ref)) === run.base) yield* userGit(["update-ref", "-d", ref, run.base])
  yield* removeFolder(dirname(run.root))
  yield* runRecord(run.name).remove
})

/** Hands a worktree over to the user: it is unlocked, and `loop` forgets it. */
export const leaveWorktree = Effect.fn("leaveWorktree")(function* (run: IsolatedRun) {
  const index = join(yield* userGitFolder, "worktrees", run.worktree ?? "", "index")
  // With an index that matches the branch, `git worktree remove` objects only to what the branch lacks.
  yield* Effect.ignore(userGit(["read-tree", `worktrees/${run.worktree}/HEAD`], { env: { GIT_INDEX_FILE: index } }))
  yield* userGit(["worktree", "unlock", run.root], { accept: [0, 128] })
  yield* runRecord(run.name).remove
})
