import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { SetupError } from "../../domain/errors.ts"
import type { UserMessage } from "../../domain/Message.ts"
import type { TaskResult } from "../../domain/Task.ts"
import type { ModelFailure } from "../../model/Models.ts"
import type { ConversationService } from "../context/Conversation.ts"
import type { ToolFailure, ToolOutput } from "./Tool.ts"

export interface HooksService {
  /** May refuse a call, or add to its result. */
  readonly aroundTool: <R>(
    name: string,
    input: Readonly<Record<string, unknown>>,
    call: Effect.Effect<ToolOutput, ToolFailure, R>,
  ) => Effect.Effect<ToolOutput, ToolFailure, R>
  /** May refuse a prompt or add to it, and may send the agent back to `work` after its answer. */
  readonly aroundRun: (
    run: {
      readonly conversation: ConversationService
      readonly prompt: UserMessage
      readonly beforeChange: Effect.Effect<unknown, SetupError>
    },
    work: (prompt: UserMessage) => Effect.Effect<string, ModelFailure>,
  ) => Effect.Effect<string, ModelFailure>
  readonly afterTask: (result: TaskResult) => Effect.Effect<void>
}

export const noHooks: HooksService = {
  aroundTool: (_name, _input, call) => call,
  aroundRun: ({ prompt }, work) => work(prompt),
  afterTask: () => Effect.void,
}

/** Both, with `outer` first to see a call or a prompt. */
export const nestHooks = (outer: HooksService, inner: HooksService): HooksService => ({
  aroundTool: (name, input, call) => outer.aroundTool(name, input, inner.aroundTool(name, input, call)),
  aroundRun: (run, work) => outer.aroundRun(run, (prompt) => inner.aroundRun({ ...run, prompt }, work)),
  afterTask: (result) => Effect.andThen(outer.afterTask(result), inner.afterTask(result)),
})

/** Where the user's own commands come in. By default there are none. */
export class Hooks extends Context.Reference<Hooks>()("loop/Hooks", { defaultValue: () => noHooks }) {}
