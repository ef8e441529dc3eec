import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { newId } from "../../domain/id.ts"
import { oneLine, plural } from "../../domain/text.ts"
import { type Checkpoint, takeCheckpoint } from "../../host/snapshots/Checkpoint.ts"
import { entriesOnDisk, snapshotsOf } from "../../host/snapshots/entries.ts"
import { applyGitChanges, type GitChange } from "../../host/snapshots/gitState.ts"
import { blockedChanges, type Change, reversed, tempPathOf } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { changesUnderWay, rememberChanges, type TaskChanges } from "../../storage/changes.ts"
import { stepsOf, taskIds } from "../../storage/checkpoints.ts"
import { exclusively } from "../../storage/records.ts"
import { compareWithGit, describeGitChanges, namesOf } from "./gitChanges.ts"
import { listFiles, pathsOf } from "./steps.ts"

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

/** Takes back what has been written, but for what someone has changed since. */
const rollBack = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>, git: ReadonlyArray<GitChange>) {
  const { root } = yield* Workspace
  const fs = yield* FileSystem
  for (const { path } of changes) yield* Effect.ignore(fs.remove(tempPathOf(root, path)))
  const { due } = yield* compareWithDisk(changes.map(reversed))
  const written = due.filter(({ before, expected }) => before === expected)
  const blocked = new Set(blockedChanges(root, written))
  yield* (yield* Snapshots).apply(written.filter((change) => !blocked.has(change)))
  const inGit = yield* compareWithGit(git.map(reversed))
  yield* applyGitChanges(inGit.due.filter((change) => !inGit.edited.includes(change)))
  yield* changesUnderWay.remove
})

/** Writes the rest of the changes under way. If it cannot write them all, it takes them all back and fails. */
const complete = Effect.fnUntraced(function* (record: TaskChanges, changes: ReadonlyArray<Change>) {
  const { git = [] } = record
  yield* Effect.gen(function* () {
    const [files, inGit] = yield* Effect.all([compareWithDisk(changes), compareWithGit(git)], { concurrency: 2 })
    const edited = [...files.edited, ...namesOf(inGit.conflicts)]
    if (edited.length > 0) return yield* new SetupError({ message: `${listFiles(edited)} changed meanwhile.` })
    yield* (yield* Snapshots).apply(files.due)
    yield* applyGitChanges(inGit.due)
  }).pipe(Effect.tapError(() => rollBack(changes, git)))
  yield* rememberChanges(record)
  yield* changesUnderWay.remove
})

interface Plan extends Pick<TaskChanges, "task" | "undone" | "mergedFrom" | "git"> {
  /** What the checkpoint that comes first is listed as. */
  readonly label: string
  /** That checkpoint, if it has just been taken. */
  readonly checkpoint?: Checkpoint
}

/** Adds a checkpoint to the latest task's, so that what is overwritten outlasts the next undo's record. */
const keepCheckpoint = Effect.fnUntraced(function* ({ label, checkpoint: taken, git: restored = [] }: Plan) {
  const checkpoint = taken ?? (yield* takeCheckpoint(restored.map(({ folder }) => folder))).checkpoint
  const id = (yield* taskIds)[0] ?? (yield* newId)
  yield* stepsOf(id).append({ checkpoint, label, restored })
})

/**
 * Changes the user's files, all or none, in a way that `loop undo` can take back. The plan is stored first, so
 * that after a kill the next command can see it through. To be called within `withFilesLocked`.
 */
export const changeFiles = Effect.fn("changeFiles")(function* (changes: ReadonlyArray<Change>, plan: Plan) {
  const { label, checkpoint, ...about } = plan
  // A project that has grown too large for a checkpoint can still be undone.
  const [trees] = yield* Effect.all([snapshotsOf(changes), Effect.ignore(keepCheckpoint(plan))], { concurrency: 2 })
  const record = { ...about, ...trees, paths: pathsOf(changes) }
  yield* changesUnderWay.write(record)
  yield* complete(record, changes)
}, Effect.uninterruptible)

/** The end of a sentence that says what was changed. */
export const summarizeChanges = (files: ReadonlyArray<string>, git: ReadonlyArray<GitChange>): string =>
  (files.length > 0 ? ` in ${plural(files.length, "file")}: ${listFiles(files)}.` : ".") +
  (git.length > 0 ? ` In git, that ${listFiles(describeGitChanges(git))}.` : "")

const finishKilledChange = Effect.gen(function* () {
  const record = yield* changesUnderWay.read
  if (!record) return
  const what = `${record.mergedFrom ? "merge of" : record.undone === undefined ? "rewind" : "undo of"} "${oneLine(record.task, 60)}"`
  const changes = yield* (yield* Snapshots).changes(record.before, record.after)
  const outcome = yield* Effect.either(complete(record, changes))
  if (outcome._tag === "Right") return yield* notice(`Completed the ${what}, which had been cut short.`)
  if (yield* changesUnderWay.read) return yield* outcome.left
  yield* notice(`Rolled back the ${what}, which had been cut short: ${outcome.left.message}`)
}).pipe(Effect.uninterruptible)

/** Runs an effect while no other process merges, undoes or rewinds, and once any that was killed has been seen through. */
export const withFilesLocked = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  exclusively("files")(Effect.zipRight(finishKilledChange, effect))
