import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { TaskResult } from "../../domain/Task.ts"
import type { ToolFailure, ToolOutput } from "./Tool.ts"

export interface HooksService {
  /** May refuse a call, or add to its result. */
  readonly aroundTool: <R>(
    name: string,
    input: Readonly<Record<string, unknown>>,
    call: Effect.Effect<ToolOutput, ToolFailure, R>,
  ) => Effect.Effect<ToolOutput, ToolFailure, R>
  readonly afterTask: (result: TaskResult) => Effect.Effect<void>
}

export const noHooks: HooksService = { aroundTool: (_name, _input, call) => call, afterTask: () => Effect.void }

/** Where the user's own commands come in. By default there are none. */
export class Hooks extends Context.Reference<Hooks>()("loop/Hooks", { defaultValue: () => noHooks }) {}
