import * as Effect from "effect/Effect"
import { oneLine } from "../../domain/text.ts"
import { snapshotsOf } from "../../host/snapshots/entries.ts"
import { reversed } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { lastChanges, type TaskChanges } from "../../storage/changes.ts"
import { changeFiles, compareWithDisk, summarizeChanges, withFilesLocked } from "./changeFiles.ts"
import { compareWithGit, describeGitChanges, namesOf } from "./gitChanges.ts"
import { noteKilledTasks } from "./killedTasks.ts"
import { listFiles, pathsOf } from "./steps.ts"

export interface UndoResult {
  /** `redone`: an undo was undone. `stopped`: the user's own changes are in the way, and nothing was written. */
  readonly status: "undone" | "redone" | "nothing" | "stopped"
  /** The files that were changed, or that are in the way. */
  readonly files: ReadonlyArray<string>
  /** What was changed in git's own state, if anything. */
  readonly gitChanges?: ReadonlyArray<string>
  /** The outcome, for a user to read. */
  readonly message: string
}

export interface UndoOptions {
  /** Overwrite the user's own changes too. The next undo brings them back. */
  readonly force?: boolean | undefined
  /** Leave git's own state as it is. */
  readonly keepGit?: boolean | undefined
}

const ownChanges = Effect.fnUntraced(function* ({ before, after, paths }: TaskChanges) {
  const own = new Set(paths)
  return (yield* (yield* Snapshots).changes(before, after)).filter(({ path }) => own.has(path))
})

const nothing = (message: string): UndoResult => ({ status: "nothing", files: [], message })

const stopped = (files: ReadonlyArray<string>, why: string): UndoResult => ({
  status: "stopped",
  files,
  message: `Nothing was undone: ${why}`,
})

/** Takes back what the last task that changed anything did, all of it or none. Called again, it takes back the undo. */
export const undoLastTask = Effect.fn("undoLastTask")(function* ({ force, keepGit }: UndoOptions = {}) {
  yield* noteKilledTasks
  const last = yield* lastChanges.read
  if (!last) return nothing("No task has changed files here, so there is nothing to undo.")
  const onDisk = yield* compareWithDisk((yield* ownChanges(last)).map(reversed))
  const inGit = yield* compareWithGit((keepGit ? [] : (last.git ?? [])).map(reversed))
  const touched = new Set(force ? [] : [...onDisk.edited, ...(last.shared ?? [])])
  // A log that a server goes on writing, or an index that the user has staged more in, stays and stops nothing.
  const due = onDisk.due.filter(({ path }) => !(touched.has(path) && path.endsWith(".log")))
  const git = inGit.due.filter((change) => force || !inGit.edited.includes(change))
  const files = pathsOf(due)
  const task = `"${oneLine(last.task, 60)}"`

  if (onDisk.blocked.length > 0)
    return stopped(onDisk.blocked, `other files are in the way of ${listFiles(onDisk.blocked)}. Move them first.`)
  const theirs = files.filter((path) => touched.has(path))
  const refs = force ? [] : namesOf(inGit.conflicts)
  if (theirs.length + refs.length > 0) {
    const advice = "`loop undo --force` goes ahead, and a second undo brings your changes back."
    const other = refs.length > 0 ? " `loop undo --keep-git` takes back the files alone." : ""
    return stopped(theirs, `you have also changed ${listFiles([...theirs, ...refs])}. ${advice}${other}`)
  }
  if (due.length + git.length === 0) return nothing(`The files are already as they were before ${task}.`)

  yield* changeFiles(due, { task: last.task, undone: !last.undone, git, label: "Before an undo" })
  const result: UndoResult = {
    status: last.undone ? "redone" : "undone",
    files,
    ...(git.length > 0 && { gitChanges: describeGitChanges(git) }),
    message: `${last.undone ? "Brought back" : "Undid"} ${task}${summarizeChanges(files, git)} Undo again to reverse this.`,
  }
  return result
}, withFilesLocked)

/** The last task's changes as a patch. It is empty if there are none, or if they have been undone. */
export const lastTaskDiff = Effect.gen(function* () {
  const last = yield* lastChanges.read
  if (!last || last.undone) return ""
  const { before, after } = yield* snapshotsOf(yield* ownChanges(last))
  return yield* (yield* Snapshots).diff(before, after)
})
