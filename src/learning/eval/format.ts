import { oneLine, paragraphs, percent, plural } from "../../domain/text.ts"
import { formatCost } from "../../domain/Usage.ts"
import { minTasks } from "../optimizer/strategy/gate.ts"
import type { Comparison, EvalResult, VariantResult } from "./results.ts"

const points = (difference: number) => `${difference > 0 ? "+" : ""}${Math.round(100 * difference)}`

const row = ({ name, model, passed, runs, passRate, low, high, score, cost, seconds }: VariantResult) => [
  oneLine(name, 40),
  oneLine(model, 40),
  `${passed}/${runs}`,
  passRate === null ? "-" : `${percent(passRate)} (${percent(low)} to ${percent(high)})`,
  score?.toFixed(1) ?? "-",
  formatCost(cost),
  `${seconds.toFixed(1)} s`,
]

const sentence = ({ variant, baseline, difference, low, high, confidence, tasks, verdict }: Comparison) => {
  const finding = verdict === "unclear" ? "no clear difference" : verdict
  const level = `${Number((100 * confidence).toFixed(1))}%`
  const interval =
    tasks < minTasks ? `an interval needs ${minTasks}` : `${level} interval ${points(low)} to ${points(high)}`
  return `${variant} against ${baseline}: ${finding}. ${points(difference)} points on ${plural(tasks, "task")}; ${interval}.`
}

const HIGH_SCORE = 8

/** A high score beside few passes would read as a contradiction. */
const explainScore = ({ name, passed, runs, score }: VariantResult) =>
  score !== null &&
  score >= HIGH_SCORE &&
  passed < runs / 2 &&
  `${oneLine(name, 40)} failed ${runs - passed} of ${plural(runs, "run")}. The score is only the judge's opinion: a run also has to pass its tests and criteria.`

export const formatEval = (
  { variants, comparisons }: EvalResult,
  table: (rows: ReadonlyArray<ReadonlyArray<string>>) => string,
): string =>
  paragraphs(
    table([["variant", "model", "passed", "pass rate (95%)", "score", "cost/run", "time/run"], ...variants.map(row)]),
    ...variants.map(explainScore),
    comparisons
      .filter(({ tasks }) => tasks > 0)
      .map(sentence)
      .join("\n"),
  )
