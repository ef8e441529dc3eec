import type * as Effect from "effect/Effect"
import type * as Redacted from "effect/Redacted"
import type * as Stream from "effect/Stream"
import type { ProviderError, SetupError } from "../domain/errors.ts"
import type { Message, ToolCall, ToolSpec } from "../domain/Message.ts"
import type { Effort } from "../domain/Settings.ts"
import type { Usage } from "../domain/Usage.ts"

export interface ModelRequest {
  readonly system: string
  readonly messages: ReadonlyArray<Message>
  readonly tools: ReadonlyArray<ToolSpec>
  /** A JSON Schema that the reply should fit. The prompt says so too, so a provider may ignore it. */
  readonly replySchema?: Record<string, unknown>
  /** Names the conversation, for providers that route by it to a warm cache. */
  readonly cacheKey?: string
  /** How hard to think. Without one, the agent has the effort in the settings, and other roles the model's own. */
  readonly effort?: Effort
  /** A cap for this one reply. Read it through `replyCap`. */
  readonly maxTokens?: number
  /** Only Ollama and Chat Completions send it, as the other formats' newer models refuse one. */
  readonly temperature?: number
  /** Ends the reply, as a normal stop, once this is true of its text so far. */
  readonly until?: (text: string) => boolean
  /** Set once the model has refused to summarise its reasoning. */
  readonly noSummary?: boolean
}

/** `length`: the reply hit the output cap, so its last call may be unfinished. */
export type FinishReason = "stop" | "length"

/** A reply, piece by piece. A stream that ends without `finish` was cut. */
export type ReplyPart =
  | { readonly type: "text"; readonly delta: string }
  | { readonly type: "reasoning"; readonly delta: string }
  | ({ readonly type: "call" } & ToolCall)
  | {
      readonly type: "finish"
      readonly reason: FinishReason
      readonly usage?: Usage
      /** The provider's own figure, in dollars. */
      readonly cost?: number
      /** Comes back as the message's `native.data` in later requests to the same model. */
      readonly native?: unknown
    }

/** One try at one reply. Retries, metering and history repair happen above, in `Models`. */
export type Provider = (request: ModelRequest) => Stream.Stream<ReplyPart, ProviderError>

/** Where a model is and how to reach it. */
export interface Endpoint {
  readonly provider: string
  readonly model: string
  readonly baseUrl: string
  readonly apiKey: Redacted.Redacted | undefined
  /** The variable that the key comes from, for error messages. */
  readonly keyVariable: string | undefined
  /** The user's own, which win over the format's. */
  readonly headers?: Redacted.Redacted<Readonly<Record<string, string>>> | undefined
  readonly maxTokens: number | undefined
  readonly contextWindow: number | undefined
  readonly idleSeconds: number
  /** The user has agreed beforehand to the download of a local model. */
  readonly mayDownload?: boolean
}

/** The most tokens that a reply may have: the lower of the request's cap and the endpoint's, if there is either. */
export const replyCap = (request: ModelRequest, { maxTokens }: Pick<Endpoint, "maxTokens">): number | undefined =>
  request.maxTokens && maxTokens ? Math.min(request.maxTokens, maxTokens) : (request.maxTokens ?? maxTokens)

/** The module behind a provider. */
export interface Wire {
  readonly connect: (endpoint: Endpoint) => Provider
  /** What has to be done before a request, such as a download. */
  readonly prepare?: (endpoint: Endpoint) => Effect.Effect<unknown, SetupError>
  readonly contextWindow?: (endpoint: Endpoint) => Effect.Effect<number>
  /** Whether the model is known to make tool calls badly, or not at all. */
  readonly isWeakAtTools?: (endpoint: Endpoint) => Effect.Effect<boolean>
}

/** Ollama's own default can be 4k, which the tools alone nearly fill. It lowers this to what the model was trained for. */
export const OLLAMA_WINDOW = 32_768
