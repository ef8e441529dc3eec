import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { document } from "../../storage/records.ts"
import { Comparison } from "./strategy/gate.ts"
import { initialState, LearningState } from "./strategy/LearningState.ts"
import { Lessons } from "./strategy/lessonList.ts"

/** `once` learns from the recorded tasks, whichever they are. `lifelong` takes each new task one time. */
export type Mode = "once" | "lifelong"

/** What a cycle set out with. Given the same again it asks the same questions, which is how it resumes. */
export const Plan = Schema.Struct({
  id: Schema.String,
  cycles: Schema.Int,
  model: Schema.String,
  conditions: Schema.String,
  tasks: Schema.Array(Schema.String),
  pinned: Lessons,
  learned: Lessons,
})
export type Plan = typeof Plan.Type

/** What the optimizer keeps between cycles. Only the holder of its lock writes it. */
const OptimizerState = Schema.Struct({
  state: LearningState,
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
