import { lines, oneLine, paragraphs, percent, plural } from "../../domain/text.ts"
import { formatCost } from "../../domain/Usage.ts"
import { minTasks } from "../optimizer/strategy/gate.ts"
import { PASS_RATE_MARGIN } from "./models.ts"
import type { Comparison, EvalResult, VariantResult } from "./results.ts"

// An experiment's result in words. The report's page uses the same sentences.

type Table = (rows: ReadonlyArray<ReadonlyArray<string>>) => string

const points = (difference: number) => `${difference > 0 ? "+" : ""}${Math.round(100 * difference)}`

const formatTokens = (tokens: number): string => `${Math.round(tokens).toLocaleString("en-US")} tokens`

/** In dollars, or in tokens where a model is free or has no price. */
export const spendOf = (
  cost: number | null = null,
  tokens: number | null = null,
  dollars: (cost: number) => string = formatCost,
): string => (cost ? dollars(cost) : tokens ? formatTokens(tokens) : cost === 0 ? dollars(0) : "-")

const row = (variant: VariantResult) => {
  const { name, passed, runs, passRate, low, high, score, seconds } = variant
  return [
    oneLine(name, 80),
    `${passed} of ${runs}`,
    passRate === null ? "-" : `${percent(passRate)} (${percent(low)} to ${percent(high)})`,
    score === null ? "-" : `${score.toFixed(1)}/10`,
    spendOf(variant.cost, variant.tokens),
    spendOf(variant.costPerSolved, variant.tokensPerSolved),
    `${seconds.toFixed(1)} s`,
  ]
}

const variantTable = (variants: ReadonlyArray<VariantResult>, table: Table, namesAreModels: boolean) => {
  const withModel = (cells: ReadonlyArray<string>, model: string) =>
    namesAreModels ? cells : cells.toSpliced(1, 0, model)
  return table([
    withModel(["variant", "passed", "pass rate (95%)", "judge", "cost/run", "cost/solved", "time/run"], "model"),
    ...variants.map((variant) => withModel(row(variant), oneLine(variant.model, 40))),
  ])
}

const sentence = ({ variant, baseline, difference, low, high, confidence, tasks, verdict }: Comparison) => {
  const finding = verdict === "unclear" ? "no clear difference" : verdict
  const level = `${Number((100 * confidence).toFixed(1))}%`
  const interval =
    tasks < minTasks ? `an interval needs ${minTasks}` : `${level} interval ${points(low)} to ${points(high)}`
  return `${variant} against ${baseline}: ${finding}. ${points(difference)} points on ${plural(tasks, "task")}; ${interval}.`
}

const findings = (comparisons: ReadonlyArray<Comparison>) =>
  lines(...comparisons.filter(({ tasks }) => tasks > 0).map(sentence))

const HIGH_SCORE = 8

/** Says why runs that looked good failed. A high score beside them would otherwise read as a contradiction. */
export const explainFailures = ({ name, passed, runs, score, letThrough = 0 }: VariantResult): string | false => {
  const failed = `${oneLine(name, 40)} failed ${runs - passed} of ${plural(runs, "run")}.`
  if (letThrough > 0)
    return `${failed} The visible tests and the judge let ${letThrough} of those through; hidden tests caught them.`
  return (
    score !== null &&
    score >= HIGH_SCORE &&
    passed < 0.8 * runs &&
    `${failed} The score is only the judge's opinion: a run also has to pass its tests and criteria.`
  )
}

export const explainEscalation = ({
  name,
  escalated,
  runs,
  letThrough = 0,
}: NonNullable<EvalResult["escalations"]>[number]) =>
  `${oneLine(name, 80)} is worked out from the same runs: the second model would take over ${escalated} of ${runs}, and ${plural(letThrough, "failure")} would go unnoticed.`

export const kindNames = { commit: "mined", synthetic: "synthetic", recorded: "recorded", listed: "listed" }

/** What the tasks are, where that bears on the figures. */
export const describeTasks = ({ kinds = [], tasks, groups = tasks.length }: EvalResult): string =>
  [
    kinds.some(({ kind }) => kind !== "listed") &&
      `Tasks: ${kinds.map(({ kind, tasks }) => `${tasks} ${kindNames[kind]}`).join(", ")}.`,
    groups < tasks.length && `Near copies count as one, which leaves ${groups} for the pass rates and intervals.`,
  ]
    .filter(Boolean)
    .join(" ")

export const describeBest = ({ name, by }: NonNullable<EvalResult["best"]>): string =>
  `Best here: ${oneLine(name, 80)}. Of those within ${100 * PASS_RATE_MARGIN} points of the highest pass rate, it takes the ${by === "cost" ? "least money" : "fewest tokens"} for a solved task.`

/** YAML, with a value in quotes only where it needs them. */
export const configOf = ({ config, baseUrlFor }: NonNullable<EvalResult["best"]>): string =>
  lines(
    ...Object.entries(config).map(
      ([key, id]) => id && `${key}: ${/^\w[\w./:@-]*\w$/.test(id) ? id : JSON.stringify(id)}`,
    ),
    baseUrlFor &&
      `# Move base_url to providers.${baseUrlFor}.base_url. At the top, it would get the new provider's key.`,
  )

export const formatEval = (result: EvalResult, table: Table): string => {
  const { variants, comparisons, escalations, kinds = [], best } = result
  const comparesModels = escalations !== undefined
  return paragraphs(
    variantTable([...variants, ...(escalations ?? [])], table, comparesModels),
    lines(describeTasks(result), ...variants.map(explainFailures), ...(escalations ?? []).map(explainEscalation)),
    findings(comparisons),
    ...(kinds.length > 1 ? kinds : []).map((each) =>
      lines(
        `On the ${plural(each.tasks, `${kindNames[each.kind]} task`)} alone:`,
        variantTable(each.variants, table, true),
        findings(each.comparisons),
      ),
    ),
    best && `${describeBest(best)} For the config:\n\n${configOf(best)}`,
    comparesModels && !best && "No model solved a task, so none is recommended.",
  )
}
