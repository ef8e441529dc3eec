import * as Effect from "effect/Effect"
import { Agent } from "../agent/Agent.ts"
import type { AgentRun } from "../agent/AgentRun.ts"
import { Conversation } from "../agent/context/Conversation.ts"
import { notice } from "../domain/Event.ts"
import { ordersChange } from "../domain/intent.ts"
import type { UserMessage } from "../domain/Message.ts"
import { Shell } from "../host/shell/Shell.ts"
import { vetoIfStuck } from "./escalation.ts"
import { steered } from "./prompts.ts"
import type { OpenRound, RunningTask } from "./RunningTask.ts"
import { maySwitchToText, startsInText } from "./text/toolMode.ts"

/** After this many, as `AgentRun` counts them, a self-hosted model is asked in text. */
const MAX_FUMBLES = 6

const textMode = Effect.promise(() => import("./text/textTurn.ts"))

const runAgent = Effect.fnUntraced(function* (
  running: RunningTask,
  round: OpenRound,
  run: Pick<AgentRun, "prompt" | "givesUpAfter" | "inText">,
) {
  round.answer = yield* (yield* Agent).run({
    ...run,
    conversation: yield* Conversation,
    system: running.system,
    readOnly: running.readOnly,
    beforeChange: running.files.beforeChange,
    onResult: (call, { text, failed = false, denied, assisted = false, seconds }) => {
      round.actions.push({ tool: call.name, arguments: call.arguments, result: text, failed, denied, seconds })
      running.assisted ||= assisted
    },
    onSteering: (typed) => {
      running.task = steered(running.task, typed)
      running.assisted = true
      running.steeredAt = running.rounds.length
    },
  })
})

/** Each try in text starts from the files as the task found them: a small model only digs a wrong change deeper. */
const workInText = Effect.fnUntraced(function* (running: RunningTask, round: OpenRound, prompt: UserMessage) {
  if (running.rounds.length > 0) yield* running.files.goBackTo(yield* running.files.start)
  const { prepareTextTurn } = yield* textMode
  yield* runAgent(running, round, { prompt, inText: yield* prepareTextTurn(running) })
})

const hasUsedTools = Effect.map(Conversation, ({ messages }) =>
  messages().some((each) => each.role === "tool" && !each.failed),
)

/** Gives false if the model turns out not to use tools well: it fumbled its calls, or wrote the code into its answer. */
const workWithTools = Effect.fnUntraced(function* (running: RunningTask, round: OpenRound, prompt: UserMessage) {
  const { task, rounds } = running
  const maySwitch = yield* maySwitchToText(running)
  let gaveUp = false
  const givesUpAfter = (fumbles: number) => {
    gaveUp = maySwitch && fumbles >= MAX_FUMBLES && !round.actions.some(({ denied }) => denied)
    return gaveUp
  }
  yield* runAgent(running, round, { prompt, givesUpAfter })
  const wroteCode = /^\s*```/m.test(round.answer) && (ordersChange(task.text) || rounds.length > 0)
  return !gaveUp && !(maySwitch && wroteCode && !(yield* hasUsedTools))
})

/** Whether two rounds have failed without a single call. One may have been an honest question back. */
const hasIdled = Effect.fnUntraced(function* (running: RunningTask) {
  return running.rounds.length >= 2 && !(yield* hasUsedTools) && (yield* maySwitchToText(running))
})

const workInEitherMode = Effect.fnUntraced(function* (running: RunningTask, round: OpenRound, prompt: UserMessage) {
  const isModelsFirstRound = running.rounds.length === (running.escalation?.afterRound ?? 0)
  if (isModelsFirstRound && (yield* startsInText)) running.inText = { targets: [], wasSwitched: false }
  if (running.inText) yield* workInText(running, round, prompt)
  else if ((yield* hasIdled(running)) || !(yield* workWithTools(running, round, prompt))) {
    yield* notice(
      `${running.model} does not use tools well, so it is shown the code and answers in text (--tool-mode).`,
    )
    running.inText = { targets: [], wasSwitched: true }
    yield* workInText(running, round, { role: "user", text: "Give the change as code.", synthetic: true })
  }
})

/** The agent's part of a round. Gives a snapshot of the files as it left them, and a veto if it got stuck. */
export const work = Effect.fnUntraced(function* (running: RunningTask, round: OpenRound, prompt: UserMessage) {
  const vetoes = yield* workInEitherMode(running, round, prompt).pipe(
    Effect.as([]),
    Effect.catchTag("LimitReached", (stop) => vetoIfStuck(running, stop)),
  )
  // The tests must pass without whatever the agent left running.
  yield* (yield* Shell).stopAll
  return { snapshot: yield* running.files.current, vetoes }
})
