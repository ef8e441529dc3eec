import * as Schema from "effect/Schema"
import { SettingsSchema } from "../../domain/Settings.ts"
import { Status, Task } from "../../domain/Task.ts"
import { Usage } from "../../domain/Usage.ts"

/** The settings that a job may change. None of them can loosen the sandbox or name an endpoint. */
export const ReplaySettings = Schema.partial(
  Schema.typeSchema(
    SettingsSchema.pick(
      "model",
      "judge_model",
      "escalation_model",
      "attempts",
      "judge",
      "max_iterations",
      "convergence_threshold",
      "max_turns",
      "max_cost",
      "timeout",
    ),
  ),
)
export type ReplaySettings = typeof ReplaySettings.Type

/** Whether the settings need models other than the caller's. */
export const namesModel = ({ model, judge_model, escalation_model }: ReplaySettings = {}): boolean =>
  Boolean(model || judge_model || escalation_model)

const Tree = Schema.String.pipe(Schema.pattern(/^[0-9a-f]{40,64}$/))

/** A task to run afresh. It is plain data, so it can be stored or sent to another process. */
export const ReplayJob = Schema.Struct({
  task: Task,
  /** The files to start from: a tree in the project's snapshot store. */
  snapshot: Tree,
  /** Another tree there: tests with their config and runner. The agent never sees it, and it alone scores the work. */
  hiddenTests: Schema.optional(Tree),
  /** The task runs on the tests that the agent can see, and the hidden ones score only what it leaves. */
  blind: Schema.optional(Schema.Boolean),
  /** The working folder, relative to the project's root. */
  directory: Schema.String,
  lessons: Schema.Array(Schema.String),
  /** Laid over the user's settings. Without it, a replay is one judged round. */
  settings: Schema.optional(ReplaySettings),
  /** Added to the end of the system prompt. */
  instructions: Schema.optional(Schema.String),
})
export type ReplayJob = typeof ReplayJob.Type

const spent = {
  usage: Usage,
  /** Null where a price is unknown. */
  cost: Schema.NullOr(Schema.Number),
  seconds: Schema.Number,
}

/** The agent had its chance. Running into the task's own turn, cost or time limit counts, as a failure. */
export const Scored = Schema.TaggedStruct("Scored", {
  passed: Schema.Boolean,
  /** The judge's, 0-10. Null where none was asked, as after a limit. */
  score: Schema.NullOr(Schema.Number),
  /** As the task itself ended. In a `blind` job, that can differ from `passed`. */
  status: Status,
  /** A lean account of the run: the task, what was done, the tests and the critique. */
  feedback: Schema.String,
  turns: Schema.Number,
  ...spent,
})

/** The run says nothing about the agent: the provider failed, the snapshot is gone, or the money ran out. */
export const Unscored = Schema.TaggedStruct("Unscored", { reason: Schema.String, ...spent })

export const ReplayResult = Schema.Union(Scored, Unscored)
export type ReplayResult = typeof ReplayResult.Type
