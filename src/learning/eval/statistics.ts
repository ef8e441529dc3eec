import * as Num from "effect/Number"
import { differenceOf, mean, minTasks, type Pair } from "../optimizer/strategy/gate.ts"
import type { Comparison } from "./results.ts"

const FALSE_ALARMS = 0.05

export const meanOrNull = (values: ReadonlyArray<number>) => (values.length > 0 ? mean(values) : null)

/** The standard errors that leave `alpha` in the two tails of a normal curve (Abramowitz and Stegun, 26.2.23). */
const standardErrors = (alpha: number): number => {
  const t = Math.sqrt(-2 * Math.log(alpha / 2))
  return t - (2.515517 + 0.802853 * t + 0.010328 * t ** 2) / (1 + 1.432788 * t + 0.189269 * t ** 2 + 0.001308 * t ** 3)
}

/** Wilson's 95% interval. It counts tasks, not runs: repeats of one task say little about the next one. */
export const rateInterval = (rate: number, tasks: number): { low: number; high: number } => {
  const extra = standardErrors(FALSE_ALARMS) ** 2
  const centre = (rate * tasks + extra / 2) / (tasks + extra)
  const margin = Math.sqrt(extra * (rate * (1 - rate) * tasks + extra / 4)) / (tasks + extra)
  return { low: Math.max(0, centre - margin), high: Math.min(1, centre + margin) }
}

/**
 * The interval holds each level that the gate's `consistency` cannot tell the differences from. With one run a side
 * that is McNemar's test. The chance of a false alarm is shared among the `comparisons` (Bonferroni).
 */
export const compare = (pairs: ReadonlyArray<Pair>, comparisons: number): Omit<Comparison, "variant" | "baseline"> => {
  const alpha = FALSE_ALARMS / comparisons
  const z = standardErrors(alpha)
  const differences = pairs.map(differenceOf)
  const difference = mean(differences)

  // One made-up run won and one lost, so that a few tasks that all agree do not look like certainty.
  const oneRun = mean(pairs.map(({ draft }) => 1 / draft.length))
  const padded = [...differences, oneRun, -oneRun]
  const centre = mean(padded)
  const squares = Num.sumAll(padded.map((each) => (each - centre) ** 2))
  const room = padded.length * (padded.length - z ** 2)
  const margin = pairs.length >= minTasks && room > 0 ? z * Math.sqrt(squares / room) : Number.POSITIVE_INFINITY

  const low = Math.max(-1, Math.min(difference, centre - margin))
  const high = Math.min(1, Math.max(difference, centre + margin))
  const verdict = low > 0 ? "better" : high < 0 ? "worse" : "unclear"
  return { difference, low, high, confidence: 1 - alpha, tasks: pairs.length, verdict }
}
