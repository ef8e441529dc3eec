import { FileSystem } from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Instructions } from "../../agent/context/Instructions.ts"
import { Approver } from "../../agent/tools/Approver.ts"
import { Environment } from "../../domain/Environment.ts"
import { messageOf, SetupError } from "../../domain/errors.ts"
import { Settings, type SettingsValue } from "../../domain/Settings.ts"
import { paragraphs } from "../../domain/text.ts"
import type { Scratch } from "../../host/Scratch.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { filledCopy } from "../../host/snapshots/filledCopy.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { splitModelId } from "../../model/catalog.ts"
import { Meter } from "../../model/Meter.ts"
import { ModelSource } from "../../model/ModelSource.ts"
import { withBaseUrlPinned } from "../../model/select.ts"
import { memoryStorage } from "../../storage/memory.ts"
import { Storage } from "../../storage/Storage.ts"
import { bestRound } from "../../task/assess.ts"
import type { Tester } from "../../task/RunningTask.ts"
import { runTask, type TaskOutcome, type TaskServices } from "../../task/runTask.ts"
import { runBlind } from "./blind.ts"
import { noteScratch, sweepCopies } from "./copy.ts"
import { feedbackOf } from "./feedback.ts"
import { copyForJob } from "./hiddenTests.ts"
import { namesModel, type ReplayJob, type ReplayResult, type ReplaySettings, Scored, Unscored } from "./Replay.ts"
import { readablePatch } from "./readablePatch.ts"
import { scoreWork } from "./scoreWork.ts"

export interface ReplayerService {
  /** Fails, saying why, where nothing can be replayed. Otherwise it removes the copies that a kill left behind. */
  readonly prepare: Effect.Effect<void, SetupError>
  /**
   * Runs the real agent on a throwaway copy. Any number may run at once. It counts on the caller's `Meter`, and
   * has no score if that one's limit cuts it short. `source` is the folder on this machine that the snapshot was
   * taken of, where that is not the project. It fails only where no replay could run, as when a queue has gone away.
   */
  readonly replay: (job: ReplayJob, source?: WorkspaceValue["origin"]) => Effect.Effect<ReplayResult, SetupError>
}

type Given = Workspace | Settings | Storage | Secrets | FileSystem | ModelSource | Sandbox | Approver

/** What does the work on a workspace: `agentLayer`. */
export type AgentLayer = Layer.Layer<Exclude<TaskServices, Given> | Scratch, SetupError, Given>

/** The settings, made safe to put a job's own model into. */
const readyFor = (model: string | undefined, settings: SettingsValue): SettingsValue => {
  const { provider, base_url } = settings
  if (!model || provider || !base_url) return settings
  const own = splitModelId(settings.model ?? "").provider ?? "compat"
  if ((splitModelId(model).provider ?? own) === own) return { ...settings, provider: own }
  return withBaseUrlPinned(settings)
}

export const replaySettings = (settings: SettingsValue, overrides: ReplaySettings = {}): SettingsValue => ({
  ...readyFor(overrides.model, settings),
  judge: true,
  max_iterations: 1,
  attempts: 1,
  escalation_model: undefined,
  ...Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined)),
  sandbox: { ...settings.sandbox, enabled: true, network: false, hosts: [], ports: [], writable: [], allow: [] },
})

const testerFor = (start: string, hiddenTests: string) =>
  Effect.map(
    Effect.context<Workspace | Settings | Snapshots | Sandbox | Secrets | FileSystem>(),
    (copy): Tester =>
      (command, work) =>
        Effect.provide(scoreWork(start, work, hiddenTests, command), copy),
  )

/** A score by the fallback model would be taken for one by the first. Replays can wait for the provider. */
export const withoutFallback = Layer.effect(
  ModelSource,
  Effect.map(ModelSource, (source) => ({
    ...source,
    modelFor: (role) => Effect.map(source.modelFor(role), (model) => ({ ...model, fallback: undefined })),
  })),
).pipe(Layer.fresh)

/** While the copy still exists, as the diff comes from its store. */
const withFeedback = Effect.fnUntraced(function* (job: ReplayJob, outcome: TaskOutcome & { solved?: boolean }) {
  const { result, episode, kept, solved = result.status === "passed" } = outcome
  const round = kept ?? bestRound(episode?.rounds ?? [])
  if (!round) return { result, solved, feedback: result.reason ?? "" }
  const diff = yield* readablePatch(yield* (yield* Snapshots).diff(job.snapshot, round.snapshot))
  return { result, solved, feedback: feedbackOf(job.task, round, diff) }
})
type Described = Effect.Effect.Success<ReturnType<typeof withFeedback>>

