import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Change, GitChanges, unmasked } from "./changes.ts"
import { journal } from "./records.ts"
import { Storage } from "./Storage.ts"

const FOLDER = "checkpoints"
const TASKS_KEPT = 100

const Checkpoint = Schema.Struct({
  time: Schema.Number,
  files: Schema.String,
  ignored: Schema.optional(Schema.String),
  git: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String })),
  unkept: Schema.optional(Schema.Array(Schema.String)),
})

/** A checkpoint, and how it came about. A task's first step is the project as the task found it. */
export const Step = Schema.Struct({
  checkpoint: unmasked(Checkpoint),
  /** For a user to know it by. In the first step, the task. */
  label: Schema.String,
  /** What the task changed since the step before. */
  files: Schema.optional(unmasked(Schema.Array(Change))),
  git: Schema.optional(GitChanges),
  /** Set on the step before an undo, a rewind or a merge: what that went on to change in git's state. */
  restored: Schema.optional(GitChanges),
})
export type Step = typeof Step.Type

export const stepsOf = (taskId: string) => journal(`${FOLDER}/${taskId}.jsonl`, Step)

/** The tasks that have checkpoints, newest first. */
export const taskIds = Effect.flatMap(Storage, (storage) => storage.list(FOLDER)).pipe(
  Effect.map((names) => names.flatMap((name) => /^(.*)\.jsonl$/.exec(name)?.[1] ?? []).reverse()),
)

export const forgetOldTasks = Effect.flatMap(taskIds, (ids) =>
  Effect.forEach(ids.slice(TASKS_KEPT), (id) => stepsOf(id).remove, { discard: true }),
)
