import * as Effect from "effect/Effect"
import { oneLine, plural } from "../../domain/text.ts"
import { snapshotsOf } from "../../host/snapshots/entries.ts"
import { reversed } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { lastChanges, type TaskChanges } from "../../storage/changes.ts"
import { changeFiles, compareWithDisk, listFiles, pathsOf, withFilesLocked } from "./changeFiles.ts"
import { noteKilledTasks } from "./killedTasks.ts"

export interface UndoResult {
  /** `redone`: an undo was undone. `stopped`: the user's own changes are in the way, and nothing was written. */
  readonly status: "undone" | "redone" | "nothing" | "stopped"
  /** The files that were changed, or that are in the way. */
  readonly files: ReadonlyArray<string>
  /** The outcome, for a user to read. */
  readonly message: string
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

/**
 * Takes back what the last task that changed files did, all of it or none. Called again, it takes back the undo.
 * With `force` it overwrites the user's own changes to those files, which the next undo then brings back.
 */
export const undoLastTask = Effect.fn("undoLastTask")(function* (options: { readonly force?: boolean } = {}) {
  yield* noteKilledTasks
  const last = yield* lastChanges.read
  if (!last) return nothing("No task has changed files here, so there is nothing to undo.")
  const { due, edited, blocked } = yield* compareWithDisk((yield* ownChanges(last)).map(reversed))
  const files = pathsOf(due)
  const task = `"${oneLine(last.task, 60)}"`
  if (due.length === 0) return nothing(`The files are already as they were before ${task}.`)
  if (blocked.length > 0)
    return stopped(blocked, `other files are in the way of ${listFiles(blocked)}. Move them first.`)

  const touched = new Set([...edited, ...(last.shared ?? [])])
  const theirs = files.filter((path) => touched.has(path))
  if (theirs.length > 0 && !options.force) {
    const advice = "`loop undo --force` goes ahead, and a second undo brings your changes back."
    return stopped(theirs, `you have also changed ${listFiles(theirs)}. ${advice}`)
  }

  yield* changeFiles(due, { task: last.task, undone: !last.undone })
  const message = `${last.undone ? "Brought back" : "Undid"} ${task} in ${plural(files.length, "file")}: ${listFiles(files)}. Undo again to reverse this.`
  return { status: last.undone ? "redone" : "undone", files, message } satisfies UndoResult
}, withFilesLocked)

/** The last task's changes as a patch. It is empty if there are none, or if they have been undone. */
export const lastTaskDiff = Effect.gen(function* () {
  const last = yield* lastChanges.read
  if (!last || last.undone) return ""
  const { before, after } = yield* snapshotsOf(yield* ownChanges(last))
  return yield* (yield* Snapshots).diff(before, after)
})
