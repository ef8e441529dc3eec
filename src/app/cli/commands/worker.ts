import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { loadConfig } from "../../../config/load.ts"
import type { Source } from "../../../config/sources.ts"
import { Environment } from "../../../domain/Environment.ts"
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
import type { Parsed, workerFlags } from "../flags.ts"
import { print, printJson, report } from "../output.ts"

const workerLayer = (overrides: ReadonlyArray<Source>) => {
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

export const run = Effect.fnUntraced(function* ({ queue, json, overrides }: Parsed<typeof workerFlags>) {
  // What jobs run must not see the queue's password.
  const { [PASSWORD_VARIABLE]: password, ...env } = yield* Environment
  return yield* Effect.gen(function* () {
    const { concurrency } = (yield* Settings).worker
    return yield* runWorker({
      server: { url: queue, password },
      concurrency,
      agent: agentLayer,
      onReady: (address) => report(`Ready for ${plural(concurrency, "job")} at a time from ${address}. Ctrl-C stops.`),
      onResult: (task, result) => {
        const { _tag, ...details } = result
        return json ? printJson({ task, ...details }) : print(describe(task, result))
      },
    })
  }).pipe(Effect.provide(workerLayer(overrides)), Effect.provideService(Environment, env))
})
