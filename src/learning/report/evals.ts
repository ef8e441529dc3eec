import { oneLine, plural } from "../../domain/text.ts"
import {
  configOf,
  describeBest,
  describeTasks,
  explainEscalation,
  explainFailures,
  kindNames,
  spendOf,
} from "../eval/format.ts"
import type { Comparison, EvalResult, VariantResult } from "../eval/results.ts"
import { costAndPassRateChart, differenceChart, passRateChart } from "./charts.ts"
import { badge, folded, html, table } from "./html.ts"
import { count, dollars, percent, points, score, when } from "./numbers.ts"

const UNFOLDED = 3
const MAX_EXPERIMENTS = 30
const MAX_TASKS = 100

const verdicts = {
  better: badge("better", "good"),
  worse: badge("worse", "bad"),
  unclear: badge("no clear difference", "plain"),
}

const finding = ({ variant, baseline, verdict, difference, low, high, confidence, tasks }: Comparison) =>
  html`<li>${verdicts[verdict]} <b>${variant}</b> against <b>${baseline}</b>: ${points(difference)} points on ${plural(tasks, "task")}
<span class="note">(${Number((100 * confidence).toFixed(1))}% interval ${points(low)} to ${points(high)})</span></li>`

const variantTable = (variants: ReadonlyArray<VariantResult>) =>
  table(
    ["Variant", "Model", "Runs passed", "Judge's score", "Cost a run", "Cost a solved task", "Time a run"],
    variants.map((each) => [
      each.name,
      each.model,
      `${count(each.passed)} of ${count(each.runs)}`,
      score(each.score),
      spendOf(each.cost, each.tokens, dollars),
      spendOf(each.costPerSolved, each.tokensPerSolved, dollars),
      `${each.seconds.toFixed(1)} s`,
    ]),
    2,
  )

const findings = (comparisons: ReadonlyArray<Comparison>) =>
  html`<ul class="findings">${comparisons.filter(({ tasks }) => tasks > 0).map(finding)}</ul>`

const byKind = ({ kinds = [] }: EvalResult) =>
  kinds.length > 1 &&
  kinds.map(({ kind, tasks, variants, comparisons }) =>
    folded(`On the ${plural(tasks, `${kindNames[kind]} task`)} alone`, [findings(comparisons), variantTable(variants)]),
  )

/** The tasks that set the variants apart come first. */
const taskTable = ({ tasks, variants }: EvalResult) => {
  const agrees = ({ passRates }: EvalResult["tasks"][number]) => Number(new Set(passRates).size === 1)
  const shown = tasks.toSorted((a, b) => agrees(a) - agrees(b)).slice(0, MAX_TASKS)
  const cell = (rate: number | null) =>
    html`<span class="${rate === 1 ? "good" : rate === 0 ? "bad" : ""}">${percent(rate)}</span>`
  return folded(
    shown.length < tasks.length ? `By task (${shown.length} of ${count(tasks.length)}, differences first)` : "By task",
    table(
      ["Task", "Kind", ...variants.map(({ name }) => oneLine(name, 24))],
      shown.map(({ name, kind, passRates }) => [name, kind && kindNames[kind], ...passRates.map(cell)]),
      2,
    ),
  )
}

const experimentCard = (result: EvalResult) => {
  const { name, time, tasks, repeats, missing, variants, escalations = [], best } = result
  const choices = [...variants, ...escalations]
  const notes = [describeTasks(result), ...variants.map(explainFailures), ...escalations.map(explainEscalation)]
  const comparisons = result.comparisons.filter((comparison) => comparison.tasks > 0)
  const rates = variants.flatMap(({ name, passRate, low, high }) =>
    passRate === null ? [] : { name, value: passRate, low, high },
  )
  const differences = comparisons.map(({ variant, difference, low, high }) => ({
    name: variant,
    value: difference,
    low,
    high,
  }))
  return html`<article class="card">
<h3>${name} ${missing > 0 && badge(`${plural(missing, "run")} missing`, "bad")}<small>${plural(tasks.length, "task")} · ${plural(repeats, "repeat")} · ${when(time)}</small></h3>
${findings(comparisons)}
${best && html`<p>${describeBest(best)}</p><pre><code>${configOf(best)}</code></pre>`}
${costAndPassRateChart(choices, best?.name)}
${rates.length > 0 && passRateChart(rates)}
${differences.length > 0 && differenceChart("Difference from the baseline, in points, paired by task", differences)}
${variantTable(choices)}
${notes.map((note) => note && html`<p class="note">${note}</p>`)}
${byKind(result)}
${taskTable(result)}
</article>`
}

export const evalsSection = (evals: ReadonlyArray<EvalResult>) => {
  const cards = evals.slice(-MAX_EXPERIMENTS).toReversed().map(experimentCard)
  const earlier = cards.slice(UNFOLDED)
  const ofAll = evals.length > cards.length ? ` of ${count(evals.length - UNFOLDED)}` : ""
  return html`<section id="experiments"><h2>Experiments</h2>
${cards.length === 0 && html`<p class="empty">No experiment has been run yet. <code>loop eval</code> compares the lessons in use against none.</p>`}
${cards.slice(0, UNFOLDED)}
${earlier.length > 0 && folded(`Earlier experiments (${earlier.length}${ofAll})`, earlier)}
</section>`
}