const runJob = ({ task, lessons, instructions, snapshot, hiddenTests, blind }: ReplayJob) =>
  Effect.gen(function* () {
    yield* noteScratch
    const options = { lessons: { generation: 0, lessons } }
    if (blind && hiddenTests) return yield* runBlind(task, options, snapshot, hiddenTests)
    const tester = hiddenTests ? yield* testerFor(snapshot, hiddenTests) : undefined
    return yield* runTask(task, { ...options, tester })
  }).pipe(
    Effect.updateService(Instructions, (base) => ({
      ...base,
      systemPrompt: (lessons) => paragraphs(base.systemPrompt(lessons), instructions),
      guidance: (lessons) => paragraphs(base.guidance(lessons), instructions),
    })),
  )

const make = Effect.fnUntraced(function* (agent: AgentLayer, otherModels: Layer.Layer<ModelSource, never, Settings>) {
  const settings = yield* Settings
  const sandbox = yield* Effect.provide(
    Sandbox,
    Layer.provide(Layer.fresh(Sandbox.layer), Layer.succeed(Settings, replaySettings(settings))),
  )
  // Only these reach a replay. Whatever else the caller has, such as a user or an event sink, stays out.
  const project = (yield* Effect.context<Workspace | Settings | Storage | Secrets | FileSystem | ModelSource>()).pipe(
    Context.pick(Workspace, Settings, Storage, Secrets, FileSystem, ModelSource),
    Context.add(Sandbox, sandbox),
    Context.add(Environment, yield* Environment),
  )

  const requireSandbox = Effect.flatMap(sandbox.state, (state) =>
    state.on ? Effect.void : new SetupError({ message: `Tasks are replayed only in a sandbox. ${state.why}` }),
  )

  const attempt = Effect.fnUntraced(function* (job: ReplayJob, source: WorkspaceValue["origin"]) {
    yield* requireSandbox
    const copy = yield* copyForJob(job, source)
    // The caller's models are shared where they will do: a local one is slow to load.
    const models = namesModel(job.settings) ? Layer.fresh(otherModels) : Layer.empty
    const surroundings = Layer.mergeAll(
      Layer.succeed(Workspace, copy),
      Layer.succeed(Settings, replaySettings(settings, job.settings)),
      memoryStorage,
      Approver.always(false),
    )
    // The files come first: the agent's layer reads AGENTS.md from them.
    // Fresh layers are only provided, as `provideMerge` would build each of them twice.
    const layer = agent.pipe(
      Layer.provide(filledCopy(job.snapshot)),
      Layer.provide(withoutFallback),
      Layer.provide(models),
      Layer.provideMerge(surroundings),
    )
    return yield* Effect.provide(
      Effect.flatMap(runJob(job), (outcome) => withFeedback(job, outcome)),
      layer,
    )
  }, Effect.scoped)

  const replay = Effect.fn("Replayer.replay")(function* (job: ReplayJob, source?: WorkspaceValue["origin"]) {
    const callersMeter = yield* Meter
    const started = yield* Clock.currentTimeMillis
    const spent = Effect.map(Effect.zip(Meter, Clock.currentTimeMillis), ([meter, now]) => {
      const { usage, cost } = meter.totals()
      return { usage, cost, seconds: (now - started) / 1000 }
    })
    const unscored = (reason: string) => Effect.map(spent, (spent) => Unscored.make({ reason, ...spent }))

    const score = Effect.fnUntraced(function* ({ result, solved, feedback }: Described) {
      const { status, score, turns, reason } = result
      if (status === "error" || status === "interrupted") return yield* unscored(reason ?? status)
      if (status === "limit") yield* callersMeter.check("judge")
      return Scored.make({ passed: solved, score, status, feedback, turns, ...(yield* spent) })
    })

    return yield* attempt(job, source).pipe(
      Effect.flatMap(score),
      Effect.catchAllCause((cause) => unscored(messageOf(Cause.squash(cause)))),
      Meter.within({}),
      Effect.mapInputContext((_: Context.Context<never>) => Context.add(project, Meter, callersMeter)),
    )
  })

  return Replayer.of({ prepare: Effect.provide(Effect.zipRight(requireSandbox, sweepCopies), project), replay })
})

/** Runs recorded tasks again: sandboxed, with no network, nobody to ask and no trace left. */
export class Replayer extends Context.Tag("loop/Replayer")<Replayer, ReplayerService>() {
  /** Replays on this machine. `otherModels` serves the jobs that name a model of their own. */
  static readonly layer = (agent: AgentLayer, otherModels = ModelSource.layer) =>
    Layer.effect(Replayer, make(agent, otherModels))
}
