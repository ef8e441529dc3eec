import * as Schema from "effect/Schema"
import type { SettingsValue } from "./Settings.ts"
import { Status, Task } from "./Task.ts"
import { Usage } from "./Usage.ts"
import { Verdict } from "./Verdict.ts"

/** One tool call and what came of it. */
export const Action = Schema.Struct({
  tool: Schema.String,
  arguments: Schema.String,
  result: Schema.String,
  failed: Schema.Boolean,
  /** It needed an approval that it did not get. */
  denied: Schema.optional(Schema.Boolean),
  seconds: Schema.optional(Schema.Number),
})
export type Action = typeof Action.Type

export const TestRun = Schema.Struct({
  command: Schema.String,
  exitCode: Schema.Number,
  output: Schema.String,
  failures: Schema.optional(
    Schema.Array(Schema.Struct({ name: Schema.String, message: Schema.String, old: Schema.optional(Schema.Boolean) })),
  ),
  excused: Schema.optional(Schema.Boolean),
  sandboxProblem: Schema.optional(Schema.String),
})
export type TestRun = typeof TestRun.Type

export const Round = Schema.Struct({
  answer: Schema.String,
  actions: Schema.Array(Action),
  /** The files as the agent left them. */
  snapshot: Schema.String,
  test: Schema.NullOr(TestRun),
  /** Null where no judge was asked, as after a limit. */
  verdict: Schema.NullOr(Verdict),
  /** Reasons that the round cannot pass, whatever its score. */
  vetoes: Schema.Array(Schema.String),
  passed: Schema.Boolean,
})
export type Round = typeof Round.Type

/** What lists and charts need of an episode. */
export const EpisodeSummary = Schema.Struct({
  id: Schema.String,
  time: Schema.String,
  task: Schema.String,
  status: Status,
  score: Schema.NullOr(Schema.Number),
  passed: Schema.Boolean,
  generation: Schema.Number,
  model: Schema.String,
  rounds: Schema.Number,
  turns: Schema.Number,
  cost: Schema.NullOr(Schema.Number),
})
export type EpisodeSummary = typeof EpisodeSummary.Type

/** A task, where it started and all that happened: enough to replay it and to learn from it. */
export const Episode = Schema.Struct({
  ...EpisodeSummary.fields,
  task: Task,
  rounds: Schema.Array(Round),
  /** The working folder, relative to the project's root. */
  directory: Schema.String,
  snapshot: Schema.String,
  lessons: Schema.Array(Schema.String),
  diff: Schema.String,
  usage: Usage,
  /** It had help that a replay lacks: earlier turns, steering, approvals, the network or outside tools. */
  assisted: Schema.Boolean,
  /** What `conditionsOf` gave for its settings. */
  conditions: Schema.optional(Schema.String),
})
export type Episode = typeof Episode.Type

/** The settings, besides the agent's model, that make a task easier or harder. Scores compare only if they match. */
export const conditionsOf = (settings: SettingsValue): string => {
  const { judge_model, convergence_threshold, max_turns, max_cost, timeout, test_timeout, tools, sandbox } = settings
  const limits = { max_turns, max_cost, timeout, test_timeout }
  return JSON.stringify({ judge_model, convergence_threshold, ...limits, tools, writable: sandbox.writable })
}

export const summarize = (episode: Episode): EpisodeSummary => {
  const { id, time, status, score, passed, generation, model, turns, cost } = episode
  const task = episode.task.text.slice(0, 2000)
  return { id, time, task, status, score, passed, generation, model, rounds: episode.rounds.length, turns, cost }
}
