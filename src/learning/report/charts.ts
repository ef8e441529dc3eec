import type { PlotOptions } from "@observablehq/plot"
import { oneLine, plural, printable } from "../../domain/text.ts"
import { spendOf } from "../eval/format.ts"
import type { VariantResult } from "../eval/results.ts"
import type { ReportData } from "./data.ts"
import { Html, html } from "./html.ts"
import { count, dollars, percent, points, score, when } from "./numbers.ts"
import * as Plot from "./plot.vendor.ts"

type Batch = ReportData["batches"][number]

const WIDTH = 900
const MAX_MARKED_GENERATIONS = 40
const RUNNING_MEAN = 10
const meanLine = { stroke: "var(--accent)", strokeWidth: 2 }
const { document } = Plot.parseHTML("<!doctype html><html></html>")

/** Drawn now, as SVG, so the page needs no script. Its colours are the page's variables, and follow the theme. */
const draw = (description: string, options: PlotOptions): Html => {
  const svg = Plot.plot({ document, width: WIDTH, className: "plot", style: { fontSize: "12px" }, ...options })
  return html`<div class="scroll" role="img" aria-label="${description}">${new Html(String(svg))}</div>`
}

const label = (text: string, length: number) => oneLine(printable(text), length)
const axisLabel = (text: string) => ({ label: text, labelAnchor: "center", labelArrow: "none" }) as const
const margins = { marginLeft: 56, marginRight: 24, marginBottom: 38 }

/** A short history gets room, or one bar would fill it. */
const timeFrame = ({ periods }: ReportData) => {
  const [from, to] = [Date.parse(periods[0]?.start ?? ""), Date.parse(periods.at(-1)?.end ?? "")]
  const room = Math.max(0, 12 * (Date.parse(periods[0]?.end ?? "") - from) - (to - from)) / 2
  const domain = [new Date(from - room), new Date(to + room)] as const
  return { ...margins, x: { type: "utc", domain, label: null, ticks: 8 } } as const
}

/** A line before the first task of each generation. A label that would run into the next is left out. */
const generationMarks = ({ byGeneration, totals }: ReportData) => {
  const shown = byGeneration
    .filter(({ firstTask }) => firstTask > 1)
    .map(({ generation, firstTask }) => ({ generation, at: firstTask - 0.5 }))
    .sort((a, b) => a.at - b.at)
    .slice(-MAX_MARKED_GENERATIONS)
  const labelled = shown.filter(
    ({ at }, index) => (shown[index + 1]?.at ?? Number.POSITIVE_INFINITY) - at > totals.tasks / 18,
  )
  return [
    Plot.ruleX(shown, { x: "at", stroke: "var(--muted)", strokeDasharray: "3 3", strokeOpacity: 0.7 }),
    Plot.text(labelled, { x: "at", text: ({ generation }) => `gen ${generation}`, frameAnchor: "top", dy: -18 }),
  ]
}

/** A short history shows each task, with the mean of the last few. */
const eachTask = ({ latest }: ReportData) => {
  const tasks = latest.map((task, index) => ({ ...task, number: index + 1 })).filter((task) => task.score !== null)
  const running = Plot.windowY({ k: RUNNING_MEAN, anchor: "end" }, { x: "number", y: "score", ...meanLine })
  return [
    Plot.lineY(tasks, running),
    Plot.dot(tasks, {
      x: "number",
      y: "score",
      r: 3.5,
      fill: ({ passed }) => (passed ? "var(--good)" : "transparent"),
      stroke: ({ passed }) => (passed ? "var(--good)" : "var(--bad)"),
      opacity: 0.7,
      title: (task) => `${score(task.score)}, ${task.status}, ${when(task.time)}: ${label(task.task, 120)}`,
    }),
  ]
}

const eachBatch = (data: ReportData) => {
  const batches = data.batches.filter((batch) => batch.score !== null)
  const x = ({ first, last }: Batch) => (first + last) / 2
  const title = (batch: Batch) =>
    `Tasks ${count(batch.first)} to ${count(batch.last)}: mean ${score(batch.score)}, ${percent(batch.passRate)} passed`
  return [
    Plot.areaY(batches, { x, y1: "lowerQuartile", y2: "upperQuartile", fill: "var(--accent)", fillOpacity: 0.16 }),
    Plot.lineY(batches, { x, y: "score", ...meanLine }),
    Plot.dot(batches, { x, y: "score", r: 2.5, fill: "var(--accent)", title }),
  ]
}

const showsEachTask = ({ latest, totals }: ReportData) => latest.length === totals.tasks

export const scoreLegend = (data: ReportData): Html =>
  showsEachTask(data)
    ? html`<i class="accent">━</i> mean of the last ${RUNNING_MEAN} <i class="good">●</i> passed <i class="bad">○</i> not passed`
    : html`<i class="accent">━</i> mean of ${plural(data.batches[0]?.tasks ?? 0, "task")} <i class="accent faint">■</i> their middle half`

/** It goes by task, as a time axis would squeeze a burst of work into one spot. */
export const scoreChart = (data: ReportData): Html =>
  draw("The judge's score, task by task", {
    ...margins,
    height: 290,
    marginTop: 28,
    x: {
      ...axisLabel("Task, in the order that they ran"),
      domain: [0.5, data.totals.tasks + 0.5],
      ticks: Math.min(10, data.totals.tasks),
      tickFormat: ",d",
    },
    y: { domain: [0, 10], grid: true, label: null, ticks: 5, tickSize: 0 },
    marks: [generationMarks(data), showsEachTask(data) ? eachTask(data) : eachBatch(data)],
  })

