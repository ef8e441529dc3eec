import type { EpisodeSummary } from "../../domain/Episode.ts"
import { oneLine } from "../../domain/text.ts"
import { costChart, scoreChart, scoreLegend } from "./charts.ts"
import type { ReportData } from "./data.ts"
import { evalsSection } from "./evals.ts"
import { badge, folded, html, table } from "./html.ts"
import { knownSection } from "./known.ts"
import { lessonsSection } from "./lessons.ts"
import { count, dollars, percent, score, when } from "./numbers.ts"
import { style } from "./style.ts"

const UNFOLDED = 10

const tile = (name: string, value: string, note: string) =>
  html`<div class="card tile"><span class="note">${name}</span><b>${value}</b><span class="note">${note}</span></div>`

const tiles = ({ totals, learned }: ReportData) =>
  html`<div class="tiles">${[
    tile("Learned", count(learned.lessons.length), "rules, facts and lessons"),
    tile("Tasks", count(totals.tasks), "recorded"),
    tile("Pass rate", percent(totals.passRate), `of ${count(totals.decided)} decided`),
    tile("Mean score", score(totals.score), "out of 10"),
    tile(
      "Cost of tasks",
      dollars(totals.cost),
      totals.unpriced > 0 ? `${count(totals.unpriced)} with no known price` : "judge included",
    ),
  ]}</div>`

const overTimeSection = (data: ReportData) => {
  const { unit, totals, periods } = data
  if (periods.length === 0)
    return html`<section id="time"><h2>Over time</h2><p class="empty">No task has been recorded yet. Each one that <code>loop</code> runs and judges will show here.</p></section>`
  return html`<section id="time"><h2>Over time</h2>
<article class="card"><h3>Score<small>${scoreLegend(data)}</small></h3>
${totals.score === null ? html`<p class="note">No task has a score.</p>` : scoreChart(data)}
<p class="note">Failing tests fail a task whatever its score. Tasks differ, so a rise here proves nothing. The evidence below compares like with like.</p></article>
<article class="card"><h3>Cost<small>per ${unit}, without learning and experiments</small></h3>
${totals.cost === null ? html`<p class="note">No task has a known price. Set one under <code>prices</code> in the config.</p>` : costChart(data)}</article>
</section>`
}

const taskTable = (tasks: ReadonlyArray<EpisodeSummary>) =>
  table(
    ["Task", "Outcome", "Judge's score", "Rounds", "Generation", "Cost", "Time"],
    tasks.map((task) => [
      oneLine(task.task, 200),
      badge(task.status, task.passed ? "good" : task.status === "failed" || task.status === "limit" ? "bad" : "plain"),
      score(task.score),
      task.rounds,
      task.generation,
      dollars(task.cost),
      when(task.time),
    ]),
  )

const latestSection = ({ latest }: ReportData) => {
  const tasks = latest.toReversed()
  const more = tasks.slice(UNFOLDED)
  return html`<section id="tasks"><h2>Latest tasks</h2><article class="card">${taskTable(tasks.slice(0, UNFOLDED))}
${more.length > 0 && folded(`${more.length} more`, taskTable(more))}</article></section>`
}

/** One file with no script. Its policy forbids the browser to load anything, whatever is in it. */
export const renderPage = (data: ReportData): string =>
  html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${data.project}: loop report</title>
<style>${style}</style>
</head>
<body>
<header><h1>${data.project}</h1><p class="note">loop report, made ${when(data.time)}. Times are UTC.</p></header>
<main>
${tiles(data)}
${knownSection(data)}
${overTimeSection(data)}
${lessonsSection(data)}
${evalsSection(data.evals)}
${data.latest.length > 0 && latestSection(data)}
</main>
</body>
</html>
`.source
