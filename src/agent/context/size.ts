import * as Effect from "effect/Effect"
import type { Message, ToolSpec } from "../../domain/Message.ts"
import { estimateTokens } from "../../domain/Usage.ts"
import type { Model } from "../../model/ModelSource.ts"

/** What every request of a conversation starts with. */
export interface Prefix {
  readonly system: string
  readonly tools: ReadonlyArray<ToolSpec>
}

/** Providers scale an image down to about this. */
const TOKENS_PER_IMAGE = 1500
const TOKENS_PER_MESSAGE = 8

/** It goes by bytes: outside ASCII, a character is often a token by itself. */
export const textTokens = (text: string): number => estimateTokens(Buffer.byteLength(text))

export const prefixTokens = ({ system, tools }: Prefix): number => textTokens(system + JSON.stringify(tools))

const counted = new WeakMap<Message, number>()

const count = (message: Message): number =>
  TOKENS_PER_MESSAGE +
  textTokens(message.text) +
  (message.role === "assistant"
    ? message.calls.reduce((sum, call) => sum + TOKENS_PER_MESSAGE + textTokens(call.arguments), 0)
    : (message.images?.length ?? 0) * TOKENS_PER_IMAGE)

/** An estimate, which a `Gauge` corrects. */
export const tokensOf = (messages: ReadonlyArray<Message>): number =>
  messages.reduce((sum, message) => {
    if (!counted.has(message)) counted.set(message, count(message))
    return sum + (counted.get(message) ?? 0)
  }, 0)

const MAX_SCALE = 4
/** How much smaller than a refused request the window is taken to be. */
const BACK_OFF = 0.75

/** What a conversation has found out about the size of its requests from the provider's answers. */
export const makeGauge = () => {
  let scale = 1
  const refusedAt = new Map<string, number>()
  return {
    /** Real tokens for each estimated one. */
    scale: () => scale,
    /** A count under the estimate is not believed: some servers report none, or leave out what was cached. */
    measured: (estimated: number, reported: number) => {
      scale = Math.min(MAX_SCALE, Math.max(1, reported / estimated))
    },
    refused: (model: Model, estimated: number) => {
      refusedAt.set(model.id, estimated * scale)
    },
    forgetRefusals: () => refusedAt.clear(),
    /** The model's window in real tokens, or less where the provider has refused less. */
    window: (model: Model) =>
      Effect.map(model.contextWindow, (stated) =>
        Math.floor(Math.min(stated, BACK_OFF * (refusedAt.get(model.id) ?? Number.POSITIVE_INFINITY))),
      ),
  }
}

export type Gauge = ReturnType<typeof makeGauge>
