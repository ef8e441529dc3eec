import { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as RcRef from "effect/RcRef"
import * as Schema from "effect/Schema"
import manifest from "../../../package.json" with { type: "json" }
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { Settings } from "../../domain/Settings.ts"
import { plural } from "../../domain/text.ts"
import { findDependencies } from "../../host/dependencies.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { ModelSource } from "../../model/ModelSource.ts"
import { keptSnapshots } from "../replay/copy.ts"
import type { ReplayJob } from "../replay/Replay.ts"
import { Replayer, replaySettings } from "../replay/Replayer.ts"
import { openBatch } from "./batch.ts"
import { notRun, Terms } from "./protocol.ts"
import { connect, PASSWORD_VARIABLE } from "./redis.ts"

/** Models go by their full names, so that a worker's own default never stands in for one. */
const termsFor = ({ settings: own = {} }: ReplayJob) =>
  Effect.gen(function* () {
    const { modelFor } = yield* ModelSource
    const settings = yield* Settings
    const model = (yield* modelFor("agent")).id
    const judge_model = settings.judge ? (yield* modelFor("judge")).id : model
    // Decoding drops every key that is not among the terms.
    return Schema.decodeSync(Terms)({ ...settings, model, judge_model })
  }).pipe(
    Effect.provide(own.model || own.judge_model ? Layer.fresh(ModelSource.layer) : Layer.empty),
    Effect.updateService(Settings, (settings) => replaySettings(settings, own)),
  )

const make = Effect.fnUntraced(function* (url: string) {
  const server = { url, password: (yield* Environment)[PASSWORD_VARIABLE] }
  // A wrong URL shows at once, even where there is nothing to replay yet.
  yield* Effect.scoped(connect(server))
  const project = Context.pick(
    Workspace,
    Settings,
    ModelSource,
    Snapshots,
    FileSystem,
  )(yield* Effect.context<Workspace | Settings | ModelSource | Snapshots | FileSystem>())
  const open = Effect.gen(function* () {
    const scratch = yield* Layer.build(Layer.fresh(Scratch.layer))
    return { ...(yield* Effect.provide(openBatch(server), scratch)), installed: yield* findDependencies }
  })
  const current = yield* RcRef.make({ acquire: open, idleTimeToLive: "10 minutes" })

  const prepare = Effect.gen(function* () {
    yield* RcRef.invalidate(current)
    const { workers, slots, address } = yield* RcRef.get(current)
    yield* notice(`${plural(workers, "worker")} at ${address}, with room for ${plural(slots, "run")} at a time.`)
  })

  const replay = Effect.fn("queueReplayer.replay")(
    function* (job: ReplayJob, source?: WorkspaceValue["origin"]) {
      const trees = job.hiddenTests ? [job.snapshot, job.hiddenTests] : [job.snapshot]
      const kept = yield* keptSnapshots(trees)
      if (!trees.every((tree) => kept.has(tree))) return notRun("Its snapshot is no longer stored.")

      const { sendTree, submit, broken, installed } = yield* RcRef.get(current)
      return yield* Effect.gen(function* () {
        const start = yield* sendTree(job.snapshot)
        const tests = job.hiddenTests ? yield* sendTree(job.hiddenTests) : undefined
        return yield* submit({
          version: manifest.version,
          job: { ...job, snapshot: start.tree, hiddenTests: tests?.tree },
          terms: yield* termsFor(job),
          bundles: [...new Set([...start.bundles, ...(tests?.bundles ?? [])])],
          dependencies: source?.dependencies ?? installed,
        })
      }).pipe(Effect.raceFirst(broken))
    },
    Effect.scoped,
    Effect.provide(project),
  )

  return Replayer.of({ prepare: Effect.scoped(prepare), replay })
})

/** Replays on the workers of a Redis queue. This machine needs no sandbox for it. */
export const queueReplayer = (url: string) =>
  Layer.scoped(Replayer, make(url)).pipe(Layer.provide(Layer.fresh(Snapshots.layer)))
