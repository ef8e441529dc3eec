import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
import type { Replayed } from "./CycleCalls.ts"

/** How a draft did against the lessons in use, on tasks that it had not learned from. Scores run from 0 to 1. */
export const Comparison = Schema.Struct({
  /** The draft's mean score minus that of the lessons in use, paired by task. */
  difference: Schema.Number,
  low: Schema.Number,
  high: Schema.Number,
  /** The two-sided level of the interval from `low` to `high`. */
  confidence: Schema.Number,
  tasks: Schema.Int,
  /** The replays behind this evidence. Live runs are free and not counted. */
  replays: Schema.Int,
})
export type Comparison = typeof Comparison.Type

export interface Ruling {
  readonly passed: boolean
  readonly evidence: Comparison
}

/** One held-out task's scores, at least one on each side. */
export interface Pair {
  readonly current: ReadonlyArray<number>
  readonly draft: ReadonlyArray<number>
}

/** Nothing passes on fewer held-out tasks than this. */
export const minTasks = 5

export const mean = (values: ReadonlyArray<number>): number => Num.sumAll(values) / Math.max(1, values.length)

export const differenceOf = ({ current, draft }: Pair): number => mean(draft) - mean(current)

/** A task that has no score on one side says nothing, and is left out. */
export const pairUp = (current: ReadonlyArray<Replayed>, draft: ReadonlyArray<Replayed>): ReadonlyArray<Pair> => {
  const scores = (attempts: ReadonlyArray<Replayed>, id: string) =>
    attempts.filter(({ taskId }) => taskId === id).map(({ score }) => score)
  return [...new Set(draft.map(({ taskId }) => taskId))]
    .map((id) => ({ current: scores(current, id), draft: scores(draft, id) }))
    .filter((pair) => pair.current.length > 0)
}

/** The sum in units of its own noise. One task alone, however large its difference, makes exactly 1. */
export const consistency = (differences: ReadonlyArray<number>): number =>
  Num.sumAll(differences) / (Math.hypot(...differences) || 1)

/** The variance that a pair's difference would have if its scores were dealt to the two sides at random. */
const chanceVariance = ({ current, draft }: Pair) => {
  const scores = [...current, ...draft]
  const centre = mean(scores)
  const variance = Num.sumAll(scores.map((score) => (score - centre) ** 2)) / (scores.length - 1)
  return variance * (1 / current.length + 1 / draft.length)
}

/** A draft that is no better clears this many standard errors about one time in 15. */
const bar = { standardErrors: 1.5, confidence: 0.866 }

/** For evidence that is looked at once: a test stratified by task. */
export const ruleOnce = (pairs: ReadonlyArray<Pair>, replays: number): Ruling => {
  const differences = pairs.map(differenceOf)
  const difference = mean(differences)
  const margin = (bar.standardErrors * Math.sqrt(Num.sumAll(pairs.map(chanceVariance)))) / Math.max(1, pairs.length)
  const [low, high] = [Math.max(-1, difference - margin), Math.min(1, difference + margin)]
  return {
    // Repeats of a deterministic model all agree, so one lucky task would pass the test: ask for a broad gain too.
    passed: pairs.length >= minTasks && low > 0 && consistency(differences) > 1,
    evidence: { difference, low, high, confidence: bar.confidence, tasks: pairs.length, replays },
  }
}

const stakes = [0.5, 0.7, 0.9]
const wealthToPass = 10

/**
 * An e-value: what 1 grows to when staked, task after task, on the difference being above `level`.
 * If it is not, the chance of ever reaching 10 is at most 1 in 10, however often one looks (Ville's inequality).
 */
export const wealth = (differences: ReadonlyArray<number>, level = 0): number =>
  mean(stakes.map((stake) => differences.reduce((held, d) => held * (1 + (stake * (d - level)) / (1 + level)), 1)))

/** The highest level that the bets rule out, by bisection. */
const lowerBound = (differences: ReadonlyArray<number>) => {
  let [low, high] = [-1, 1]
  while (high - low > 1e-6) {
    const level = (low + high) / 2
    if (wealth(differences, level) >= wealthToPass) low = level
    else high = level
  }
  return low
}

/** For evidence that is looked at after every cycle. Its interval holds whenever one stops. */
export const ruleAnyTime = (differences: ReadonlyArray<number>, replays: number): Ruling => {
  const [low, high] = [lowerBound(differences), -lowerBound(differences.map((d) => -d))]
  const confidence = 1 - 2 / wealthToPass
  return {
    passed: differences.length >= minTasks && low > 0,
    evidence: { difference: mean(differences), low, high, confidence, tasks: differences.length, replays },
  }
}
