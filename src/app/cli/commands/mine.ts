import { dirname, resolve } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { notice } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { Settings } from "../../../domain/Settings.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { plural } from "../../../domain/text.ts"
import { Sandbox } from "../../../host/sandbox/Sandbox.ts"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { LoadedConfig, projectLayer } from "../../../layers.ts"
import { formatExamined, formatMining } from "../../../learning/mine/format.ts"
import { mine } from "../../../learning/mine/mine.ts"
import { minTasks } from "../../../learning/optimizer/strategy/gate.ts"
import { replaySettings } from "../../../learning/replay/Replayer.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import { Models } from "../../../model/Models.ts"
import { pruneIfDue } from "../../../storage/upkeep.ts"
import { defineCommand } from "../Command.ts"
import { commonFlags, modelFlags } from "../flags.ts"
import { countFlag } from "../numberFlag.ts"
import { print, printJson, report } from "../output.ts"

/** Commits are tested as a replay would test them: in the sandbox, with no network. */
const miningLayer = Layer.mergeAll(Sandbox.layer, Snapshots.layer, Layer.provide(Models.layer, ModelSource.layer)).pipe(
  Layer.provideMerge(
    Layer.effect(
      Settings,
      Effect.map(Settings, (settings) => replaySettings(settings)),
    ),
  ),
)

const writeOut = Effect.fnUntraced(
  function* (path: string, tasks: unknown) {
    const fs = yield* FileSystem
    yield* fs.makeDirectory(dirname(path), { recursive: true })
    yield* fs.writeFileString(path, `${JSON.stringify(tasks, null, 2)}\n`)
  },
  Effect.mapError(({ message }) => new SetupError({ message: `The tasks are stored, but --out failed: ${message}` })),
)

export const command = defineCommand({
  summary: "Turn git history into tasks: commits whose tests fail before them and pass after them.",
  flags: {
    limit: { value: "N", help: "The most tasks to keep. Default: 50." },
    commits: { value: "N", help: "The most commits to examine, newest first. Default: 500." },
    test: { value: "CMD", setting: "test_command", help: "Runs the tests. Default: from the project's files." },
    out: { value: "FILE", help: "Also write the tasks to a file, for `loop eval`." },
    concurrency: { value: "N", help: "Commits tested at a time. Default: 2." },
    "no-llm": { help: "Use each commit's message as its task, and call no model." },
    ...commonFlags,
    ...modelFlags,
  },
  run: ({ flags, directory, overrides }) =>
    Effect.gen(function* () {
      const { warning } = yield* LoadedConfig
      if (warning) yield* notice(warning)
      const run = mine({
        limit: (yield* countFlag("limit", flags.limit)) ?? 50,
        commits: (yield* countFlag("commits", flags.commits)) ?? 500,
        concurrency: (yield* countFlag("concurrency", flags.concurrency)) ?? 2,
        useModel: !flags["no-llm"],
        onStart: (commits, test) => report(`Examining up to ${plural(commits, "commit")} with: ${test}`),
        onCommit: (examined) => {
          const line = formatExamined(examined)
          return line ? report(line, examined.task ? undefined : "dim") : Effect.void
        },
      })
      const [time, mining] = yield* Effect.timed(run)
      const tasks = mining.examined
        .flatMap(({ task }) => task ?? [])
        .map(({ commit, task, test, directory, heldOut }) => ({ commit, task, test, subdirectory: directory, heldOut }))

      yield* (flags.json ? report : print)(formatMining(mining, Duration.toSeconds(time), minTasks))
      if (flags.out && tasks.length > 0) yield* writeOut(resolve(directory, flags.out), tasks)
      if (flags.json) yield* printJson(tasks)
      yield* pruneIfDue(0)
      return tasks.length > 0 ? 0 : exitCodes.failed
    }).pipe(Effect.provide(Layer.provideMerge(miningLayer, projectLayer(directory, overrides)))),
})
