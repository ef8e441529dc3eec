import * as Array from "effect/Array"
import * as Schema from "effect/Schema"
import { mean } from "../optimizer/strategy/gate.ts"
import type { EvalResult, VariantResult } from "./results.ts"
import { compare, meanOrNull, rateInterval } from "./statistics.ts"

/** A run that was paid for. `key` stands for all that went into it. */
export const Run = Schema.Struct({
  key: Schema.String,
  passed: Schema.Boolean,
  score: Schema.NullOr(Schema.Number),
  cost: Schema.NullOr(Schema.Number),
  seconds: Schema.Number,
})
export type Run = typeof Run.Type

interface VariantRuns {
  readonly name: string
  readonly model: string
  /** For each task, its runs that have a score. */
  readonly byTask: ReadonlyArray<ReadonlyArray<Run>>
}

const passes = (runs: ReadonlyArray<Run> = []) => runs.map(({ passed }) => Number(passed))

const resultOf = ({ name, model, byTask }: VariantRuns): VariantResult => {
  const runs = byTask.flat()
  const rates = byTask.flatMap((each) => meanOrNull(passes(each)) ?? [])
  const costs = runs.flatMap(({ cost }) => cost ?? [])
  return {
    name,
    model,
    tasks: rates.length,
    runs: runs.length,
    passed: runs.filter(({ passed }) => passed).length,
    passRate: meanOrNull(rates),
    ...rateInterval(mean(rates), rates.length),
    score: meanOrNull(runs.flatMap(({ score }) => score ?? [])),
    cost: costs.length === runs.length ? meanOrNull(costs) : null,
    seconds: mean(runs.map(({ seconds }) => seconds)),
  }
}

/** Each variant by itself and against the first. A task counts in a comparison only if both sides have a score. */
export const summarize = (
  tasks: ReadonlyArray<string>,
  variants: ReadonlyArray<VariantRuns>,
): Pick<EvalResult, "variants" | "comparisons" | "tasks"> => ({
  variants: variants.map(resultOf),
  comparisons: Array.cartesianWith(variants.slice(0, 1), variants.slice(1), (baseline, { name, byTask }) => {
    const pairs = byTask
      .map((runs, task) => ({ current: passes(baseline.byTask[task]), draft: passes(runs) }))
      .filter(({ current, draft }) => current.length > 0 && draft.length > 0)
    return { variant: name, baseline: baseline.name, ...compare(pairs, variants.length - 1) }
  }),
  tasks: tasks.map((name, task) => ({
    name,
    passRates: variants.map(({ byTask }) => meanOrNull(passes(byTask[task]))),
  })),
})
