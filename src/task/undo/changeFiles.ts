import { rmSync } from "node:fs"
import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { oneLine } from "../../domain/text.ts"
import { entriesOnDisk, snapshotsOf } from "../../host/snapshots/entries.ts"
import { blockedChanges, type Change, reversed, tempPathOf } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { changesUnderWay, rememberChanges, type TaskChanges } from "../../storage/changes.ts"
import { exclusively } from "../../storage/records.ts"

export const pathsOf = (changes: ReadonlyArray<Change>): Array<string> => changes.map(({ path }) => path)

/** Names a few files, for a message. */
export const listFiles = (paths: ReadonlyArray<string>): string =>
  paths.slice(0, 10).join(", ") + (paths.length > 10 ? ` and ${paths.length - 10} more` : "")

/** Holds changes against the files as they are now. Those that are already in place drop out. */
export const compareWithDisk = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
  const { root } = yield* Workspace
  const entries = yield* entriesOnDisk(pathsOf(changes))
  const due = changes
    .map(({ path, before, after }) => ({ path, expected: before, before: entries.get(path) ?? null, after }))
    .filter(({ before, after }) => before !== after)
  return {
    /** Each starts from what the file holds now. `expected` is what it should have held. */
    due,
    edited: pathsOf(due.filter(({ before, expected }) => before !== expected)),
    blocked: pathsOf(blockedChanges(root, due)),
  }
})

/** Takes back what has been written, but for files that someone has changed since. */
const rollBack = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
  const { root } = yield* Workspace
  for (const { path } of changes) yield* Effect.ignore(Effect.try(() => rmSync(tempPathOf(root, path))))
  const { due } = yield* compareWithDisk(changes.map(reversed))
  const written = due.filter(({ before, expected }) => before === expected)
  const blocked = new Set(blockedChanges(root, written))
  yield* (yield* Snapshots).apply(written.filter((change) => !blocked.has(change)))
  yield* changesUnderWay.remove
})

/** Writes the rest of the changes under way. If it cannot write them all, it takes them all back and fails. */
const complete = Effect.fnUntraced(function* (record: TaskChanges) {
  const snapshots = yield* Snapshots
  const changes = yield* snapshots.changes(record.before, record.after)
  yield* Effect.gen(function* () {
    const { due, edited } = yield* compareWithDisk(changes)
    if (edited.length > 0) return yield* new SetupError({ message: `${listFiles(edited)} changed meanwhile.` })
    yield* snapshots.apply(due)
  }).pipe(Effect.tapError(() => rollBack(changes)))
  yield* rememberChanges(record)
  yield* changesUnderWay.remove
})

/**
 * Changes the user's files, all or none, in a way that `loop undo` can take back. The plan is stored first, so
 * that after a kill the next command can see it through. To be called within `withFilesLocked`.
 */
export const changeFiles = Effect.fn("changeFiles")(function* (
  changes: ReadonlyArray<Change>,
  about: Pick<TaskChanges, "task" | "undone" | "mergedFrom">,
) {
  const record = { ...about, ...(yield* snapshotsOf(changes)), paths: pathsOf(changes) }
  yield* changesUnderWay.write(record)
  yield* complete(record)
}, Effect.uninterruptible)

const finishKilledChange = Effect.gen(function* () {
  const record = yield* changesUnderWay.read
  if (!record) return
  const what = `${record.mergedFrom ? "merge" : "undo"} of "${oneLine(record.task, 60)}"`
  const outcome = yield* Effect.either(complete(record))
  if (outcome._tag === "Right") return yield* notice(`Completed the ${what}, which had been cut short.`)
  if (yield* changesUnderWay.read) return yield* outcome.left
  yield* notice(`Rolled back the ${what}, which had been cut short: ${outcome.left.message}`)
}).pipe(Effect.uninterruptible)

/** Runs an effect while no other process merges or undoes, and once any that was killed has been seen through. */
export const withFilesLocked = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  exclusively("files")(Effect.zipRight(finishKilledChange, effect))
