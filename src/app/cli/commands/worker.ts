import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { loadConfig } from "../../../config/load.ts"
import { Environment } from "../../../domain/Environment.ts"
import { SetupError } from "../../../domain/errors.ts"
import { Settings } from "../../../domain/Settings.ts"
import { oneLine, plural } from "../../../domain/text.ts"
import { formatCost } from "../../../domain/Usage.ts"
import { Secrets } from "../../../host/Secrets.ts"
import { Sandbox } from "../../../host/sandbox/Sandbox.ts"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { agentLayer } from "../../../layers.ts"
import { workerPlace } from "../../../learning/queue/place.ts"
import { PASSWORD_VARIABLE } from "../../../learning/queue/redis.ts"
import { runWorker } from "../../../learning/queue/worker.ts"
import type { ReplayResult } from "../../../learning/replay/Replay.ts"
import { diskStorage } from "../../../storage/disk.ts"
import { defineCommand, type Invocation } from "../Command.ts"
import { commonFlags, modelFlags } from "../flags.ts"
import { print, printJson, report } from "../output.ts"

const workerLayer = (overrides: Invocation["overrides"]) => {
  const settings = Effect.map(loadConfig(overrides), ({ settings }) => ({
    ...settings,
    sandbox: { ...settings.sandbox, enabled: true },
  }))
  return Layer.merge(Snapshots.layer, Sandbox.layer).pipe(
    Layer.provideMerge(Layer.effect(Settings, settings)),
    Layer.provideMerge(Layer.merge(diskStorage, Secrets.layer)),
    Layer.provideMerge(Layer.effect(Workspace, workerPlace)),
    Layer.provideMerge(NodeFileSystem.layer),
  )
}

const describe = (task: string, result: ReplayResult) =>
  result._tag === "Scored"
    ? `${result.status} in ${result.seconds.toFixed(1)} s, cost ${formatCost(result.cost)}: ${oneLine(task, 70)}`
    : `no score: ${oneLine(task, 70)}\n  ${result.reason}`

export const command = defineCommand({
  summary: "Run replays and eval tasks for `optimize --queue` and `eval --queue`, on any machine.",
  flags: {
    queue: { value: "URL", help: "The Redis server, such as redis://host:6379." },
    concurrency: { value: "N", setting: "worker.concurrency", help: "Jobs at a time. Default: 1." },
    setup: { value: "CMD", setting: "worker.setup", help: 'Installs a project\'s dependencies, such as "npm ci".' },
    model: {
      ...modelFlags.model,
      help: "Jobs name their models. This tells whose --base-url it is, or allows a local one.",
    },
    provider: { ...modelFlags.provider, help: "The provider that --base-url serves." },
    "base-url": modelFlags["base-url"],
    json: commonFlags.json,
    debug: commonFlags.debug,
  },
  run: Effect.fnUntraced(function* ({ flags: { queue, json }, overrides }) {
    if (!queue) return yield* new SetupError({ message: "Name the queue: loop worker --queue redis://host:6379" })
    // What jobs run must not see the queue's password.
    const { [PASSWORD_VARIABLE]: password, ...env } = yield* Environment
    return yield* Effect.gen(function* () {
      const { concurrency } = (yield* Settings).worker
      return yield* runWorker({
        server: { url: queue, password },
        concurrency,
        agent: agentLayer,
        onReady: (address) =>
          report(`Ready for ${plural(concurrency, "job")} at a time from ${address}. Ctrl-C stops.`),
        onResult: (task, result) => {
          const { _tag, ...details } = result
          return json ? printJson({ task, ...details }) : print(describe(task, result))
        },
      })
    }).pipe(Effect.provide(workerLayer(overrides)), Effect.provideService(Environment, env))
  }),
})
