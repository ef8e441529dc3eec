import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { randomName } from "../domain/id.ts"
import { parseJson } from "../domain/json.ts"
import type { AssistantMessage, ToolCall, ToolSpec } from "../domain/Message.ts"

const Input = Schema.Union(Schema.parseJson(Schema.Object), Schema.Object)
const WrittenCall = Schema.Union(
  Schema.Struct({ name: Schema.String, arguments: Input }),
  Schema.Struct({ name: Schema.String, parameters: Input }).pipe(Schema.rename({ parameters: "arguments" })),
)

export const newCall = (name: string, input: object): ToolCall => ({
  id: `call_${randomName()}`,
  name,
  arguments: JSON.stringify(input),
})

/** Markup at the start of a line, outside code fences. A reply that only speaks of `<tool_call>` is an answer. */
const hasMarkup = (text: string): boolean =>
  /^\s{0,20}(<tool_call>|<function=|\[TOOL_CALLS\])/m.test(text.replace(/```.*?```/gs, ""))

const unfenced = (text: string) => text.trim().replace(/^```\w*\n(.*)```$/s, "$1")

/** A reply that opens with a call's JSON. Other JSON, which a user may have asked for, names no tool. */
const isBareCall = (text: string, tools: ReadonlyArray<ToolSpec>): boolean => {
  const name = /^\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(arguments|parameters)"/.exec(unfenced(text))?.[1]
  return tools.some((tool) => tool.name === name)
}

export const hasWrittenCall = (text: string, tools: ReadonlyArray<ToolSpec>): boolean =>
  tools.length > 0 && (hasMarkup(text) || isBareCall(text, tools))

/** The prose of a reply, and the JSON of each call that follows it. */
const split = (reply: string): { text: string; written: Array<unknown> } => {
  const parse = (json: string) => Option.getOrUndefined(parseJson(json))
  if (!hasMarkup(reply))
    return { text: "", written: [parse(unfenced(reply)) ?? unfenced(reply).match(/\S.*/g)?.map(parse)].flat() }
  const [text = "", ...blocks] = reply.split("<tool_call>")
  return { text, written: blocks.map((block) => parse(block.slice(0, Math.max(0, block.indexOf("</tool_call>"))))) }
}

/** Some servers pass on a model's calls as text. They are run only if all of them are whole and name real tools. */
export const recoverCalls = (message: AssistantMessage, tools: ReadonlyArray<ToolSpec>): AssistantMessage => {
  if (message.calls.length > 0 || !hasWrittenCall(message.text, tools)) return message
  const { text, written } = split(message.text)
  const calls = written.map((json) =>
    Schema.decodeUnknownOption(WrittenCall)(json).pipe(
      Option.filter(({ name }) => tools.some((tool) => tool.name === name)),
      Option.map(({ name, arguments: input }) => newCall(name, input)),
    ),
  )
  return Option.match(Option.all(calls), {
    onNone: () => message,
    onSome: (found) => ({ ...message, text: text.trim(), calls: found }),
  })
}
