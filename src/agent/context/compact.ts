import * as Effect from "effect/Effect"
import { type Message, startsTask, wellFormed } from "../../domain/Message.ts"
import { Models } from "../../model/Models.ts"
import type { ConversationService } from "./Conversation.ts"
import { digestMessage, digestOf, keptVerbatim } from "./digest.ts"
import { shrink } from "./shrink.ts"
import { type Prefix, prefixTokens, tokensOf } from "./size.ts"
import { summarize } from "./summarize.ts"

const MAX_NOTES_TOKENS = 2000
/** Less than this would hold nothing worth going on from, however much of the window the prefix takes. */
const LEAST_ROOM = 1200

/** In tokens, with the prefix. */
export interface Compacted {
  readonly before: number
  readonly after: number
}

/** Where the turns that stay begin: never at a result, which must follow its call, and never after the last turn. */
const cutAt = (messages: ReadonlyArray<Message>, tokens: number): number => {
  let cut = messages.length
  let kept = 0
  for (const [index, message] of [...messages.entries()].reverse()) {
    kept += tokensOf([message])
    if (kept > tokens && cut < messages.length) break
    if (message.role !== "tool") cut = index
  }
  return cut
}

interface CompactOptions {
  /** The share of the window that the conversation should stay under. */
  readonly threshold: number
  /** The share that it must fit in, even if the last turn has to be cut for that. */
  readonly limit: number
  /** Set where the user asked: then only the last turn stays as it is. */
  readonly asked?: { readonly focus: string | undefined }
}

/** Puts a digest in place of the older turns. If that would gain nothing, the conversation stays as it is. */
export const compact = Effect.fn("compact")(function* (
  conversation: ConversationService,
  prefix: Prefix,
  { threshold, limit, asked }: CompactOptions,
) {
  const scale = conversation.gauge.scale()
  const window = (yield* conversation.gauge.window(yield* (yield* Models).modelFor("agent"))) / scale
  const fixed = prefixTokens(prefix)
  const room = Math.max(LEAST_ROOM, window * limit - fixed)
  const messages = wellFormed(conversation.messages())

  const cut = cutAt(messages, asked ? 0 : (room * threshold) / 3)
  const older = messages.slice(0, cut)
  const recent = messages.slice(cut)
  const digest: Array<Message> = []
  if (older.length > 0) {
    const tokens = Math.min(MAX_NOTES_TOKENS, (room * threshold) / 5)
    const nothingNew = older.length === 1 ? digestOf(older) : undefined
    const notes = nothingNew?.notes ?? (yield* summarize(older, { tokens, window, focus: asked?.focus }))
    digest.push(digestMessage({ ...keptVerbatim(older, room, !recent.some(startsTask)), notes }))
  }
  const history = [...digest, ...shrink(recent, room - tokensOf(digest))]

  const size = (each: ReadonlyArray<Message>) => Math.round((fixed + tokensOf(each)) * scale)
  const sizes: Compacted = { before: size(messages), after: size(history) }
  if (sizes.after >= sizes.before) return undefined
  yield* conversation.rewrite(history)
  return sizes
})