export const costChart = (data: ReportData): Html => {
  const highest = Math.max(0.001, ...data.periods.map(({ cost }) => cost ?? 0))
  return draw("Cost over time", {
    ...timeFrame(data),
    height: 190,
    y: { domain: [0, highest], nice: true, grid: true, label: null, ticks: 4, tickSize: 0, tickFormat: "$~f" },
    marks: [
      Plot.rectY(data.periods, {
        x1: ({ start }) => new Date(start),
        x2: ({ end }) => new Date(end),
        y: "cost",
        insetLeft: 1,
        fill: "var(--accent)",
        fillOpacity: 0.8,
        title: ({ start, cost, tasks }) => `From ${when(start)}: ${dollars(cost)} for ${plural(tasks, "task")}`,
      }),
      Plot.ruleY([0], { stroke: "var(--muted)" }),
    ],
  })
}

export interface Interval {
  readonly name: string
  readonly value: number
  readonly low: number
  readonly high: number
}

/** One row a figure: a dot on its interval. Rows go by position, as names may be alike once they are cut. */
const intervalChart = (
  description: string,
  rows: ReadonlyArray<Interval>,
  axis: { domain: [number, number]; format: (value: number) => string; colour: (row: Interval) => string },
): Html => {
  const y = (_: Interval, index: number) => index
  const { domain, format, colour } = axis
  return draw(description, {
    height: 52 + 30 * rows.length,
    marginTop: 6,
    marginLeft: 190,
    marginRight: 150,
    marginBottom: 42,
    x: {
      domain,
      grid: true,
      ticks: 6,
      tickSize: 0,
      tickFormat: format,
      ...axisLabel(description),
    },
    y: { type: "point", label: null, tickSize: 0, tickFormat: (index: number) => label(rows[index]?.name ?? "", 26) },
    marks: [
      Plot.ruleX([0], { stroke: "var(--muted)" }),
      Plot.ruleY(rows, {
        y,
        x1: "low",
        x2: "high",
        stroke: colour,
        strokeWidth: 6,
        strokeOpacity: 0.4,
        strokeLinecap: "round",
      }),
      Plot.dot(rows, { y, x: "value", r: 5, fill: colour }),
      Plot.text(rows, {
        y,
        text: ({ value, low, high }) => `${format(value)}  (${format(low)} to ${format(high)})`,
        frameAnchor: "right",
        textAnchor: "start",
        dx: 16,
      }),
    ],
  })
}

export const passRateChart = (rows: ReadonlyArray<Interval>): Html =>
  intervalChart("Pass rate, with its 95% interval", rows, {
    domain: [0, 1],
    format: percent,
    colour: () => "var(--accent)",
  })

/** Only an interval that is clear of zero gets a colour. */
export const differenceChart = (description: string, rows: ReadonlyArray<Interval>): Html => {
  const reach = Math.max(0.1, ...rows.flatMap(({ low, high }) => [-low, high]))
  const colour = ({ low, high }: Interval) => (low > 0 ? "var(--good)" : high < 0 ? "var(--bad)" : "var(--muted)")
  return intervalChart(description, rows, { domain: [-reach, reach], format: points, colour })
}

const LABEL_HEIGHT = 0.065

/** Cost against pass rate, so that the best lies to the upper left. It goes by tokens unless every price is known. */
export const costAndPassRateChart = (
  variants: ReadonlyArray<VariantResult>,
  best: string | undefined,
): Html | false => {
  const scored = variants.filter(({ passRate }) => passRate !== null)
  const isPriced = scored.every(({ cost }) => cost !== null)
  const rows = scored
    .map((each) => ({ ...each, x: (isPriced ? each.cost : each.tokens) ?? Number.NaN, y: each.passRate ?? 0 }))
    .filter(({ x }) => Number.isFinite(x))
    .sort((a, b) => a.y - b.y)
  if (rows.length < 2) return false
  const highest = Math.max(...rows.map(({ x }) => x)) || 1
  // A label moves up until it is clear of those near it.
  const labels: Array<{ x: number; y: number; text: string }> = []
  for (const { x, y, name } of rows) {
    const near = labels.filter((other) => Math.abs(other.x - x) < highest / 2)
    labels.push({ x, y: Math.max(y, ...near.map((other) => other.y + LABEL_HEIGHT)), text: label(name, 48) })
  }
  const colour = ({ name }: VariantResult) => (name === best ? "var(--good)" : "var(--accent)")
  return draw("Cost against pass rate", {
    ...margins,
    height: 320,
    marginTop: 24,
    marginBottom: 42,
    x: {
      ...axisLabel(`${isPriced ? "Cost" : "Tokens"} for a run, against the pass rate with its 95% interval`),
      domain: [0, 1.5 * highest],
      grid: true,
      ticks: 6,
      tickSize: 0,
      tickFormat: isPriced ? "$~f" : "~s",
    },
    y: {
      domain: [0, Math.max(1, ...labels.map(({ y }) => y))],
      grid: true,
      label: null,
      ticks: 5,
      tickSize: 0,
      tickFormat: percent,
    },
    marks: [
      Plot.ruleX(rows, { x: "x", y1: "low", y2: "high", stroke: colour, strokeWidth: 3, strokeOpacity: 0.35 }),
      Plot.dot(rows, {
        x: "x",
        y: "y",
        r: 5,
        fill: colour,
        title: (row) =>
          `${label(row.name, 120)}: ${percent(row.y)}, ${spendOf(row.costPerSolved, row.tokensPerSolved, dollars)} for a solved task`,
      }),
      Plot.text(labels, {
        x: "x",
        y: "y",
        text: "text",
        textAnchor: "start",
        dx: 10,
        fill: "var(--text)",
        stroke: "var(--card)",
      }),
    ],
  })
}
