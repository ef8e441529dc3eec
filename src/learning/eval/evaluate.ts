import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SetupError } from "../../domain/errors.ts"
import { timestamp } from "../../domain/id.ts"
import { sha256, shortHash } from "../../host/hash.ts"
import { Meter } from "../../model/Meter.ts"
import { journal } from "../../storage/records.ts"
import { Storage } from "../../storage/Storage.ts"
import { Replayer } from "../replay/Replayer.ts"
import type { Experiment } from "./Experiment.ts"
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
  readonly onStart: (plan: Record<"tasks" | "variants" | "runs" | "done", number>) => Effect.Effect<void>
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

const runsOf = (name: string) => journal(`evals/runs/${shortHash(name)}.jsonl`, Run)

/** Runs what earlier calls have not, and stores the result. Each run is written down as it ends, so a kill loses little. */
export const evaluate = Effect.fn("evaluate")(
  function* (experiment: Experiment, options: EvalOptions) {
    const { name, repeats } = experiment
    const replayer = yield* Replayer
    const meter = yield* Meter
    if (!(yield* (yield* Storage).tryLock(`eval-${shortHash(name)}`)))
      return yield* new SetupError({ message: `Another \`loop eval\` is running "${name}".` })
    yield* replayer.prepare
    const { variants, tasks, cells } = yield* plan(experiment, options.fresh)

    const log = runsOf(name)
    if (options.fresh) yield* log.remove
    const known = new Map((yield* log.read).map((run) => [run.key, run]))
    // Task by task and one repeat at a time, so that what is done at any moment is paired.
    const all = Array.range(0, repeats - 1).flatMap((repeat) =>
      cells.map((cell) => ({ ...cell, key: cell.keys[repeat] ?? "" })),
    )
    const waiting = all.filter(({ key }) => !known.has(key))
    let done = all.length - waiting.length
    yield* options.onStart({ tasks: tasks.length, variants: variants.length, runs: all.length, done })

    let lastFailure = ""
    const failures = new Map<Variant, number>()
    const isSpent = Effect.map(Effect.either(meter.check("judge")), Either.isLeft)
    const runOne = Effect.fnUntraced(function* ({ key, job, task, variant }: (typeof all)[number]) {
      if ((failures.get(variant) ?? 0) >= MAX_FAILURES_IN_A_ROW || (yield* isSpent)) return
      const result = yield* replayer.replay(job, task.source)
      if (result._tag === "Scored") {
        const { passed, score, cost, seconds } = result
        const run = { key, passed, score, cost, seconds }
        yield* Effect.uninterruptible(log.append(run))
        known.set(key, run)
      } else lastFailure = result.reason
      failures.set(variant, result._tag === "Scored" ? 0 : (failures.get(variant) ?? 0) + 1)
      const outcome = result._tag === "Scored" ? result.status : "no score"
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
      ...summarize(
        tasks.map((task) => task.name),
        byVariant,
      ),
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
