import { argumentsOf, type Message, type ToolCall } from "../../domain/Message.ts"
import { clipMiddle } from "../../domain/text.ts"
import { textTokens, tokensOf } from "./size.ts"

/** Cuts the middle out of a text that is over a number of tokens. */
export const clipTo = (text: string, tokens: number): string => {
  const size = textTokens(text)
  // The note that marks the cut takes room too.
  return size <= tokens ? text : clipMiddle(text, Math.max(2, Math.floor((text.length * tokens) / size) - 48))
}

/** The arguments stay JSON. */
const clipCall = (call: ToolCall, tokens: number): ToolCall => {
  if (textTokens(call.arguments) <= tokens) return call
  const clipped = Object.entries(argumentsOf(call)).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value)
    return [name, textTokens(text) > tokens ? clipTo(text, tokens) : value]
  })
  return { ...call, arguments: JSON.stringify(Object.fromEntries(clipped)) }
}

const clipMessage = (message: Message, tokens: number): Message => {
  if (tokensOf([message]) <= tokens || (message.role === "user" && !message.synthetic)) return message
  const text = clipTo(message.text, tokens)
  if (message.role === "assistant")
    return { ...message, text, calls: message.calls.map((call) => clipCall(call, tokens)) }
  return message.images?.length
    ? { ...message, text: `${text}\n[No room for the image.]`, images: undefined }
    : { ...message, text }
}

const SMALLEST_PIECE = 30

/** Cuts the longest texts until the messages fit, if they can. No message goes, and the user's words stay whole. */
export const shrink = (messages: ReadonlyArray<Message>, tokens: number): ReadonlyArray<Message> => {
  let shrunk = messages
  for (let piece = tokens; tokensOf(shrunk) > tokens && piece >= SMALLEST_PIECE; piece *= 0.8)
    shrunk = messages.map((message) => clipMessage(message, piece))
  return shrunk
}
