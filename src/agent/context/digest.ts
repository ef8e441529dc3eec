import { type Digest, type Message, startsTask, type UserMessage } from "../../domain/Message.ts"
import { paragraphs, tagged } from "../../domain/text.ts"
import { clipTo } from "./shrink.ts"
import { textTokens } from "./size.ts"

/** The most that each part of a digest may take, as a share of the room for history. */
const SHARE = { task: 0.3, earlierTasks: 0.1, skills: 0.25, todo: 0.05 }

export const digestOf = (messages: ReadonlyArray<Message>): Digest | undefined =>
  messages[0]?.role === "user" ? messages[0].digest : undefined

/** The user's words, one entry a task, with what they typed during it. */
const wordsIn = (messages: ReadonlyArray<Message>): Array<string> => {
  const said = [...(digestOf(messages)?.said ?? [])]
  for (const message of messages) {
    if (startsTask(message)) said.push(message.text)
    else if (message.role === "user" && message.steering) said.push(paragraphs(said.pop(), message.text))
  }
  return said
}

const resultsOf = (tool: string, messages: ReadonlyArray<Message>): Array<string> =>
  messages.flatMap((message) =>
    message.role === "tool" && message.name === tool && !message.failed ? message.text : [],
  )

/** The last texts that fit together. */
const latest = (texts: ReadonlyArray<string>, tokens: number): Array<string> => {
  let left = tokens
  const firstLeftOut = texts.findLastIndex((text) => {
    left -= textTokens(tagged("user", text))
    return left < 0
  })
  return texts.slice(firstLeftOut + 1)
}

/** Everything where it fits. Otherwise long entries are cut, and then all go but the first and the latest. */
const fitWords = (said: ReadonlyArray<string>, tokens: number): Array<string> => {
  if (latest(said, tokens).length === said.length) return [...said]
  const [first = "", ...rest] = said.map((text) => clipTo(text, tokens / 3))
  return [first, ...latest(rest, tokens - textTokens(first))]
}

/**
 * What no summary is trusted with: the user's own words, the skills that were loaded and the checklist.
 * `taskGoesOn` says that the last task in `older` is the one at hand, which gets room of its own.
 */
export const keptVerbatim = (
  older: ReadonlyArray<Message>,
  room: number,
  taskGoesOn: boolean,
): Omit<Digest, "notes"> => {
  const before = digestOf(older)
  const said = wordsIn(older)
  const task = taskGoesOn ? said.splice(-1) : []
  const skills = [...new Set([...(before?.skills ?? []), ...resultsOf("skill", older)].reverse())].reverse()
  const todo = resultsOf("todo", older).at(-1) ?? before?.todo
  const whole = latest(skills, room * SHARE.skills)
  // A skill that no longer fits leaves its start, so that the model knows to load it again.
  const cut = skills.slice(0, skills.length - whole.length).map((text) => clipTo(text, 60))
  return {
    said: [...fitWords(said, room * SHARE.earlierTasks), ...task.map((text) => clipTo(text, room * SHARE.task))],
    skills: [...latest(cut, room * SHARE.todo), ...whole],
    todo: todo && clipTo(todo, room * SHARE.todo),
  }
}

export const digestMessage = (digest: Digest): UserMessage => ({
  role: "user",
  synthetic: true,
  digest,
  text: paragraphs(
    "Older turns were taken out to save room. Here are the user's own words, oldest first, and notes on the work so far.",
    ...digest.said.map((text) => tagged("user", text)),
    ...digest.skills.map((text) => tagged("loaded_skill", text)),
    tagged("todo", digest.todo),
    tagged("notes", digest.notes),
  ),
})
