import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type EventSink, Events } from "../domain/Event.ts"
import type { Entry } from "../storage/sessions.ts"
import type { AgentRun } from "./AgentRun.ts"
import { makeConversation, unsavedSession } from "./context/Conversation.ts"
import { Files } from "./tools/files/Files.ts"
import type { ToolsService } from "./tools/Tools.ts"
import { takeTurns } from "./turns.ts"

/** Its text is not the answer. Its calls show, under ids that no other run has. */
const asSideEvents =
  (sink: EventSink, label: string): EventSink =>
  (event) => {
    if (event.type === "text" || event.type === "reasoning") return Effect.void
    return sink("id" in event ? { ...event, id: `${label}/${event.id}` } : event)
  }

/** Turns in a conversation of their own, which is then thrown away: a subagent, or a question by the way. */
export const sideRun = Effect.fnUntraced(function* (
  label: string,
  run: Pick<AgentRun, "system" | "prompt" | "beforeChange" | "onResult" | "readOnly">,
  tools: ToolsService,
  start: ReadonlyArray<Entry> = [],
) {
  const conversation = yield* makeConversation(unsavedSession(start))
  return yield* takeTurns({ ...run, conversation }, tools).pipe(
    Effect.provideService(Events, asSideEvents(yield* Events, label)),
    // What it reads, the main conversation has not seen: that must not count as knowing a file's latest content.
    Effect.provide(Layer.fresh(Files.layer)),
  )
}, Effect.scoped)
