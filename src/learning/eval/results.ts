import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { document } from "../../storage/records.ts"
import { Storage } from "../../storage/Storage.ts"
import { TaskKind } from "../mine/store.ts"

const optional = Schema.optional

/** Where a task is from: a commit, a function that was taken out, the user's own work, or an experiment's list. */
export const EvalTaskKind = Schema.Literal(...TaskKind.literals, "recorded", "listed")

/** How one variant did. Rates run from 0 to 1, and each task counts once, with its repeats and its near copies. */
export const VariantResult = Schema.Struct({
  name: Schema.String,
  model: Schema.String,
  /** The tasks and the runs that have a score, and the runs that passed. */
  tasks: Schema.Int,
  runs: Schema.Int,
  passed: Schema.Int,
  /** The runs that failed, although the visible tests and the judge took them for a pass. */
  letThrough: optional(Schema.Int),
  /** Null where no run has a score. */
  passRate: Schema.NullOr(Schema.Number),
  /** The pass rate's 95% interval. */
  low: Schema.Number,
  high: Schema.Number,
  /** The judge's mean score, 0-10. Null where none was asked. */
  score: Schema.NullOr(Schema.Number),
  /** Dollars for the mean run. Null where a price is unknown. */
  cost: Schema.NullOr(Schema.Number),
  tokens: optional(Schema.NullOr(Schema.Number)),
  /** What all the runs took, for each one that passed. Null where none did. */
  costPerSolved: optional(Schema.NullOr(Schema.Number)),
  tokensPerSolved: optional(Schema.NullOr(Schema.Number)),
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
  /** The same figures for each kind of task. */
  kinds: optional(
    Schema.Array(
      Schema.Struct({
        kind: EvalTaskKind,
        tasks: Schema.Int,
        variants: Schema.Array(VariantResult),
        comparisons: Schema.Array(Comparison),
      }),
    ),
  ),
  /** With `--models`: what one model followed by another would give, and in how many runs the second would take over. */
  escalations: optional(
    Schema.Array(Schema.Struct({ ...VariantResult.fields, escalationModel: Schema.String, escalated: Schema.Int })),
  ),
  best: optional(
    Schema.Struct({
      name: Schema.String,
      by: Schema.Literal("cost", "tokens"),
      config: Schema.Struct({
        model: Schema.String,
        escalation_model: optional(Schema.String),
        judge_model: optional(Schema.String),
        base_url: optional(Schema.String),
      }),
      /** The provider that `base_url` has to stay with, if the model is another's. */
      baseUrlFor: optional(Schema.String),
    }),
  ),
  /** How many tasks there are if near copies count as one. */
  groups: optional(Schema.Int),
  /** For each task, one pass rate a variant, in the order of `variants`. */
  tasks: Schema.Array(
    Schema.Struct({
      name: Schema.String,
      kind: optional(EvalTaskKind),
      group: optional(Schema.String),
      passRates: Schema.Array(Schema.NullOr(Schema.Number)),
    }),
  ),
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
