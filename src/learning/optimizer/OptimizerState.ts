import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { document, journal } from "../../storage/records.ts"
import { Comparison } from "./strategy/gate.ts"
import { initialState, LearningState } from "./strategy/LearningState.ts"
import { Lessons } from "./strategy/lessonList.ts"

/** `once` learns from the recorded tasks, whichever they are. `lifelong` takes each new task one time. */
export type Mode = "once" | "lifelong"

/** What the cost of a run is compared in. */
export type Unit = NonNullable<Comparison["unit"]>

/** What one replay is likely to take. */
export const Price = Schema.Struct({
  dollars: Schema.Number,
  tokens: Schema.Number,
  /** How many the day's money pays for. Absent where they cost none. */
  replays: Schema.optional(Schema.Number),
})
export type Price = typeof Price.Type

/** What a cycle set out with. Given the same again it asks the same questions, which is how it resumes. */
export const Plan = Schema.Struct({
  id: Schema.String,
  cycles: Schema.Int,
  model: Schema.String,
  conditions: Schema.String,
  tasks: Schema.Array(Schema.String),
  pinned: Lessons,
  learned: Lessons,
  price: Schema.optional(Price),
})
export type Plan = typeof Plan.Type

/** What the optimizer keeps between cycles. Only the holder of its lock writes it. */
const OptimizerState = Schema.Struct({
  state: LearningState,
  /** The agent's model in the last cycle. */
  model: Schema.optional(Schema.String),
  /** By model, the groups of the tasks that a `once` cycle has tested a draft on. */
  tested: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Array(Schema.String) })),
  /** The last task that a lifelong cycle need not take. */
  lastTask: Schema.optional(Schema.String),
  /** The cycles that have begun and not ended. */
  plans: Schema.Struct({ once: Schema.optional(Plan), lifelong: Schema.optional(Plan) }),
  /** The latest draft, and the learned lessons that it would replace. */
  draft: Schema.optional(Schema.Struct({ lessons: Lessons, rival: Lessons, evidence: Schema.optional(Comparison) })),
  /** The user has been told what background learning may spend. */
  announced: Schema.optional(Schema.Boolean),
})
export type OptimizerState = typeof OptimizerState.Type

const file = document("optimizer/notebook.json", OptimizerState)

export const readOptimizerState = Effect.map(
  file.read,
  (stored): OptimizerState => stored ?? { state: initialState, plans: {} },
)

export const updateOptimizerState = (change: (optimizerState: OptimizerState) => Partial<OptimizerState>) =>
  Effect.flatMap(readOptimizerState, (optimizerState) => file.write({ ...optimizerState, ...change(optimizerState) }))

/** A call that was paid for: a replay's feedback and score, a model's reply, or why it gave neither. */
const Answer = Schema.Struct({
  key: Schema.String,
  text: Schema.String,
  score: Schema.optional(Schema.Number),
  turns: Schema.optional(Schema.Number),
  tokens: Schema.optional(Schema.Number),
  dollars: Schema.optional(Schema.Number),
  failed: Schema.optional(Schema.Boolean),
  /** It failed because the reflection model's reply could not be used. */
  malformed: Schema.optional(Schema.Boolean),
})
export type Answer = typeof Answer.Type

/** The answers of a cycle that has not ended. */
export const answersOf = (mode: Mode) => journal(`optimizer/answers-${mode}.jsonl`, Answer)
