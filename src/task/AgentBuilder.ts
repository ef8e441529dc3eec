import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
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
