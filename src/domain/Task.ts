import * as Schema from "effect/Schema"

/** Everything that is needed to attempt a piece of work again, given the files that it started from. */
export const Task = Schema.Struct({
  text: Schema.String,
  /** The user's own words, where `text` has attachments after them. */
  typed: Schema.optional(Schema.String),
  /** What was said before, where the text alone ("now add tests") would not do. */
  context: Schema.optional(Schema.String),
  success: Schema.Array(Schema.String),
  failure: Schema.Array(Schema.String),
  /** A command that has to pass outright. */
  testCommand: Schema.optional(Schema.String),
  /** The project's `test_command` when the task began, so that a replay anywhere runs the same. */
  projectTests: Schema.optional(Schema.Struct({ command: Schema.String, directory: Schema.String })),
})
export type Task = typeof Task.Type

export const hasCriteria = ({ success, failure }: Task): boolean => success.length + failure.length > 0

export const Status = Schema.Literal("passed", "finished", "failed", "limit", "error", "interrupted")
export type Status = typeof Status.Type

export type { TaskResult } from "./public.ts"

export const exitCodes = { passed: 0, finished: 0, failed: 1, setup: 2, error: 3, limit: 4, interrupted: 130 } as const
