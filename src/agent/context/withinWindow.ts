import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import type { ProviderError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { promptTokens } from "../../domain/Usage.ts"
import { type ModelFailure, Models } from "../../model/Models.ts"
import type { ConversationService } from "./Conversation.ts"
import { type Prefix, prefixTokens, tokensOf } from "./size.ts"

/** A history under this fits any window, so the window, which may be slow to find out, is not asked for. */
const SMALL_HISTORY = 1500
/** The share of the window that a request may fill. The rest is for the reply, and for error in the estimate. */
const FULL = 0.75
/** Past the threshold, compaction still waits until it can take out this share of the window. */
const WORTHWHILE = 0.15
const MAX_REFUSALS = 6

/** Compacts now. Gives the sizes before and after, or nothing if there was nothing to gain. */
export const compactNow = Effect.fnUntraced(function* (
  conversation: ConversationService,
  prefix: Prefix,
  asked?: { readonly focus: string | undefined },
) {
  const { threshold } = (yield* Settings).compaction
  const { compact } = yield* Effect.promise(() => import("./compact.ts"))
  const sizes = yield* compact(conversation, prefix, { threshold, limit: Math.max(FULL, threshold), asked })
  if (sizes && !asked) yield* notice(`Compacted the conversation from about ${sizes.before} to ${sizes.after} tokens.`)
  return sizes
})

const isCrowded = Effect.fnUntraced(function* (conversation: ConversationService, prefix: Prefix) {
  const messages = conversation.messages()
  if (messages.length < 2 || tokensOf(messages) < SMALL_HISTORY) return false
  const { threshold } = (yield* Settings).compaction
  const model = yield* (yield* Models).modelFor("agent")
  const size = prefixTokens(prefix) + tokensOf(messages)
  // If the real window is smaller, the request is refused and the conversation compacted then.
  if (size <= threshold * (model.assumedWindow?.() ?? 0)) return false
  const window = yield* conversation.gauge.window(model)
  const share = (tokens: number) => (tokens * conversation.gauge.scale()) / window
  const used = share(size)
  if (used <= threshold) return false
  // The first message and the last turn stay in any case.
  const removable = messages.slice(
    1,
    messages.findLastIndex(({ role }) => role !== "tool"),
  )
  return used > FULL || share(tokensOf(removable)) > WORTHWHILE
})

const isOverflow = (error: ModelFailure): error is ProviderError =>
  error._tag === "ProviderError" && error.kind === "overflow"

const send = Effect.fnUntraced(function* (conversation: ConversationService, prefix: Prefix) {
  const messages = conversation.messages()
  const reply = yield* (yield* Models).generate("agent", { ...prefix, messages, cacheKey: conversation.id })
  conversation.gauge.measured(prefixTokens(prefix) + tokensOf(messages), promptTokens(reply.usage))
  return reply
})

/** The window is smaller than it was taken to be, so ever smaller requests are tried. */
const recover = Effect.fnUntraced(function* (
  conversation: ConversationService,
  prefix: Prefix,
  refusal: ProviderError,
) {
  const model = yield* (yield* Models).modelFor("agent")
  const whole = conversation.messages()
  for (let tries = 0; tries < MAX_REFUSALS; tries++) {
    conversation.gauge.refused(model, prefixTokens(prefix) + tokensOf(conversation.messages()))
    if (!(yield* compactNow(conversation, prefix))) break
    const reply = yield* Effect.catchIf(send(conversation, prefix), isOverflow, () => Effect.succeed(undefined))
    if (reply) return reply
  }
  // The history was not what stood in the way, so it is not given up.
  conversation.gauge.forgetRefusals()
  if (conversation.messages() !== whole) yield* conversation.rewrite(whole)
  return yield* refusal
})

/** The agent's next reply. The conversation is compacted first if it is crowded, and again if it is refused as too long. */
export const replyWithinWindow = Effect.fnUntraced(function* (conversation: ConversationService, prefix: Prefix) {
  if (!(yield* Settings).compaction.enabled) return yield* send(conversation, prefix)
  if (yield* isCrowded(conversation, prefix)) yield* compactNow(conversation, prefix)
  return yield* Effect.catchIf(send(conversation, prefix), isOverflow, (refusal) =>
    recover(conversation, prefix, refusal),
  )
})
