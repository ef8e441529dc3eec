import type { ReplyPart } from "./Provider.ts"

// A server that does not know its model's format sends the reasoning as text, between these tags.

const OPEN = "<think>"
const CLOSE = "</think>"

const text = (delta: string): ReplyPart => ({ type: "text", delta })
const reasoning = (delta: string): ReplyPart => ({ type: "reasoning", delta })

/** Where a closing tag may be starting at the end of the text, or the text's length. */
const startOfPartialClose = (said: string): number => {
  const start = said.lastIndexOf("<")
  return start >= 0 && CLOSE.startsWith(said.slice(start)) ? start : said.length
}

/**
 * Turns a `<think>` block that opens a reply into reasoning, as the reply streams. It serves one reply.
 * A tag anywhere else is the answer's own text.
 */
export const makeThinkSplitter = (): ((part: ReplyPart) => Array<ReplyPart>) => {
  let place: "start" | "thought" | "afterThought" | "answer" = "start"
  /** Text that cannot be placed until more of it has come. */
  let held = ""
  let thought = ""
  let hasCalls = false

  const split = (delta: string): Array<ReplyPart> => {
    const said = held + delta
    held = ""
    if (place === "answer") return [text(said)]
    if (place === "thought") {
      const close = said.indexOf(CLOSE)
      const end = close >= 0 ? close : startOfPartialClose(said)
      const piece = said.slice(0, end)
      thought += piece
      if (close < 0) {
        held = said.slice(end)
        return [reasoning(piece)]
      }
      place = "afterThought"
      return [reasoning(piece), ...split(said.slice(close + CLOSE.length))]
    }
    const trimmed = said.trimStart()
    if (place === "start" && trimmed.startsWith(OPEN)) {
      place = "thought"
      return split(trimmed.slice(OPEN.length))
    }
    if (place === "start" ? OPEN.startsWith(trimmed) : trimmed === "") {
      held = said
      return []
    }
    const answer = place === "start" ? said : trimmed
    place = "answer"
    return [text(answer)]
  }

  return (part) => {
    if (part.type === "text") return split(part.delta)
    if (part.type === "call") hasCalls = true
    if (part.type !== "finish") return [part]
    if (place !== "thought") return [text(place === "start" ? held : ""), part]
    // A whole reply that never closes the tag is an answer that starts by naming it.
    return [part.reason === "stop" && !hasCalls ? text(OPEN + thought + held) : reasoning(held), part]
  }
}

/**
 * Drops reasoning that has only its closing tag, as some chat templates put the opening one in the prompt.
 * That shows only once it has streamed, so this mends the stored reply.
 */
export const withoutUnopenedThought = (reply: string): string => {
  const close = /^<\/think>\s*\n/m.exec(reply)
  if (!close) return reply
  const before = reply.slice(0, close.index)
  const isInFence = (before.match(/^\s{0,3}```/gm)?.length ?? 0) % 2 === 1
  return isInFence || before.includes(OPEN) ? reply : reply.slice(close.index + close[0].length)
}
