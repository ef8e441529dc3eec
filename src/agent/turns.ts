import * as Effect from "effect/Effect"
import { LimitReached } from "../domain/errors.ts"
import type { AssistantMessage } from "../domain/Message.ts"
import type { FinishReason } from "../model/Provider.ts"
import type { AgentRun } from "./AgentRun.ts"
import { runCalls } from "./calls.ts"
import { replyWithinWindow } from "./context/withinWindow.ts"
import { ReadOnly, readOnlyNote } from "./planMode.ts"
import { repeats, STOP_AT, TURNS_TO_KEEP, WARN_AT } from "./repetition.ts"
import { hasCallMarkup, recoverCalls } from "./textCalls.ts"
import type { ToolsService } from "./tools/Tools.ts"
import { noteWorkedFiles, recallSeenFiles } from "./workedFiles.ts"

const MAX_NUDGES = 2

/** Why a reply without calls is not yet an answer. */
const nudgeFor = (message: AssistantMessage, reason: FinishReason, hasTools: boolean): string | undefined => {
  if (hasTools && hasCallMarkup(message.text))
    return "That tool call came as text and was not run. Make it again as a real call."
  if (reason === "length") return "Your reply was cut off at the output limit. Reply again, more briefly."
  return message.text.trim() === "" ? "Your reply was empty. Go on with the task, or give your answer." : undefined
}

/** A call that was cut off before its arguments began must not pass for one that takes none. */
const markCutOff = (message: AssistantMessage, reason: FinishReason): AssistantMessage => {
  const last = message.calls.at(-1)
  if (reason !== "length" || last?.arguments.trim() !== "") return message
  return { ...message, calls: message.calls.with(-1, { ...last, arguments: "{" }) }
}

/** Takes turns until the model has an answer. */
export const takeTurns = Effect.fn("takeTurns")(function* (run: AgentRun, tools: ToolsService) {
  const { conversation, system } = run
  const tell = (text: string) => conversation.append({ role: "user", text, synthetic: true })
  let turns: Array<string> = []
  let nudges = 0

  const joinSteering = Effect.gen(function* () {
    const typed = conversation.takeSteering()
    for (const message of typed) {
      yield* conversation.append(message)
      run.onSteering?.(message.text)
      turns = []
    }
    return typed.length > 0
  }).pipe(Effect.uninterruptible)

  yield* recallSeenFiles(conversation)
  yield* conversation.usePrefix(system + JSON.stringify(tools.specs))
  if (yield* ReadOnly) yield* tell(readOnlyNote)
  yield* conversation.append(run.prompt)

  while (true) {
    yield* joinSteering
    const reply = yield* replyWithinWindow(conversation, { system, tools: tools.specs })
    const message = markCutOff(recoverCalls(reply.message, tools.specs), reply.reason)
    yield* conversation.append(message)

    if (message.calls.length === 0) {
      if (yield* joinSteering) continue
      const nudge = nudgeFor(message, reply.reason, tools.specs.length > 0)
      if (!nudge) return message.text
      if (++nudges > MAX_NUDGES)
        return yield* new LimitReached({
          message: "Stopped: the model's replies kept coming empty, cut off or garbled.",
        })
      yield* tell(nudge)
      continue
    }

    nudges = 0
    const results = yield* runCalls(run, tools, message.calls).pipe(
      Effect.ensuring(Effect.ignore(noteWorkedFiles(conversation, message.calls))),
    )
    const signature = message.calls.map((call, index) => call.name + call.arguments + results[index]?.text).join()
    turns = [...turns, signature].slice(-TURNS_TO_KEEP)
    const times = repeats(turns)
    if (times >= STOP_AT)
      return yield* new LimitReached({ message: `Stopped: the agent repeated itself ${times} times.` })
    if (times === WARN_AT)
      yield* tell("You are repeating the same calls with the same results. Try something else, or answer.")
  }
})
