import { type Message, startsTask, typedPart } from "../../domain/Message.ts"
import { clipMiddle } from "../../domain/text.ts"

const TASKS = 3
const MESSAGES_PER_TASK = 16
const LONGEST_REPLY = 4000

const shortened = (message: Message): Message =>
  message.role === "tool"
    ? message
    : { ...message, text: message.role === "user" ? typedPart(message.text) : clipMiddle(message.text, LONGEST_REPLY) }

/** The end of a conversation, short enough to show again: its last tasks, each with its last steps. */
export const recentTurns = (messages: ReadonlyArray<Message>): Array<Message> => {
  const found = messages.flatMap((message, index) => (startsTask(message) ? index : [])).slice(-TASKS)
  const starts = found.length > 0 ? found : [0]
  return starts.flatMap((start, nth) => {
    const [request, ...steps] = messages.slice(start, starts[nth + 1])
    const last = steps.slice(-MESSAGES_PER_TASK)
    // A result cannot be shown without its call.
    const first = last.findIndex(({ role }) => role !== "tool")
    return [request ?? [], first < 0 ? [] : last.slice(first)].flat().map(shortened)
  })
}
