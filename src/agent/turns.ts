import * as Effect from "effect/Effect"
import { LimitReached } from "../domain/errors.ts"
import type { AssistantMessage, ToolMessage } from "../domain/Message.ts"
import { Models } from "../model/Models.ts"
import type { FinishReason } from "../model/Provider.ts"
import type { AgentRun, TextTurn } from "./AgentRun.ts"
import { runCalls } from "./calls.ts"
import { replyWithinWindow } from "./context/withinWindow.ts"
import { readOnlyNote } from "./readOnly.ts"
import { repeats, STOP_AT, TURNS_TO_KEEP, WARN_AT } from "./repetition.ts"
import { hasWrittenCall, recoverCalls } from "./textCalls.ts"
import type { ToolsService } from "./tools/Tools.ts"
import { noteWorkedFiles, recallSeenFiles } from "./workedFiles.ts"

const MAX_NUDGES = 2

/** Why a reply without calls is not yet an answer. */
const nudgeFor = (message: AssistantMessage, reason: FinishReason, tools: ToolsService): string | undefined => {
  if (hasWrittenCall(message.text, tools.specs))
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

/** A command or a read that fails tells the model something. A failed change, or the same failure again, does not. */
const isFumble = ({ name, failed }: ToolMessage, isRepeated: boolean, tools: ToolsService): boolean =>
  failed &&
  name !== "shell" &&
  (isRepeated || /^(edit|write)$/.test(name) || !tools.specs.some((tool) => tool.name === name))

/** The conversation gets the reply as calls and results, so a model that uses tools can go on from it. */
const takeTextTurn = Effect.fnUntraced(function* (run: AgentRun, tools: ToolsService, { request, read }: TextTurn) {
  const { conversation } = run
  const reply = yield* (yield* Models).generate("agent", { ...request, tools: [], cacheKey: conversation.id })
  const { answer, calls } = read(reply.message.text)
  if (calls.length > 0) {
    yield* conversation.append({ role: "assistant", text: "", calls })
    yield* runCalls(run, tools, calls)
  }
  yield* conversation.append({ role: "assistant", text: answer, calls: [] })
  return answer
})

/** Takes turns until the model has an answer. */
export const takeTurns = Effect.fn("takeTurns")(function* (run: AgentRun, tools: ToolsService) {
  const { conversation, system } = run
  const tell = (text: string) => conversation.append({ role: "user", text, synthetic: true })
  let turns: Array<string> = []
  let nudges = 0
  let fumbles = 0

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
  if (run.readOnly) yield* tell(readOnlyNote)
  yield* conversation.deliverNote
  yield* conversation.append(run.prompt)
  if (run.inText) return yield* Effect.zipLeft(takeTextTurn(run, tools, run.inText), joinSteering)

  while (true) {
    yield* joinSteering
    const reply = yield* replyWithinWindow(conversation, { system, tools: tools.specs })
    const message = markCutOff(recoverCalls(reply.message, tools.specs), reply.reason)
    yield* conversation.append(message)

    if (message.calls.length === 0) {
      if (yield* joinSteering) continue
      const nudge = nudgeFor(message, reply.reason, tools)
      if (!nudge) return message.text
      fumbles += hasWrittenCall(message.text, tools.specs) ? 2 : 0
      if (run.givesUpAfter?.(fumbles)) return ""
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
    fumbles = results.every((result) => isFumble(result, times > 1, tools)) ? fumbles + Math.min(times, 2) : 0
    if (run.givesUpAfter?.(fumbles)) return ""
    if (times >= STOP_AT)
      return yield* new LimitReached({ message: `Stopped: the agent repeated itself ${times} times.` })
    if (times === WARN_AT)
      yield* tell("You are repeating the same calls with the same results. Try something else, or answer.")
  }
})
