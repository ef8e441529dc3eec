import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { notice } from "../../domain/Event.ts"
import { messageOf, type SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Workspace } from "../../host/Workspace.ts"
import { type ModelFailure, Models } from "../../model/Models.ts"
import { Storage } from "../../storage/Storage.ts"
import { Replayer } from "../replay/Replayer.ts"
import { type CycleOptions, cycle } from "./cycle.ts"
import { formatAllowance, formatCycle } from "./format.ts"
import { type Mode, readOptimizerState, updateOptimizerState } from "./OptimizerState.ts"
import { type CycleEstimate, estimateCycle } from "./plan.ts"
import type { CycleReport } from "./Report.ts"

export interface WatchOptions extends Omit<CycleOptions, "mode"> {
  /** Gets each cycle that did something. By default it becomes a notice. */
  readonly onReport?: (report: CycleReport) => Effect.Effect<void>
}

export interface OptimizerService {
  /** Runs one cycle now. `{ mode: "once" }` takes whatever tasks there are. */
  readonly cycle: (options: CycleOptions) => Effect.Effect<CycleReport, ModelFailure>
  /** What that cycle is likely to take. It spends nothing. */
  readonly estimate: (mode: Mode) => Effect.Effect<CycleEstimate, SetupError>
  /** Runs a cycle whenever enough new tasks have come in. It outlives its own errors, and ends by interruption. */
  readonly watch: (options?: WatchOptions) => Effect.Effect<never>
  /** `watch`, unless `optimizer.enabled` is off. Fork it; it speaks only through `notice` events. */
  readonly background: Effect.Effect<void>
}

/** After trouble the wait doubles, up to this many times the usual one. */
const MAX_BACKOFF = 32

const announceOnce = Effect.gen(function* () {
  if ((yield* readOptimizerState).announced) return
  yield* notice(formatAllowance((yield* Settings).optimizer))
  yield* updateOptimizerState(() => ({ announced: true }))
})

const make = Effect.gen(function* () {
  const { enabled, interval } = (yield* Settings).optimizer
  const all = yield* Effect.context<Settings | Workspace | Storage | Secrets | Models | Replayer>()
  const services = Context.pick(Settings, Workspace, Storage, Secrets, Models, Replayer)(all)
  const runOne = (options: CycleOptions) => Effect.provide(cycle(options), services)

  /** Gives what went wrong, if anything did. */
  const look = ({ onReport = (report) => notice(formatCycle(report)), ...progress }: WatchOptions) =>
    Effect.gen(function* () {
      const report = yield* runOne({ mode: "lifelong", ...progress })
      if (report.outcome === "paused" || report.outcome === "reflection-failed") return report.reason
      if (report.outcome !== "busy" && report.outcome !== "too-few-tasks") yield* onReport(report)
      return null
    }).pipe(
      Effect.catchAllCause((cause) =>
        Effect.succeed(`Learning has stopped for now, and will try again. ${messageOf(Cause.squash(cause))}`),
      ),
    )

  const watch = Effect.fnUntraced(function* (options: WatchOptions = {}) {
    let said: string | null = null
    let backoff = 1
    while (true) {
      const trouble = yield* look(options)
      if (trouble !== null && trouble !== said) yield* notice(trouble)
      said = trouble
      backoff = trouble === null ? 1 : Math.min(MAX_BACKOFF, 2 * backoff)
      yield* Effect.sleep(interval * backoff * 1000)
    }
  })

  const onStart = () => Effect.ignore(Effect.provide(announceOnce, services))
  const estimate = (mode: Mode) => Effect.provide(estimateCycle(mode), services)
  return Optimizer.of({ cycle: runOne, estimate, watch, background: enabled ? watch({ onStart }) : Effect.void })
})

/** The third loop: drafts lessons from recorded tasks, and promotes a draft only when replays prove it better. */
export class Optimizer extends Context.Tag("loop/Optimizer")<Optimizer, OptimizerService>() {
  static readonly layer = Layer.effect(Optimizer, make)
}
