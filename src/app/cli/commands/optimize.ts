import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../../../domain/Settings.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { plural } from "../../../domain/text.ts"
import { optimizerOn, projectLayer, warnOfConfig } from "../../../layers.ts"
import { formatCycle, formatWork } from "../../../learning/optimizer/format.ts"
import { Optimizer } from "../../../learning/optimizer/Optimizer.ts"
import type { CycleReport, Work } from "../../../learning/optimizer/Report.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import type { optimizeFlags, Parsed } from "../flags.ts"
import { print, printJson, report } from "../output.ts"

const PROGRESS_EVERY_MS = 2000

/** A line of progress now and then: a cycle may make hundreds of calls, in seconds or in hours. */
const showProgress = (budget: number) => {
  let last = 0
  return (work: Work) =>
    Effect.suspend(() => {
      if (Date.now() - last < PROGRESS_EVERY_MS) return Effect.void
      last = Date.now()
      return report(formatWork(work, budget), "dim")
    })
}

export const run = ({ directory, overrides, ...flags }: Parsed<typeof optimizeFlags>) =>
  Effect.gen(function* () {
    yield* warnOfConfig
    const { max_replays, max_cost_per_day, min_episodes, interval } = (yield* Settings).optimizer
    const optimizer = yield* Optimizer
    const onReport = (cycle: CycleReport) => (flags.json ? printJson(cycle) : print(formatCycle(cycle)))
    const allowance = `${plural(max_replays, "replay")} and $${max_cost_per_day} a day`
    const progress = {
      onStart: (tasks: number) => report(`Learning from ${plural(tasks, "task")}, within ${allowance}.`),
      onProgress: showProgress(max_replays),
    }

    if (flags.once) {
      const cycle = yield* optimizer
        .cycle({ mode: "once", ...progress })
        .pipe(Effect.onInterrupt(() => report("What was paid for is kept: the same command goes on from here.")))
      yield* onReport(cycle)
      return cycle.outcome === "paused" ? exitCodes.limit : 0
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
