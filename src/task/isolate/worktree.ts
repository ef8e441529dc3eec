// biome-ignore lint/style/noRestrictedImports: it lays out a worktree's files for git, on the real disk
import * as fs from "node:fs"
import { availableParallelism } from "node:os"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { basename, dirname, join } from "../../domain/path.ts"
import { lendBuildOutput } from "../../host/buildOutput.ts"
import { dependenciesAmong, linkDependencies } from "../../host/dependencies.ts"
import { onDisk, removeFolder } from "../../host/disk.ts"
import { git } from "../../host/git.ts"
import { gitAliasOf } from "../../host/sandbox/gitRules.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { isSecretFile } from "../../host/sensitive.ts"
import { EMPTY } from "../../host/snapshots/entries.ts"
import { holdsFile } from "../../host/snapshots/restore.ts"
import { Snapshots, type SnapshotsService } from "../../host/snapshots/Snapshots.ts"
import { borrowObjects } from "../../host/snapshots/seed.ts"
import { sharedIndexOf } from "../../host/snapshots/store.ts"
import { Workspace } from "../../host/Workspace.ts"
import { exclusively } from "../../storage/records.ts"
import { type IsolatedRun, openCopy, runRecord, workspaceOf, worktreePath } from "./IsolatedRun.ts"
import { keepLooseObjects } from "./objects.ts"
import { baseCommit, branchFor, commitAt, userGit, userGitFolder } from "./repository.ts"

const SET_UP_FAILED = "Could not set up the worktree"

/** Git fails on another worktree that is half made or half removed. */
const oneAtATime = exclusively("worktrees")

/** Names the run, and changes nothing. Its `start` and `dependencies` are not known yet. */
export const planRun = Effect.fn("planRun")(function* (id: string, task: string) {
  const { root, state } = yield* Workspace
  yield* userGitFolder
  const [base, branch] = yield* Effect.all([baseCommit, branchFor(id)], { concurrency: 2 })
  const name = `isolated-${id}`
  const realState = yield* onDisk(SET_UP_FAILED, () => fs.realpathSync(state))
  const run: IsolatedRun = {
    name,
    task,
    stage: "starting",
    root: worktreePath(realState, name, root),
    branch,
    base,
    start: EMPTY,
    dependencies: [],
  }
  return run
})

const instructionFile = /^(AGENTS|CLAUDE)(\.\w+)?\.md$/
const instructionFolders = [".agents/skills", ".claude/skills", ".claude/agents"]

/** Tests need the secret files, such as `.env`, and the agent its instructions, even where they are ignored. */
const copyIgnoredEssentials = (from: string, to: string, ignored: ReadonlyArray<string>) => {
  const files = ignored.filter(
    (path) => (isSecretFile(join(from, path)) || instructionFile.test(basename(path))) && holdsFile(from, path),
  )
  const folders = instructionFolders.filter((path) => ignored.includes(path) || ignored.includes(dirname(path)))
  for (const path of [...files, ...folders]) {
    if (fs.existsSync(join(from, path)))
      fs.cpSync(join(from, path), join(to, path), { recursive: true, dereference: true })
  }
}

/** Git reads again the files that are as new as their index. Dated ahead, it is trusted until it is written anew. */
const dateAhead = (index: string) => {
  const ahead = new Date(Date.now() + 2000)
  fs.utimesSync(index, ahead, ahead)
}

/**
 * Makes the worktree. A large one is filled from the base commit, while the user's files are still being looked at.
 * Gives the options with which `checkout` then writes only what differs.
 */
const addWorktree = Effect.fnUntraced(function* (run: IsolatedRun, copy: SnapshotsService) {
  const user = yield* Workspace
  const add = userGit(["worktree", "add", "--quiet", "--no-checkout", "--lock", "-b", run.branch, run.root, run.base])
  yield* Effect.uninterruptible(oneAtATime(add))
  const objects = borrowObjects(user.root)
  if (!objects || fs.existsSync(join(yield* userGitFolder, "info/sparse-checkout"))) return {}
  // One core is left for the snapshot.
  const workers = String(Math.max(1, availableParallelism() - 1))
  const env = { ...objects, GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "checkout.workers", GIT_CONFIG_VALUE_0: workers }
  const index = sharedIndexOf(workspaceOf(run, user))
  const isFilled = yield* Effect.isSuccess(Effect.uninterruptible(copy.checkout(run.base, { env })))
  return yield* onDisk(SET_UP_FAILED, () => {
    if (isFilled) dateAhead(index)
    // A partial clone may lack some of the commit's files.
    const stray = isFilled
      ? []
      : [index, ...fs.readdirSync(run.root).flatMap((name) => (name === ".git" ? [] : join(run.root, name)))]
    for (const path of stray) fs.rmSync(path, { recursive: true, force: true })
    return isFilled ? { from: run.base, env } : {}
  })
})

/**
 * Makes a locked worktree on a new branch from HEAD, and fills it with the user's files as they are. For as long as
 * the scope lasts, a snapshot of it need not read every file.
 */
export const makeWorktree = Effect.fn("makeWorktree")(function* (plan: IsolatedRun) {
  const user = yield* Workspace
  const gitFolder = yield* userGitFolder
  const { root } = plan
  const workspace = workspaceOf(plan, user)
  yield* onDisk(SET_UP_FAILED, () => fs.mkdirSync(dirname(root), { recursive: true, mode: 0o700 }))
  const copy = Context.get(yield* openCopy(plan), Snapshots)
  const [filled, { snapshot, ignored, unkept }, objects, sandbox] = yield* Effect.interruptible(
    Effect.all([addWorktree(plan, copy), (yield* Snapshots).takeAndList, keepLooseObjects, (yield* Sandbox).state], {
      concurrency: "unbounded",
    }),
  )
  const run = { ...plan, start: snapshot, objects, dependencies: dependenciesAmong(user.root, ignored) }
  yield* copy.checkout(run.start, filled)
  yield* onDisk(SET_UP_FAILED, () => {
    fs.mkdirSync(workspace.directory, { recursive: true })
    linkDependencies(root, user.root, run.dependencies)
    copyIgnoredEssentials(user.root, root, [...ignored, ...unkept])
  })
  // Build output holds absolute paths. Only bubblewrap makes those lead to the worktree, and not to the user's files.
  if (sandbox.on && sandbox.name === "bwrap")
    yield* lendBuildOutput({ ...workspace, origin: { root: user.root, dependencies: run.dependencies } }, ignored)

  const worktree = yield* onDisk(SET_UP_FAILED, () => {
    const name = basename(fs.readFileSync(join(root, ".git"), "utf8").trim())
    fs.symlinkSync(gitFolder, gitAliasOf(root))
    fs.writeFileSync(join(root, ".git"), `gitdir: ${join(gitAliasOf(root), "worktrees", name)}\n`)
    // The snapshot's index knows the new files' time stamps, which spares `git status` from reading them all.
    if (run.base.length === run.start.length) {
      const index = join(gitFolder, "worktrees", name, "index")
      fs.copyFileSync(sharedIndexOf(workspace), index)
      dateAhead(index)
    }
    return name
  })
  yield* git(["read-tree", "--reset", "--no-recurse-submodules", "HEAD"], { cwd: root })
  // Otherwise the files that a sparse checkout leaves out would show as deleted.
  if (fs.existsSync(join(gitFolder, "worktrees", worktree, "info/sparse-checkout")))
    yield* git(["sparse-checkout", "reapply"], { cwd: root, accept: [0, 1, 128] })

  const ready: IsolatedRun = { ...run, stage: "working", worktree, readyAt: Date.now() + 1 }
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
