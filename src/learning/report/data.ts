import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import type { EpisodeSummary } from "../../domain/Episode.ts"
import { timestamp } from "../../domain/id.ts"
import { basename } from "../../domain/path.ts"
import { Workspace } from "../../host/Workspace.ts"
import { readHistory } from "../../storage/episodes.ts"
import { readEvalResults } from "../eval/results.ts"
import { meanOrNull } from "../eval/statistics.ts"
import { readGenerations } from "../optimizer/generations.ts"
import { readLearned } from "../optimizer/learned.ts"

type Tasks = ReadonlyArray<EpisodeSummary>

/** However long the history, the charts have about this many periods at most, and the page this many tasks. */
const MAX_PERIODS = 100
const MAX_LISTED = 200

const MINUTE = 60_000
const DAY = 1440 * MINUTE
const units = [
  { name: "minute", ms: MINUTE },
  { name: "10 minutes", ms: 10 * MINUTE },
  { name: "hour", ms: 60 * MINUTE },
  { name: "6 hours", ms: DAY / 4 },
  { name: "day", ms: DAY },
  { name: "week", ms: 7 * DAY },
]
const longestUnit = { name: "30 days", ms: 30 * DAY }

/** What is unknown is left out of a figure, and never counted as zero. */
const tally = (tasks: Tasks) => {
  const scores = tasks.flatMap(({ score }) => score ?? []).sort((a, b) => a - b)
  const costs = tasks.flatMap(({ cost }) => cost ?? [])
  // An interrupt or a provider's failure says nothing about the agent.
  const decided = tasks.filter(({ status }) => status === "passed" || status === "failed" || status === "limit")
  const quantile = (share: number) => scores[Math.round(share * (scores.length - 1))] ?? null
  return {
    tasks: tasks.length,
    decided: decided.length,
    passRate: meanOrNull(decided.map(({ passed }) => Number(passed))),
    score: meanOrNull(scores),
    lowerQuartile: quantile(0.25),
    upperQuartile: quantile(0.75),
    cost: costs.length > 0 ? Num.sumAll(costs) : null,
    meanCost: meanOrNull(costs),
    unpriced: tasks.length - costs.length,
  }
}

const overTime = (history: Tasks) => {
  const timed = history
    .map((task) => ({ ...task, at: Date.parse(task.time) }))
    .filter(({ at }) => Number.isFinite(at))
    .sort((a, b) => a.at - b.at)
  const span = (timed.at(-1)?.at ?? 0) - (timed[0]?.at ?? 0)
  const { name, ms } = units.find(({ ms }) => span / ms <= MAX_PERIODS) ?? longestUnit
  const groups = Array.groupBy(timed, ({ at }) => new Date(Math.floor(at / ms) * ms).toISOString())
  const periods = Object.entries(groups).map(([start, tasks]) => ({
    start,
    end: new Date(Date.parse(start) + ms).toISOString(),
    ...tally(tasks),
  }))
  return { unit: name, periods }
}

/** The history in runs of equally many tasks, each with the numbers of its first and last. */
const inBatches = (history: Tasks) => {
  const size = Math.max(1, Math.ceil(history.length / MAX_PERIODS))
  return Array.chunksOf(history, size).map((tasks, index) => ({
    first: index * size + 1,
    last: index * size + tasks.length,
    ...tally(tasks),
  }))
}

/** All that the page shows, as `loop report --json` prints it. */
export const readReport = Effect.gen(function* () {
  const history = yield* readHistory
  const byGeneration = Object.values(Array.groupBy(history, ({ generation }) => String(generation)))
  return {
    project: basename((yield* Workspace).root),
    time: yield* timestamp,
    totals: tally(history),
    ...overTime(history),
    batches: inBatches(history),
    byGeneration: byGeneration.map((tasks) => ({
      generation: tasks[0].generation,
      firstTask: history.indexOf(tasks[0]) + 1,
      ...tally(tasks),
    })),
    learned: yield* readLearned,
    generations: yield* readGenerations,
    evals: yield* readEvalResults,
    latest: history.slice(-MAX_LISTED),
  }
})

export type ReportData = Effect.Effect.Success<typeof readReport>
