import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { SetupError } from "../domain/errors.ts"
import type { ToolCall, UserMessage } from "../domain/Message.ts"
import type { ModelRequest } from "../model/Provider.ts"
import type { ConversationService } from "./context/Conversation.ts"
import type { ToolResult, ToolsService } from "./tools/Tools.ts"

/** One request for a model that cannot use tools. It stands in for the conversation, and its reply is read as calls. */
export interface TextTurn {
  readonly request: Omit<ModelRequest, "tools">
  readonly read: (reply: string) => { readonly answer: string; readonly calls: ReadonlyArray<ToolCall> }
}

export interface AgentRun {
  readonly conversation: ConversationService
  readonly system: string
  readonly prompt: UserMessage
  /** Awaited before each call that may change something. */
  readonly beforeChange: Effect.Effect<unknown, SetupError>
  /** Hears of each call as it ends, so that a run that is cut short has still been accounted for. */
  readonly onResult: (call: ToolCall, result: ToolResult) => void
  /** Hears of what the user typed meanwhile, as it joins the conversation. */
  readonly onSteering?: (text: string) => void
  /** Hears how many turns in a row had only calls that failed. A repeated one counts twice, and so does a call that came
   * as text. If it gives true, the run ends there. */
  readonly givesUpAfter?: (fumbles: number) => boolean
  readonly inText?: TextTurn
  /** Calls that may change something are refused. The tools on offer stay, and with them the provider's cache. */
  readonly readOnly?: boolean
}

interface RunningCall {
  readonly run: AgentRun
  readonly tools: ToolsService
  readonly callId: string
  /** Takes the output so far, which goes into the call's result if it is interrupted. */
  readonly keepIfInterrupted?: (output: string) => void
}

/** The run that a tool was called from. A subagent works under it. */
export class Caller extends Context.Reference<Caller>()("loop/Caller", {
  defaultValue: (): RunningCall | undefined => undefined,
}) {}
