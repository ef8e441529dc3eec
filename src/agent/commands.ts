import * as Effect from "effect/Effect"
import { SetupError } from "../domain/errors.ts"
import { Settings } from "../domain/Settings.ts"
import { oneLine, paragraphs } from "../domain/text.ts"
import { Meter } from "../model/Meter.ts"
import { Models } from "../model/Models.ts"
import { findSession, newSession, noteSession, resumeSession } from "../storage/sessions.ts"
import { Conversation, unsavedSession } from "./context/Conversation.ts"
import { Instructions } from "./context/Instructions.ts"
import { type Knowledge, knowledgeInUse, systemPromptWith } from "./context/knowledge.ts"
import { type Prefix, textTokens, tokensOf } from "./context/size.ts"
import { compactNow } from "./context/withinWindow.ts"
import { sideRun } from "./sideRun.ts"
import { Tools } from "./tools/Tools.ts"

// What the slash commands do to the conversation. Only `contextUse`, `askAside` and `saveSession` may run during a task.

const prefixWith = Effect.fnUntraced(function* (knowledge: Knowledge) {
  const { brief } = yield* Conversation
  const system = paragraphs(systemPromptWith(yield* Instructions, knowledge), brief)
  return { system, tools: (yield* Tools).specs } satisfies Prefix
})

const currentPrefix = Effect.flatMap(knowledgeInUse, prefixWith)

/** `/clear`: starts a new conversation. The old one can still be resumed. */
export const clearConversation = Effect.flatMap(Conversation, (conversation) =>
  conversation.switchTo(conversation.isSaved ? newSession : unsavedSession()),
)

/** `/session save [NAME]`: gives the id. Every message is saved as it comes, so all that is left to do is name it. */
export const saveSession = Effect.fn("saveSession")(function* (name = "") {
  const conversation = yield* Conversation
  if (!conversation.isSaved || conversation.messages().length === 0)
    return yield* new SetupError({ message: "There is nothing to save yet." })
  yield* noteSession(conversation.id, { name: oneLine(name, 80) || undefined })
  return conversation.id
})

/** `/session load ID|NAME`. */
export const loadSession = Effect.fn("loadSession")(function* (wanted: string) {
  const conversation = yield* Conversation
  const session = yield* findSession(oneLine(wanted, 80))
  if (session.id !== conversation.id) yield* conversation.switchTo(resumeSession(session))
  return session
})

/** `/context`: what the next request holds, in tokens. They are estimates, corrected by the provider's last count. */
export const contextUseWith = Effect.fnUntraced(function* (knowledge: Knowledge) {
  const { gauge, messages } = yield* Conversation
  const { system, tools } = yield* prefixWith(knowledge)
  const real = (estimated: number) => Math.round(estimated * gauge.scale())
  const parts = {
    system: real(textTokens(system)),
    tools: real(textTokens(JSON.stringify(tools))),
    messages: real(tokensOf(messages())),
  }
  return {
    ...parts,
    used: parts.system + parts.tools + parts.messages,
    window: yield* gauge.window(yield* (yield* Models).modelFor("agent")),
    /** They are part of `system`. */
    files: (yield* Instructions).files.map(({ path, text }) => ({ path, tokens: real(textTokens(text)) })),
  }
})

export const contextUse = Effect.flatMap(knowledgeInUse, contextUseWith)

/** `/compact [FOCUS]`: gives the tokens `before` and `after`, or nothing if the conversation is too short to gain. */
export const compactConversation = Effect.fn("compactConversation")(function* (focus?: string) {
  return yield* compactNow(yield* Conversation, yield* currentPrefix, { focus })
})

/** `/btw QUESTION`: gives the answer, unstreamed. The model sees the conversation and may read files; nothing is kept. */
export const askAside = Effect.fn("askAside")(function* (question: string) {
  const { max_turns, max_cost } = yield* Settings
  const { system } = yield* currentPrefix
  const text = `A question by the way. Answer it briefly, and leave any task as it is.\n\n${question}`
  const run = { system, prompt: { role: "user", text }, beforeChange: Effect.void, onResult: () => {} } as const
  return yield* sideRun("aside", { ...run, readOnly: true }, yield* Tools, (yield* Conversation).copy()).pipe(
    Meter.within({ maxTurns: max_turns, maxCost: max_cost }),
  )
})
