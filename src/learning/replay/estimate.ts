import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
import { Settings } from "../../domain/Settings.ts"
import { plural } from "../../domain/text.ts"
import { addUsage, noUsage, promptTokens, Usage } from "../../domain/Usage.ts"
import { isSmallModel, type Model } from "../../model/ModelSource.ts"
import { readEpisode, recentHistory } from "../../storage/episodes.ts"
import { document } from "../../storage/records.ts"
import type { ReplayResult } from "./Replay.ts"

/** What some replays are likely to take, as `--estimate --json` prints it. */
export interface Estimate {
  readonly replays: number
  /** In dollars. Null where a price is unknown. */
  readonly cost: number | null
  readonly tokens: number
  readonly seconds: number
  /** What it goes by: this project's last replays, its recorded tasks, or an assumed size. */
  readonly basis: "replays" | "tasks" | "assumed"
}

type PricedModel = Pick<Model, "id" | "cost" | "runsHere" | "isWeakAtTools">

/** One round of a task, with its judge. */
const Sample = Schema.Struct({
  model: Schema.String,
  usage: Usage,
  cost: Schema.NullOr(Schema.Number),
  seconds: Schema.optional(Schema.Number),
})
type Sample = typeof Sample.Type

const MAX_SAMPLES = 20
const MAX_STORED = 100

const lastReplays = document("replay-costs.json", Schema.Struct({ replays: Schema.Array(Sample) }))

/** Keeps what a replay took, for later estimates. */
export const noteReplay = (model: string, { _tag, usage, cost, seconds }: ReplayResult) =>
  _tag === "Scored"
    ? Effect.ignore(
        lastReplays.update((stored) => ({
          replays: [...(stored?.replays ?? []), { model, usage, cost, seconds }].slice(-MAX_STORED),
        })),
      )
    : Effect.void

/** About fifteen turns on a small repository, or one request in text mode. */
const assumedUsage = {
  calls: { input: 5000, output: 4000, cacheRead: 150_000, cacheWrite: 20_000 },
  text: { ...noUsage, input: 1000, output: 200 },
}

/** Assumed tokens a second. Cached tokens take no time. */
const speeds = { hosted: { input: 5000, output: 50 }, local: { input: 100, output: 15 } }
const SECONDS_FOR_TESTS = 5

export const totalTokens = (usage: Usage): number => promptTokens(usage) + usage.output

/** How long a model is assumed to take over these tokens. */
export const secondsFor = ({ runsHere }: Pick<Model, "runsHere">, usage: Usage): number => {
  const speed = runsHere ? speeds.local : speeds.hosted
  return (usage.input + usage.cacheWrite) / speed.input + usage.output / speed.output
}

const divided = ({ input, output, cacheRead, cacheWrite }: Usage, by: number): Usage => ({
  input: Math.round(input / by),
  output: Math.round(output / by),
  cacheRead: Math.round(cacheRead / by),
  cacheWrite: Math.round(cacheWrite / by),
})

const recordedRounds = Effect.gen(function* () {
  const { recent } = yield* recentHistory(MAX_SAMPLES)
  const episodes = yield* Effect.forEach(recent, ({ id }) => Effect.orElseSucceed(readEpisode(id), () => undefined))
  return episodes.flatMap((episode): Array<Sample> => {
    if (!episode?.rounds.some(({ actions }) => actions.length > 0)) return []
    const { model, usage, cost, rounds } = episode
    return [{ model, usage: divided(usage, rounds.length), cost: cost === null ? null : cost / rounds.length }]
  })
})

