import type { Round } from "../domain/Episode.ts"
import type { Message, UserMessage } from "../domain/Message.ts"
import type { Task } from "../domain/Task.ts"
import { bullets, clipMiddle, paragraphs, tagged } from "../domain/text.ts"
import { testsFailed } from "./assess.ts"
import { testReport } from "./testReport.ts"

export const openingPrompt = (task: Task, isFollowUp: boolean): string =>
  paragraphs(
    !isFollowUp && tagged("earlier_conversation", task.context),
    task.text,
    task.success.length > 0 && `It must hold that:\n${bullets(task.success)}`,
    task.failure.length > 0 && `It fails if:\n${bullets(task.failure)}`,
    task.testCommand && `Your work will be tested with: ${task.testCommand}`,
  )

/** The first message of a task. It also holds the user's own words, where the prompt has more than those. */
export const openingMessage = (task: Task, isFollowUp: boolean): UserMessage => {
  const [text, typed] = [openingPrompt(task, isFollowUp), task.typed ?? task.text]
  return { role: "user", text, ...(typed !== text && { typed }) }
}

const findingsOf = ({ test, verdict }: Round): string =>
  paragraphs(
    test && testsFailed({ test }) && tagged("test_output", testReport(test, 8000)),
    verdict && tagged("critique", paragraphs(verdict.critique, bullets(verdict.suggestions))),
  )

export const feedbackPrompt = (round: Round): string =>
  paragraphs(
    ["That did not pass.", ...round.vetoes].join("\n"),
    findingsOf(round),
    "Put it right, then give your whole answer again.",
  )

/** The last round's outcome, which the user's next message may refer to. A flawless one is not worth its tokens. */
export const verdictNote = (round: Round): string | undefined => {
  const { passed, vetoes, verdict } = round
  if (vetoes.length === 0 && (!verdict || (verdict.score === 10 && verdict.suggestions.length === 0))) return undefined
  const score = verdict ? ` The judge gave it ${verdict.score}/10.` : ""
  return paragraphs(
    [`For your information, your last task ${passed ? "passed" : "did not pass"}.${score}`, ...vetoes].join("\n"),
    findingsOf(round),
  )
}

/** What a follow-up needs of the conversation to be judged and replayed: the user's words and the answers. */
export const recap = (messages: ReadonlyArray<Message>): string | undefined => {
  const lines = messages.flatMap((message) => {
    if (message.role === "user" && message.digest) {
      const { said, notes } = message.digest
      return [...said.map((text) => `User: ${clipMiddle(text, 2000)}`), `Notes on the work: ${clipMiddle(notes, 2000)}`]
    }
    if (message.role === "user") return message.synthetic ? [] : `User: ${clipMiddle(message.text, 2000)}`
    return message.role === "assistant" && message.calls.length === 0 ? `Agent: ${clipMiddle(message.text, 1000)}` : []
  })
  return clipMiddle(lines.join("\n"), 8000) || undefined
}

/** The task with what the user typed during it, which the judge has to hold the work to as well. */
export const steered = (task: Task, typed: string): Task => ({
  ...task,
  text: paragraphs(task.text, `Added by the user during the work: ${typed}`),
})
