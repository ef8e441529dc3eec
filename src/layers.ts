import type { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Agent } from "./agent/Agent.ts"
import { Conversation } from "./agent/context/Conversation.ts"
import { Instructions } from "./agent/context/Instructions.ts"
import { Extensions } from "./agent/extensions/Extensions.ts"
import type { ServerOptions } from "./agent/extensions/mcp/servers.ts"
import { Approver } from "./agent/tools/Approver.ts"
import { ask } from "./agent/tools/ask.ts"
import { builtInTools, type ToolServices } from "./agent/tools/builtIn.ts"
import { Files } from "./agent/tools/files/Files.ts"
import { Hooks, type HooksService } from "./agent/tools/Hooks.ts"
import type { Tool } from "./agent/tools/Tool.ts"
import { Tools } from "./agent/tools/Tools.ts"
import { type Config, loadConfig } from "./config/load.ts"
import type { Source } from "./config/sources.ts"
import { notice } from "./domain/Event.ts"
import type { SetupError } from "./domain/errors.ts"
import { Settings } from "./domain/Settings.ts"
import { provideDefaults } from "./domain/services.ts"
import { diskFileSystem } from "./host/fileSystem.ts"
import { Scratch } from "./host/Scratch.ts"
import { Secrets } from "./host/Secrets.ts"
import { Sandbox } from "./host/sandbox/Sandbox.ts"
import { Shell } from "./host/shell/Shell.ts"
import { Snapshots } from "./host/snapshots/Snapshots.ts"
import { User } from "./host/User.ts"
import { findWorkspace, Workspace } from "./host/Workspace.ts"
import { WriteLog } from "./host/WriteLog.ts"
import { ModelSource } from "./model/ModelSource.ts"
import { Models } from "./model/Models.ts"
import { diskStorage } from "./storage/disk.ts"
import { Storage } from "./storage/Storage.ts"
import { AgentBuilder, type AgentServices, markRebuildable } from "./task/AgentBuilder.ts"
import { Judge } from "./task/judge/Judge.ts"

/** The settings in force, with where each came from. */
export class LoadedConfig extends Context.Tag("loop/LoadedConfig")<LoadedConfig, Config>() {}

/** Tells the user what was left out of the config, such as settings that wait for `loop trust`. */
export const warnOfConfig = Effect.flatMap(LoadedConfig, ({ warning }) => (warning ? notice(warning) : Effect.void))

/** A folder and its stored state. It reads no config, so it works where that is broken. */
export const stateLayer = (directory: string, fileSystem = diskFileSystem) =>
  Layer.merge(diskStorage, Secrets.layer).pipe(
    Layer.provideMerge(Layer.merge(fileSystem, Layer.effect(Workspace, findWorkspace(directory)))),
  )

/** The same, with the config files, the variables and `overrides` read into `Settings`. */
export const projectLayer = (
  directory: string,
  overrides: ReadonlyArray<Source>,
  fileSystem?: Layer.Layer<FileSystem>,
) =>
  Layer.effectContext(
    Effect.map(loadConfig(overrides), (config) =>
      Context.make(Settings, config.settings).pipe(Context.add(LoadedConfig, config)),
    ),
  ).pipe(Layer.provideMerge(stateLayer(directory, fileSystem)))

/**
 * What works on one `Workspace`. The layer around it is fresh, so two workspaces never share a shell or an index.
 * It must not be fresh itself: `provideMerge` would then build it twice, once to provide and once to merge.
 */
export const hostLayer = Layer.mergeAll(Shell.layer, Snapshots.layer, Files.layer).pipe(
  Layer.provideMerge(Layer.mergeAll(Scratch.layer, WriteLog.layer)),
  markRebuildable,
)

interface Additions<R> {
  readonly tools?: ReadonlyArray<Tool<R>>
  readonly systemPrompt?: string
}

/** The agent, with the tools and instructions that there are at the moment when this layer is built. */
const equippedAgent = <R = never>({ tools: added = [], systemPrompt }: Additions<R>) =>
  Layer.unwrapEffect(
    Effect.gen(function* () {
      const own = yield* builtInTools
      const { tools, sections, isAbsent } = yield* (yield* Extensions).current
      const all = [...own, ...added, ...tools]
      return Layer.merge(
        Layer.provideMerge(Agent.layer, Tools.layer<ToolServices | Scratch | R>(all, isAbsent)),
        Instructions.layer(systemPrompt, sections),
      ).pipe(markRebuildable)
    }),
  )

