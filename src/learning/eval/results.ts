import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { document } from "../../storage/records.ts"
import { Storage } from "../../storage/Storage.ts"

/** How one variant did. Rates run from 0 to 1, and each task counts once however often it was repeated. */
export const VariantResult = Schema.Struct({
  name: Schema.String,
  model: Schema.String,
  /** The tasks and the runs that have a score, and the runs that passed. */
  tasks: Schema.Int,
  runs: Schema.Int,
  passed: Schema.Int,
  /** Null where no run has a score. */
  passRate: Schema.NullOr(Schema.Number),
  /** The pass rate's 95% interval. */
  low: Schema.Number,
  high: Schema.Number,
  /** The judge's mean score, 0-10. Null where none was asked. */
  score: Schema.NullOr(Schema.Number),
  /** Dollars for the mean run. Null where a price is unknown. */
  cost: Schema.NullOr(Schema.Number),
  /** The time of the mean run. */
  seconds: Schema.Number,
})
export type VariantResult = typeof VariantResult.Type

/** A variant against the baseline, paired by task. */
export const Comparison = Schema.Struct({
  variant: Schema.String,
  baseline: Schema.String,
  /** The variant's pass rate minus the baseline's, from -1 to 1. */
  difference: Schema.Number,
  low: Schema.Number,
  high: Schema.Number,
  /** The level of the interval. It rises with the number of variants, so that all hold together at 95%. */
  confidence: Schema.Number,
  tasks: Schema.Int,
  /** `unclear` where the interval holds zero. */
  verdict: Schema.Literal("better", "worse", "unclear"),
})
export type Comparison = typeof Comparison.Type

export const EvalResult = Schema.Struct({
  /** The same experiment, run again or resumed, has the same id. */
  id: Schema.String,
  name: Schema.String,
  time: Schema.String,
  repeats: Schema.Int,
  /** The runs that have no score yet. Running the experiment again makes up for them. */
  missing: Schema.Int,
  /** The first is the baseline. */
  variants: Schema.Array(VariantResult),
  comparisons: Schema.Array(Comparison),
  /** For each task, one pass rate a variant, in the order of `variants`. */
  tasks: Schema.Array(Schema.Struct({ name: Schema.String, passRates: Schema.Array(Schema.NullOr(Schema.Number)) })),
})
export type EvalResult = typeof EvalResult.Type

const FOLDER = "evals/results"
const resultFile = (name: string) => document(`${FOLDER}/${name}`, EvalResult)

export const saveEvalResult = (result: EvalResult) => resultFile(`${result.id}.json`).write(result)

/** The project's experiments, oldest first. A damaged record is left out: running the experiment writes it anew. */
export const readEvalResults = Effect.gen(function* () {
  const names = (yield* (yield* Storage).list(FOLDER)).filter((name) => name.endsWith(".json"))
  const stored = yield* Effect.allSuccesses(names.map((name) => resultFile(name).read))
  return stored.filter((result) => result !== undefined).sort((a, b) => a.time.localeCompare(b.time))
})
