import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SetupError } from "../../domain/errors.ts"
import { timestamp } from "../../domain/id.ts"
import { Settings } from "../../domain/Settings.ts"
import { sha256, shortHash } from "../../host/hash.ts"
import { Meter } from "../../model/Meter.ts"
import { journal } from "../../storage/records.ts"
import { Storage } from "../../storage/Storage.ts"
import { type Estimate, estimateReplays, noteReplay, totalTokens } from "../replay/estimate.ts"
import type { ReplayResult } from "../replay/Replay.ts"
import { Replayer } from "../replay/Replayer.ts"
import type { Experiment } from "./Experiment.ts"
import { chooseModel } from "./models.ts"
import { plan } from "./plan.ts"
import { type EvalResult, saveEvalResult } from "./results.ts"
import { Run, summarize } from "./summarize.ts"
import type { Variant } from "./variants.ts"

export interface EvalOptions {
  readonly concurrency: number
  /** Dollars that this call may spend. */
  readonly maxCost: number
  /** Forget the runs of earlier calls. */
  readonly fresh: boolean
  /** Says whether to go on. Nothing has been spent or forgotten by then. */
  readonly onStart: (
    plan: Record<"tasks" | "variants" | "runs" | "done", number>,
    estimate: Estimate,
  ) => Effect.Effect<boolean>
  readonly onRun: (run: {
    variant: string
    task: string
    outcome: string
    done: number
    runs: number
  }) => Effect.Effect<void>
}

/** Why some runs have no score. */
interface Shortfall {
  readonly cause: "limit" | "error"
  readonly reason: string
}

/** A variant that fails this often in a row, as when its provider is down, is left for next time. */
const MAX_FAILURES_IN_A_ROW = 5

/** Hidden tests may overrule how the task itself ended. */
const outcomeOf = (result: ReplayResult): string => {
  if (result._tag === "Unscored") return "no score"
  return result.passed ? "passed" : result.status === "passed" ? "failed" : result.status
}

const runsOf = (name: string) => journal(`evals/runs/${shortHash(name)}.jsonl`, Run)

/** Every run of an experiment, those that are `known` from earlier calls, and what the `waiting` ones are likely to take. */
export const prepareRuns = Effect.fnUntraced(function* (
  experiment: Experiment,
  { fresh, concurrency }: Pick<EvalOptions, "fresh" | "concurrency">,
) {
  const { variants, tasks, cells } = yield* plan(experiment, fresh)
  const known = new Map((fresh ? [] : yield* runsOf(experiment.name).read).map((run) => [run.key, run]))
  // Task by task and one repeat at a time, so that what is done at any moment is paired.
  const all = Array.range(0, experiment.repeats - 1).flatMap((repeat) =>
    cells.map((cell) => ({ ...cell, key: cell.keys[repeat] ?? "" })),
  )
  const waiting = all.filter(({ key }) => !known.has(key))
  // A variant is priced as if each of its runs made every attempt and took every round.
  const batches = variants.flatMap((variant) => {
    const runs = waiting.filter((run) => run.variant === variant).length
    const { attempts = 1, max_iterations = 1 } = variant.job.settings
    return [
      { model: variant.agent, replays: runs * attempts },
      { model: variant.stronger ?? variant.agent, replays: runs * (max_iterations - 1) },
    ]
  })
  const estimate: Estimate = { ...(yield* estimateReplays(batches, concurrency)), replays: waiting.length }
  return { variants, tasks, cells, known, all, waiting, estimate }
})

/**
 * Runs what earlier calls have not, and stores the result. Each run is written down as it ends, so a kill loses little.
 * Gives nothing if `onStart` says no.
 */
export const evaluate = Effect.fn("evaluate")(
  function* (experiment: Experiment, options: EvalOptions) {
    const { name, repeats } = experiment
    const replayer = yield* Replayer
    const meter = yield* Meter
    if (!(yield* (yield* Storage).tryLock(`eval-${shortHash(name)}`)))
      return yield* new SetupError({ message: `Another \`loop eval\` is running "${name}".` })
    yield* replayer.prepare
    const { variants, tasks, cells, known, all, waiting, estimate } = yield* prepareRuns(experiment, options)
    let done = all.length - waiting.length
    const counts = { tasks: tasks.length, variants: variants.length, runs: all.length, done }
    if (!(yield* options.onStart(counts, estimate))) return undefined
    const log = runsOf(name)
    if (options.fresh) yield* log.remove

    let lastFailure = ""
    const failures = new Map<Variant, number>()
    const isSpent = Effect.map(Effect.either(meter.check("judge")), Either.isLeft)
    const runOne = Effect.fnUntraced(function* ({ key, job, task, variant }: (typeof all)[number]) {
      if ((failures.get(variant) ?? 0) >= MAX_FAILURES_IN_A_ROW || (yield* isSpent)) return
      const result = yield* replayer.replay(job, task.source)
      if (result._tag === "Scored") {
        const { passed, status, score, cost, usage, seconds } = result
        const run = { key, passed, accepted: status === "passed", score, cost, tokens: totalTokens(usage), seconds }
        yield* Effect.uninterruptible(log.append(run))
        known.set(key, run)
        const { attempts = 1, max_iterations = 1 } = job.settings
        if (attempts === 1 && max_iterations === 1) yield* noteReplay(variant.model, result)
      } else lastFailure = result.reason
      failures.set(variant, result._tag === "Scored" ? 0 : (failures.get(variant) ?? 0) + 1)
      const outcome = outcomeOf(result)
      yield* options.onRun({ variant: variant.name, task: task.name, outcome, done: ++done, runs: all.length })
    })
    yield* Effect.forEach(waiting, runOne, { concurrency: options.concurrency, discard: true })

    const byVariant = variants.map((variant) => ({
      ...variant,
      byTask: cells
        .filter((cell) => cell.variant === variant)
        .map(({ keys }) => keys.flatMap((key) => known.get(key) ?? [])),
    }))
    const result: EvalResult = {
      id: sha256(JSON.stringify([name, ...all.map(({ key }) => key)])).slice(0, 16),
      name,
      time: yield* timestamp,
      repeats,
      missing: all.filter(({ key }) => !known.has(key)).length,
      ...summarize(tasks, byVariant),
      ...(experiment.comparesModels && chooseModel(tasks, byVariant, variants[0]?.judge ?? null, yield* Settings)),
    }
    if (result.missing < all.length) yield* saveEvalResult(result)
    const shortfall: Shortfall = (yield* isSpent)
      ? { cause: "limit", reason: `Stopped at $${options.maxCost} (--max-total-cost).` }
      : { cause: "error", reason: lastFailure }
    return { result, spent: meter.totals(), shortfall: result.missing > 0 ? shortfall : undefined }
  },
  Effect.scoped,
  (evaluation, _, { maxCost }) => Meter.within({ maxCost })(evaluation),
)
