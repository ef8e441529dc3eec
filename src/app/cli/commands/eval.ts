import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Source } from "../../../config/sources.ts"
import { notice } from "../../../domain/Event.ts"
import { join, resolve } from "../../../domain/path.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { plural } from "../../../domain/text.ts"
import { formatSpend } from "../../../domain/Usage.ts"
import { diskFileSystem } from "../../../host/fileSystem.ts"
import { exists } from "../../../host/files.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { projectLayer, replayerLayer, stateLayer, warnOfConfig } from "../../../layers.ts"
import {
  EXPERIMENT_FILE,
  type Experiment,
  lessonsExperiment,
  readExperiment,
} from "../../../learning/eval/Experiment.ts"
import { evaluate, prepareRuns } from "../../../learning/eval/evaluate.ts"
import { formatEval } from "../../../learning/eval/format.ts"
import { withModels } from "../../../learning/eval/models.ts"
import { formatEstimate } from "../../../learning/replay/estimate.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import { lessonsInUse } from "../../../storage/lessons.ts"
import { pruneIfDue } from "../../../storage/upkeep.ts"
import { confirmEstimate } from "../confirmEstimate.ts"
import type { evalFlags, Parsed } from "../flags.ts"
import { print, printJson, report, table } from "../output.ts"

type Flags = Parsed<typeof evalFlags>

const evalLayer = Layer.mergeAll(ModelSource.layer, Snapshots.layer, Scratch.layer)

const chooseExperiment = Effect.fnUntraced(function* ({ file, directory, models }: Flags) {
  if (file) return yield* readExperiment((yield* exists(file)) ? file : resolve(directory, file))
  const { lessons } = yield* Effect.provide(lessonsInUse, stateLayer(directory))
  if (lessons.length > 0) return lessonsExperiment
  if (yield* exists(join(directory, EXPERIMENT_FILE))) return yield* readExperiment(directory)
  if (models === undefined)
    yield* notice("No lessons are in use yet, so there is nothing to compare. This measures the agent as it is.")
  return lessonsExperiment
})

/** With `--models` and no `-m`, `--base-url` is for the first model's provider. */
const withFirstModel = ({ origin, values }: Source, { comparesModels, variants }: Experiment): Source => ({
  origin,
  values: comparesModels && values.base_url ? { model: variants[0]?.model, ...values } : values,
})

const showEstimate = Effect.fnUntraced(function* (experiment: Experiment, flags: Flags) {
  const { estimate } = yield* prepareRuns(experiment, flags)
  yield* flags.json ? printJson(estimate) : print(formatEstimate(estimate))
  return 0
})

const runAndShow = Effect.fnUntraced(function* (experiment: Experiment, flags: Flags) {
  const evaluated = yield* evaluate(experiment, {
    concurrency: flags.concurrency,
    maxCost: flags.maxTotalCost,
    fresh: flags.fresh,
    onStart: Effect.fnUntraced(function* ({ tasks, variants, runs, done }, estimate) {
      const earlier = done > 0 ? `, ${done} of them done before` : ""
      yield* report(`${plural(variants, "variant")} on ${plural(tasks, "task")}: ${plural(runs, "run")}${earlier}.`)
      return flags.yes || (yield* confirmEstimate(estimate))
    }),
    onRun: ({ variant, task, outcome, done, runs }) => report(`${done}/${runs} ${outcome}: ${variant}, ${task}`, "dim"),
  })
  if (!evaluated) return yield* Effect.as(report("Nothing was run."), 0)
  yield* pruneIfDue(0)

  const { result, spent, shortfall } = evaluated
  yield* flags.json ? printJson(result) : print(formatEval(result, table))
  yield* report(formatSpend(spent.usage, spent.cost), "dim")
  if (!shortfall) return 0
  yield* report(
    `No score for ${plural(result.missing, "run")}. ${shortfall.reason}\nRun the same command to go on.`,
    "red",
  )
  return exitCodes[shortfall.cause]
})

export const run = Effect.fnUntraced(function* (flags: Flags) {
  const chosen = yield* Effect.provide(chooseExperiment(flags), diskFileSystem)
  const repeated = { ...chosen, repeats: flags.repeats ?? chosen.repeats }
  const experiment = flags.models === undefined ? repeated : yield* withModels(repeated, flags.models)
  // The file's settings stand between the config and the flags.
  const sources = [
    { origin: experiment.name, values: experiment.settings },
    ...flags.overrides.map((source) => withFirstModel(source, experiment)),
  ]
  return yield* Effect.gen(function* () {
    yield* warnOfConfig
    if (flags.estimate) return yield* showEstimate(experiment, flags)
    return yield* Effect.provide(runAndShow(experiment, flags), replayerLayer(flags.queue))
  }).pipe(Effect.provide(Layer.provideMerge(evalLayer, projectLayer(flags.directory, sources))))
})