/** The same, with the `ask` tool if a `User` is provided. A long session builds it again for each request. */
export const askingAgentLayer = <R = never>(additions: Additions<R> = {}) =>
  Layer.unwrapEffect(
    Effect.map(Effect.serviceOption(User), (user) =>
      equippedAgent({ ...additions, tools: [...Option.toArray(user).map(ask), ...(additions.tools ?? [])] }),
    ),
  )

/** Lets a task build `agent` again for each attempt, on all that this layer was given but for the `Workspace`. */
const builderOf = <Needs>(agent: Layer.Layer<AgentServices, SetupError, Needs>) =>
  Layer.effect(
    AgentBuilder,
    Effect.map(Effect.context<Needs>(), (given) => ({ build: provideDefaults(given)(Layer.build(agent)) })),
  )

/** An agent and the judge, on whichever `Workspace`, `Storage`, `ModelSource`, `Approver` and `Sandbox` are given. */
const agentWith = <AgentNeeds, Needs>(
  agent: Layer.Layer<Agent | Tools | Instructions, SetupError, AgentNeeds>,
  extensions: Layer.Layer<Extensions | Hooks, SetupError, Needs>,
) => {
  const onWorkspace = agent.pipe(Layer.provideMerge(extensions), Layer.provideMerge(hostLayer))
  return Layer.mergeAll(onWorkspace, builderOf(onWorkspace), Judge.layer).pipe(
    Layer.provideMerge(Models.layer),
    Layer.fresh,
  )
}

/**
 * An agent that works alone, as in a replay: it asks nobody and has no hooks, MCP or web tools,
 * and its conversation is its own and is not saved.
 */
export const agentLayer = Layer.merge(
  agentWith(equippedAgent({}), Extensions.skillsOnly),
  Layer.fresh(Conversation.inMemory),
)

/** After each task that had lessons, the live results are checked against those from before them. */
const watchingLessons = Layer.effect(
  Hooks,
  Effect.zipWith(Hooks, Effect.context<Storage | Secrets>(), (hooks, all): HooksService => {
    const watch = Effect.promise(() => import("./learning/optimizer/liveResults.ts")).pipe(
      Effect.flatMap(({ watchLiveResults }) => Effect.provide(watchLiveResults, Context.pick(Storage, Secrets)(all))),
    )
    return {
      ...hooks,
      afterTask: (result) => Effect.zipRight(hooks.afterTask(result), result.generation > 0 ? watch : Effect.void),
    }
  }),
)

/** The user's own agent. It has no `Conversation`: a front end adds one, which then outlasts an isolated task. */
export const customAgentLayer = <R = never>(options: Additions<R> & ServerOptions) =>
  agentWith(askingAgentLayer(options), Layer.provideMerge(watchingLessons, Extensions.layer(options)))

/** The same, with no tools or prompt of an embedder's. */
export const userAgentLayer = customAgentLayer({})

/** The real models, sandbox and approvals. With `yes`, all that would be asked is allowed. */
export const outsideLayer = (options: { readonly yes: boolean }) =>
  Layer.mergeAll(
    ModelSource.layerWith({ mayDownload: options.yes }),
    Sandbox.layer,
    options.yes ? Approver.always(true) : Approver.layer,
  )

// Learning is imported on first use, so that `loop run` never loads it.

/** Replays on this machine, or on the workers of a queue. */
export const replayerLayer = (queue: string | undefined) =>
  Layer.unwrapEffect(
    Effect.promise(async () =>
      queue === undefined
        ? (await import("./learning/replay/Replayer.ts")).Replayer.layer(agentLayer)
        : (await import("./learning/queue/queueReplayer.ts")).queueReplayer(queue),
    ),
  )

export const optimizerOn = (queue?: string) =>
  Layer.unwrapEffect(
    Effect.promise(async () => {
      const { Optimizer } = await import("./learning/optimizer/Optimizer.ts")
      const { withoutFallback } = await import("./learning/replay/Replayer.ts")
      return Layer.provide(Optimizer.layer, [
        replayerLayer(queue),
        Layer.provide(Layer.fresh(Models.layer), withoutFallback),
      ])
    }),
  )

/** The optimizer, on a project and a `ModelSource`. */
export const optimizerLayer = optimizerOn()
