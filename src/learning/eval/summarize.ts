import * as Array from "effect/Array"
import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
import { mean } from "../optimizer/strategy/gate.ts"
import type { Comparison, EvalResult, VariantResult } from "./results.ts"
import { compare, meanOrNull, rateInterval } from "./statistics.ts"
import type { EvalTask } from "./tasks.ts"

/** A run that was paid for. `key` stands for all that went into it. */
export const Run = Schema.Struct({
  key: Schema.String,
  passed: Schema.Boolean,
  /** The tests that the task ran and the judge took it for a pass, rightly or not. */
  accepted: Schema.optional(Schema.Boolean),
  score: Schema.NullOr(Schema.Number),
  cost: Schema.NullOr(Schema.Number),
  tokens: Schema.optional(Schema.Number),
  seconds: Schema.Number,
})
export type Run = typeof Run.Type

export type TaskLabel = Pick<EvalTask, "name" | "kind" | "group">

export interface VariantRuns {
  readonly name: string
  readonly model: string
  /** For each task, its runs that have a score. */
  readonly byTask: ReadonlyArray<ReadonlyArray<Run>>
}

const passes = (runs: ReadonlyArray<Run> = []) => runs.map(({ passed }) => Number(passed))

/** The tasks' positions, with near copies together. Statistics take each group for one task. */
const groupsOf = (tasks: ReadonlyArray<TaskLabel>): Array<ReadonlyArray<number>> =>
  Object.values(
    Array.groupBy([...tasks.keys()], (index) =>
      tasks[index]?.group ? `group ${tasks[index].group}` : `task ${index}`,
    ),
  )

/** Null if any part is unknown. */
export const totalOf = (values: ReadonlyArray<number | null | undefined>): number | null =>
  values.every(Num.isNumber) ? Num.sumAll(values) : null

const per = (total: number | null, count: number) => (total === null || count === 0 ? null : total / count)

export const resultOf = (tasks: ReadonlyArray<TaskLabel>, { name, model, byTask }: VariantRuns): VariantResult => {
  const runs = byTask.flat()
  const rates = groupsOf(tasks).flatMap((group) => meanOrNull(group.flatMap((task) => passes(byTask[task]))) ?? [])
  const passed = runs.filter((run) => run.passed).length
  const [cost, tokens] = [totalOf(runs.map((run) => run.cost)), totalOf(runs.map((run) => run.tokens))]
  return {
    name,
    model,
    tasks: rates.length,
    runs: runs.length,
    passed,
    letThrough: runs.filter((run) => run.accepted && !run.passed).length,
    passRate: meanOrNull(rates),
    ...rateInterval(mean(rates), rates.length),
    score: meanOrNull(runs.flatMap(({ score }) => score ?? [])),
    cost: per(cost, runs.length),
    tokens: per(tokens, runs.length),
    costPerSolved: per(cost, passed),
    tokensPerSolved: per(tokens, passed),
    seconds: mean(runs.map(({ seconds }) => seconds)),
  }
}

/** Each variant against the first. A task counts only if both sides have a score. */
const comparisonsOf = (tasks: ReadonlyArray<TaskLabel>, variants: ReadonlyArray<VariantRuns>): Array<Comparison> =>
  Array.cartesianWith(variants.slice(0, 1), variants.slice(1), (baseline, { name, byTask }) => {
    const pairs = groupsOf(tasks)
      .map((group) => group.filter((task) => baseline.byTask[task]?.length && byTask[task]?.length))
      .filter((group) => group.length > 0)
      .map((group) => ({
        current: group.flatMap((task) => passes(baseline.byTask[task])),
        draft: group.flatMap((task) => passes(byTask[task])),
      }))
    return { variant: name, baseline: baseline.name, ...compare(pairs, variants.length - 1) }
  })

/** The figures over all tasks, and again for each kind of task. */
export const summarize = (
  tasks: ReadonlyArray<TaskLabel>,
  variants: ReadonlyArray<VariantRuns>,
): Pick<EvalResult, "variants" | "comparisons" | "kinds" | "groups" | "tasks"> => {
  const figuresOf = (chosen: ReadonlyArray<VariantRuns>) => ({
    variants: chosen.map((variant) => resultOf(tasks, variant)),
    comparisons: comparisonsOf(tasks, chosen),
  })
  return {
    ...figuresOf(variants),
    kinds: [...new Set(tasks.map(({ kind }) => kind))].map((kind) => ({
      kind,
      tasks: tasks.filter((task) => task.kind === kind).length,
      ...figuresOf(
        variants.map((each) => ({
          ...each,
          byTask: each.byTask.map((runs, task) => (tasks[task]?.kind === kind ? runs : [])),
        })),
      ),
    })),
    groups: groupsOf(tasks).length,
    tasks: tasks.map(({ name, kind, group }, task) => ({
      name,
      kind,
      group,
      passRates: variants.map(({ byTask }) => meanOrNull(passes(byTask[task]))),
    })),
  }
}