/** The model's own runs come first. Another model's give the tokens, but not the price or the time. */
const samplesFor = Effect.fnUntraced(function* (model: PricedModel) {
  const replays = (yield* Effect.orElseSucceed(lastReplays.read, () => undefined))?.replays ?? []
  const own = (samples: ReadonlyArray<Sample>) => samples.filter((sample) => sample.model === model.id)
  if (own(replays).length > 0) return { basis: "replays", samples: own(replays) } as const
  const rounds = yield* recordedRounds
  if (own(rounds).length > 0) return { basis: "tasks", samples: own(rounds) } as const

  const usageOnly = (usage: Usage): Sample => ({ model: "", usage, cost: null })
  const { tool_mode } = yield* Settings
  const isSmall = tool_mode === "auto" && (yield* isSmallModel(model))
  const inText = tool_mode === "text" || isSmall
  const others = inText ? [] : (replays.length > 0 ? replays : rounds).map(({ usage }) => usageOnly(usage))
  if (others.length > 0) return { basis: replays.length > 0 ? "replays" : "tasks", samples: others } as const
  return { basis: "assumed", samples: [usageOnly(assumedUsage[inText ? "text" : "calls"])] } as const
})

const meanOf = (values: ReadonlyArray<number | null | undefined>) =>
  values.every(Num.isNumber) ? Num.sumAll(values) / values.length : undefined

/** What one replay with a model is likely to take. */
export const likelyReplay = Effect.fnUntraced(function* (model: PricedModel) {
  const { basis, samples: all } = yield* samplesFor(model)
  const samples = all.slice(-MAX_SAMPLES)
  const usage = divided(samples.map((sample) => sample.usage).reduce(addUsage), samples.length)
  // What was really paid includes the judge, at its own price.
  const cost = meanOf(samples.map((sample) => sample.cost)) ?? (yield* model.cost(usage))
  const seconds = meanOf(samples.map((sample) => sample.seconds)) ?? SECONDS_FOR_TESTS + secondsFor(model, usage)
  return { basis, usage, cost, seconds }
})

/** What batches of one-round replays are likely to take, `concurrency` at a time. It asks no model anything. */
export const estimateReplays = Effect.fnUntraced(function* (
  batches: ReadonlyArray<{ readonly model: PricedModel; readonly replays: number }>,
  concurrency: number,
) {
  const parts = yield* Effect.forEach(
    batches.filter(({ replays }) => replays > 0),
    ({ model, replays }) =>
      Effect.map(likelyReplay(model), (one) => {
        // A server of the user's own takes requests in turn, so only measured times can be shared out.
        const atOnce = model.runsHere && one.basis !== "replays" ? 1 : Math.min(concurrency, replays)
        return { ...one, replays, seconds: one.seconds / atOnce }
      }),
  )
  const total = (of: (part: (typeof parts)[number]) => number) =>
    Num.sumAll(parts.map((part) => part.replays * of(part)))
  const estimate: Estimate = {
    replays: total(() => 1),
    cost: parts.some(({ cost }) => cost === null) ? null : total(({ cost }) => cost ?? 0),
    tokens: total(({ usage }) => totalTokens(usage)),
    seconds: Math.round(total(({ seconds }) => seconds)),
    basis: (["assumed", "tasks"] as const).find((basis) => parts.some((part) => part.basis === basis)) ?? "replays",
  }
  return estimate
})

const formatTime = (seconds: number): string => {
  if (seconds < 90) return plural(Math.max(1, Math.round(seconds)), "second")
  return seconds < 5400 ? `${Math.round(seconds / 60)} minutes` : `${(seconds / 3600).toFixed(1)} hours`
}

const formatDollars = (cost: number | null): string => {
  if (cost === null) return "no known price"
  return cost > 0 && cost < 0.01 ? "under $0.01" : `about $${cost.toFixed(2)}`
}

const bases = {
  replays: "going by this project's last replays",
  tasks: "going by this project's recorded tasks",
  assumed: "for tasks of an assumed size, as none has run here yet",
}

export const formatEstimate = ({ replays, cost, tokens, seconds, basis }: Estimate): string =>
  replays === 0
    ? "Nothing would be replayed."
    : `Up to ${plural(replays, "replay")}: ${formatDollars(cost)}, ${tokens.toLocaleString("en-US")} tokens and ` +
      `${formatTime(seconds)}, ${bases[basis]}.`
