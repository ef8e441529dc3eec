import type { PlotOptions } from "@observablehq/plot"
import type { EpisodeSummary } from "../../domain/Episode.ts"
import { oneLine, plural, printable } from "../../domain/text.ts"
import type { ReportData } from "./data.ts"
import { Html, html } from "./html.ts"
import { dollars, percent, points, score, when } from "./numbers.ts"
import * as Plot from "./plot.vendor.ts"

type Period = ReportData["periods"][number]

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
const middle = ({ start, end }: Period) => new Date((Date.parse(start) + Date.parse(end)) / 2)

/** Both charts over time share one axis, so they line up. A short history gets room, or one bar would fill it. */
const timeFrame = ({ periods }: ReportData) => {
  const [from, to] = [Date.parse(periods[0]?.start ?? ""), Date.parse(periods.at(-1)?.end ?? "")]
  const room = Math.max(0, 12 * (Date.parse(periods[0]?.end ?? "") - from) - (to - from)) / 2
  const domain = [new Date(from - room), new Date(to + room)] as const
  return {
    marginLeft: 56,
    marginRight: 24,
    marginBottom: 38,
    x: { type: "utc", domain, label: null, ticks: 8 },
  } as const
}

/** A line where each generation was made. A label that would run into the next is left out. */
const generationMarks = ({ generations }: ReportData, [from, to]: readonly [Date, Date]) => {
  const shown = generations
    .map(({ generation, time }) => ({ generation, at: new Date(time) }))
    .filter(({ at }) => at >= from && at <= to)
    .slice(-MAX_MARKED_GENERATIONS)
  const labelled = shown.filter(
    ({ at }, index) => +(shown[index + 1]?.at ?? Number.POSITIVE_INFINITY) - +at > (+to - +from) / 18,
  )
  return [
    Plot.ruleX(shown, { x: "at", stroke: "var(--muted)", strokeDasharray: "3 3", strokeOpacity: 0.7 }),
    Plot.text(labelled, { x: "at", text: ({ generation }) => `gen ${generation}`, frameAnchor: "top", dy: -18 }),
  ]
}

/** A short history shows each task, with the mean of the last few. */
const eachTask = ({ latest }: ReportData) => {
  const tasks = latest.filter((task) => task.score !== null)
  const x = ({ time }: EpisodeSummary) => new Date(time)
  const running = Plot.windowY({ k: RUNNING_MEAN, anchor: "end" }, { x, y: "score", ...meanLine })
  return [
    Plot.lineY(tasks, running),
    Plot.dot(tasks, {
      x,
      y: "score",
      r: 3.5,
      fill: ({ passed }) => (passed ? "var(--good)" : "transparent"),
      stroke: ({ passed }) => (passed ? "var(--good)" : "var(--bad)"),
      opacity: 0.7,
      title: (task) => `${score(task.score)}, ${task.status}: ${label(task.task, 120)}`,
    }),
  ]
}

const eachPeriod = (data: ReportData) => {
  const periods = data.periods.filter((period) => period.score !== null)
  const title = (period: Period) =>
    `From ${when(period.start)}: ${plural(period.tasks, "task")}, mean ${score(period.score)}, ${percent(period.passRate)} passed`
  return [
    Plot.areaY(periods, {
      x: middle,
      y1: "lowerQuartile",
      y2: "upperQuartile",
      fill: "var(--accent)",
      fillOpacity: 0.16,
    }),
    Plot.lineY(periods, { x: middle, y: "score", ...meanLine }),
    Plot.dot(periods, { x: middle, y: "score", r: 2.5, fill: "var(--accent)", title }),
  ]
}

const showsEachTask = ({ latest, totals }: ReportData) => latest.length === totals.tasks

export const scoreLegend = (data: ReportData): Html =>
  showsEachTask(data)
    ? html`<i class="accent">━</i> mean of the last ${RUNNING_MEAN} <i class="good">●</i> passed <i class="bad">○</i> not passed`
    : html`<i class="accent">━</i> mean per ${data.unit} <i class="accent faint">■</i> middle half of the tasks`

export const scoreChart = (data: ReportData): Html => {
  const frame = timeFrame(data)
  return draw("The judge's score over time", {
    ...frame,
    height: 280,
    marginTop: 28,
    y: { domain: [0, 10], grid: true, label: null, ticks: 5, tickSize: 0 },
    marks: [generationMarks(data, frame.x.domain), showsEachTask(data) ? eachTask(data) : eachPeriod(data)],
  })
}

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

export interface Estimate {
  readonly name: string
  readonly value: number
  readonly low: number
  readonly high: number
}

/** One row an estimate: a dot on its interval. Rows go by position, as names may be alike once they are cut. */
const intervalChart = (
  description: string,
  rows: ReadonlyArray<Estimate>,
  axis: { domain: [number, number]; format: (value: number) => string; colour: (row: Estimate) => string },
): Html => {
  const y = (_: Estimate, index: number) => index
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
      label: description,
      labelAnchor: "center",
      labelArrow: "none",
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

export const passRateChart = (rows: ReadonlyArray<Estimate>): Html =>
  intervalChart("Pass rate, with its 95% interval", rows, {
    domain: [0, 1],
    format: percent,
    colour: () => "var(--accent)",
  })

/** Only an interval that is clear of zero gets a colour. */
export const differenceChart = (description: string, rows: ReadonlyArray<Estimate>): Html => {
  const reach = Math.max(0.1, ...rows.flatMap(({ low, high }) => [-low, high]))
  const colour = ({ low, high }: Estimate) => (low > 0 ? "var(--good)" : high < 0 ? "var(--bad)" : "var(--muted)")
  return intervalChart(description, rows, { domain: [-reach, reach], format: points, colour })
}
