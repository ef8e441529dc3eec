import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { parseJson } from "./json.ts"

/** Arguments stay as the model wrote them, so that a broken call can be answered instead of failing the reply. */
export const ToolCall = Schema.Struct({ id: Schema.String, name: Schema.String, arguments: Schema.String })
export type ToolCall = typeof ToolCall.Type

/** A call's arguments for sending back or showing. Broken ones count as none: servers reject a request that has them. */
export const argumentsOf = (call: Pick<ToolCall, "arguments">): Record<string, unknown> =>
  Option.getOrElse(Option.filter(parseJson(call.arguments), Predicate.isRecord), () => ({}))

export const Image = Schema.Struct({ mediaType: Schema.String, base64: Schema.String })
export type Image = typeof Image.Type

/** What is left of the turns that compaction took out. */
export const Digest = Schema.Struct({
  /** The user's own words, one entry a task, oldest first. */
  said: Schema.Array(Schema.String),
  notes: Schema.String,
  skills: Schema.Array(Schema.String),
  todo: Schema.optional(Schema.String),
})
export type Digest = typeof Digest.Type

export const UserMessage = Schema.Struct({
  role: Schema.Literal("user"),
  text: Schema.String,
  /** What the user typed, for showing, where `text` also has attachments or criteria. */
  typed: Schema.optional(Schema.String),
  images: Schema.optional(Schema.Array(Image)),
  /** Written by `loop`, such as a critique, and not by the user. */
  synthetic: Schema.optional(Schema.Boolean),
  /** Typed during a task: it adds to that task, and starts no new one. */
  steering: Schema.optional(Schema.Boolean),
  /** Set on the message that stands for older turns. Its text is made from this. */
  digest: Schema.optional(Digest),
})
export type UserMessage = typeof UserMessage.Type

export const AssistantMessage = Schema.Struct({
  role: Schema.Literal("assistant"),
  text: Schema.String,
  calls: Schema.Array(ToolCall),
  /** What the provider wants back untouched, such as signed reasoning. It is sent to that model alone. */
  native: Schema.optional(Schema.Struct({ model: Schema.String, data: Schema.Unknown })),
})
export type AssistantMessage = typeof AssistantMessage.Type

export const ToolMessage = Schema.Struct({
  role: Schema.Literal("tool"),
  callId: Schema.String,
  name: Schema.String,
  text: Schema.String,
  failed: Schema.Boolean,
  images: Schema.optional(Schema.Array(Image)),
})
export type ToolMessage = typeof ToolMessage.Type

export const Message = Schema.Union(UserMessage, AssistantMessage, ToolMessage)
export type Message = typeof Message.Type

/** A tool as the model is told of it. `parameters` is a JSON Schema. */
export interface ToolSpec {
  readonly name: string
  readonly description: string
  readonly parameters: Record<string, unknown>
}

export const withoutNative = (message: Message): Message =>
  message.role === "assistant" && message.native ? { ...message, native: undefined } : message

/** Whether a message is the user's request for a new piece of work. */
export const startsTask = (message: Message): boolean =>
  message.role === "user" && !message.synthetic && !message.steering

export const interrupted = (call: ToolCall): ToolMessage => ({
  role: "tool",
  callId: call.id,
  name: call.name,
  text: "Interrupted before it finished.",
  failed: true,
})

/** History as every provider accepts it: each call has exactly one result, right after it, and no reply is blank. */
export const wellFormed = (messages: ReadonlyArray<Message>): Array<Message> => {
  const repaired: Array<Message> = []
  let unanswered: ReadonlyArray<ToolCall> = []
  for (const message of messages) {
    if (message.role === "tool") {
      const call = unanswered.find(({ id }) => id === message.callId)
      if (call) repaired.push(message)
      unanswered = unanswered.filter((other) => other !== call)
      continue
    }
    repaired.push(...unanswered.map(interrupted))
    unanswered = message.role === "assistant" ? message.calls : []
    if (message.role === "user" || unanswered.length > 0 || /\S/.test(message.text)) repaired.push(message)
  }
  return [...repaired, ...unanswered.map(interrupted)]
}
