import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { notice } from "../../../domain/Event.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { plural } from "../../../domain/text.ts"
import { formatSpend } from "../../../domain/Usage.ts"
import { diskFileSystem } from "../../../host/fileSystem.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { LoadedConfig, projectLayer, replayerLayer, stateLayer } from "../../../layers.ts"
import { EXPERIMENT_FILE, lessonsExperiment, readExperiment } from "../../../learning/eval/Experiment.ts"
import { evaluate } from "../../../learning/eval/evaluate.ts"
import { formatEval } from "../../../learning/eval/format.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import { lessonsInUse } from "../../../storage/lessons.ts"
import { pruneIfDue } from "../../../storage/upkeep.ts"
import type { evalFlags, Parsed } from "../flags.ts"
import { print, printJson, report, table } from "../output.ts"

const evalLayer = (queue: string | undefined) =>
  Layer.mergeAll(replayerLayer(queue), Snapshots.layer, Scratch.layer).pipe(Layer.provideMerge(ModelSource.layer))

const chooseExperiment = Effect.fnUntraced(function* (file: string | undefined, directory: string) {
  if (file) return yield* readExperiment(existsSync(file) ? file : resolve(directory, file))
  const { lessons } = yield* Effect.provide(lessonsInUse, stateLayer(directory))
  if (lessons.length > 0) return lessonsExperiment
  if (existsSync(join(directory, EXPERIMENT_FILE))) return yield* readExperiment(directory)
  yield* notice("No lessons are in use yet, so there is nothing to compare. This measures the agent as it is.")
  return lessonsExperiment
})

export const run = Effect.fnUntraced(function* ({ directory, overrides, ...flags }: Parsed<typeof evalFlags>) {
  const chosen = yield* Effect.provide(chooseExperiment(flags.file, directory), diskFileSystem)
  const experiment = { ...chosen, repeats: flags.repeats ?? chosen.repeats }
  const evaluation = evaluate(experiment, {
    concurrency: flags.concurrency,
    maxCost: flags.maxTotalCost,
    fresh: flags.fresh,
    onStart: ({ tasks, variants, runs, done }) =>
      report(
        `${plural(variants, "variant")} on ${plural(tasks, "task")}: ${plural(runs, "run")}${done > 0 ? `, ${done} of them done before` : ""}.`,
      ),
    onRun: ({ variant, task, outcome, done, runs }) => report(`${done}/${runs} ${outcome}: ${variant}, ${task}`, "dim"),
  })
  // The file's settings stand between the config and the flags.
  const sources = [{ origin: experiment.name, values: experiment.settings }, ...overrides]
  const { result, spent, shortfall } = yield* LoadedConfig.pipe(
    Effect.flatMap(({ warning }) => (warning ? notice(warning) : Effect.void)),
    Effect.zipRight(evaluation),
    Effect.zipLeft(pruneIfDue(0)),
    Effect.provide(Layer.provideMerge(evalLayer(flags.queue), projectLayer(directory, sources))),
  )

  yield* flags.json ? printJson(result) : print(formatEval(result, table))
  yield* report(formatSpend(spent.usage, spent.cost), "dim")
  if (!shortfall) return 0
  yield* report(
    `No score for ${plural(result.missing, "run")}. ${shortfall.reason}\nRun the same command to go on.`,
    "red",
  )
  return exitCodes[shortfall.cause]
})
