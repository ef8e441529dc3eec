import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { Agent } from "../agent/Agent.ts"
import type { Instructions } from "../agent/context/Instructions.ts"
import type { SetupError } from "../domain/errors.ts"
import type { Shell } from "../host/shell/Shell.ts"
import type { Snapshots } from "../host/snapshots/Snapshots.ts"
import type { Workspace } from "../host/Workspace.ts"
import type { WriteLog } from "../host/WriteLog.ts"

export type AgentServices = Agent | Instructions | Shell | Snapshots | WriteLog

/** Builds the agent once more, with its tools, hooks and shell, on the current `Workspace`. Each attempt needs its own. */
export class AgentBuilder extends Context.Tag("loop/AgentBuilder")<
  AgentBuilder,
  { readonly build: Effect.Effect<Context.Context<AgentServices>, SetupError, Workspace | Scope.Scope> }
>() {}

const rebuildable = new WeakSet<object>()

/** Marks a layer's services as ones that `AgentBuilder` makes too. */
export const markRebuildable = <A, E, R>(layer: Layer.Layer<A, E, R>): Layer.Layer<A, E, R> =>
  Layer.tap(layer, ({ unsafeMap }) =>
    Effect.sync(() => {
      for (const service of unsafeMap.values()) rebuildable.add(service)
    }),
  )

/** Whether an embedder has put this service in the place of `loop`'s own. Building again would not give it. */
export const isSwapped = (service: object): boolean => !rebuildable.has(service)
