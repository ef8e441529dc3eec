import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../../../domain/Settings.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { plural } from "../../../domain/text.ts"
import { optimizerOn, projectLayer, warnOfConfig } from "../../../layers.ts"
import { formatCycle, formatWork } from "../../../learning/optimizer/format.ts"
import { Optimizer } from "../../../learning/optimizer/Optimizer.ts"
import type { CycleReport, Work } from "../../../learning/optimizer/Report.ts"
import { formatEstimate } from "../../../learning/replay/estimate.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import { confirmEstimate } from "../confirmEstimate.ts"
import type { optimizeFlags, Parsed } from "../flags.ts"
import { print, printJson, report } from "../output.ts"
import { isUserThere } from "../terminalUser.ts"

const PROGRESS_EVERY_MS = 2000

/** A line of progress now and then: a cycle may make hundreds of calls, in seconds or in hours. */
const showProgress = (dailyCap: number) => {
  let last = 0
  let budget = 0
  const onStart = (tasks: number, replays: number) => {
    budget = replays
    return report(`Learning from ${plural(tasks, "task")}, within ${plural(replays, "replay")} and $${dailyCap} a day.`)
  }
  const onProgress = (work: Work) =>
    Effect.suspend(() => {
      if (budget === 0 || Date.now() - last < PROGRESS_EVERY_MS) return Effect.void
      last = Date.now()
      return report(formatWork(work, budget), "dim")
    })
  return { onStart, onProgress }
}

const exitCodeOf: Partial<Record<CycleReport["outcome"], number>> = {
  paused: exitCodes.limit,
  "reflection-failed": exitCodes.error,
}

export const run = ({ directory, overrides, ...flags }: Parsed<typeof optimizeFlags>) =>
  Effect.gen(function* () {
    yield* warnOfConfig
    const { max_cost_per_day, min_episodes, interval } = (yield* Settings).optimizer
    const optimizer = yield* Optimizer
    const onReport = (cycle: CycleReport) => (flags.json ? printJson(cycle) : print(formatCycle(cycle)))
    const progress = showProgress(max_cost_per_day)

    if (flags.estimate) {
      const estimate = yield* optimizer.estimate("once")
      yield* flags.json
        ? printJson(estimate)
        : print([formatEstimate(estimate), estimate.reason ?? ""].join(" ").trim())
      return 0
    }
    if (isUserThere() && !flags.yes) {
      const estimate = yield* optimizer.estimate(flags.once ? "once" : "lifelong")
      if (estimate.reason && estimate.replays > 0) yield* report(estimate.reason)
      if (!(yield* confirmEstimate(estimate))) return yield* Effect.as(report("Nothing was spent."), 0)
    }

    if (flags.once) {
      const cycle = yield* optimizer
        .cycle({ mode: "once", ...progress })
        .pipe(Effect.onInterrupt(() => report("What was paid for is kept: the same command goes on from here.")))
      yield* onReport(cycle)
      return exitCodeOf[cycle.outcome] ?? 0
    }
    // With no model to use, there is nothing to wait for.
    yield* (yield* ModelSource).modelFor("agent")
    yield* report(`Looking for ${plural(min_episodes, "new task")} every ${interval} s. Ctrl-C stops.`)
    return yield* optimizer.watch({ ...progress, onReport })
  }).pipe(
    Effect.provide(
      optimizerOn(flags.queue).pipe(
        Layer.provideMerge(ModelSource.layer),
        Layer.provideMerge(projectLayer(directory, overrides)),
      ),
    ),
  )
