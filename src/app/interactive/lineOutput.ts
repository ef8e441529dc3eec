import * as Effect from "effect/Effect"
import { oneLine } from "../../domain/text.ts"
import { describeEvent, describeSuggestions, type Line } from "../cli/describe.ts"
import { print, printJson, report } from "../cli/output.ts"
import type { Show, Update } from "./FrontEnd.ts"

export const describeUpdate = (update: Update): Array<Line> => {
  switch (update.type) {
    case "background": {
      const { event, task } = update
      const about = task && event.type === "verdict" ? [`On "${oneLine(task, 60)}":`] : []
      return [...about.map((text) => ({ text, style: "dim" }) as const), ...describeEvent(event)]
    }
    case "suggestions":
      return describeSuggestions(update.suggestions)
    case "failure":
      return [{ text: update.message, style: "red" }]
    case "said":
    case "output":
    case "busy":
    case "idle":
    case "waiting":
    case "statusLine":
      return []
    default:
      return describeEvent(update)
  }
}

/** Replies and the output of commands go to stdout, and the rest to stderr. Only whole lines are written. */
export const showAsLines = (around: (writing: Effect.Effect<void>) => Effect.Effect<void> = (each) => each): Show => {
  let unfinished = ""
  return (update) =>
    Effect.suspend(() => {
      const out: Array<string> = []
      if (update.type === "text") {
        const end = update.delta.lastIndexOf("\n")
        if (end >= 0) out.push(unfinished + update.delta.slice(0, end))
        unfinished = end >= 0 ? update.delta.slice(end + 1) : unfinished + update.delta
      } else if (unfinished && ["usage", "tool_call", "retry", "result", "idle"].includes(update.type)) {
        if (update.type !== "retry") out.push(unfinished)
        unfinished = ""
      }
      if (update.type === "output") out.push(update.format ? update.text.trimEnd() : update.text)
      const writes = [...out.map(print), ...describeUpdate(update).map(({ text, style }) => report(text, style))]
      return writes.length > 0 ? around(Effect.all(writes, { discard: true })) : Effect.void
    })
}

/** The events of `loop run --json`, with `output` and `failure` for commands. */
export const showAsJson: Show = (update) =>
  ["said", "busy", "idle", "waiting", "statusLine", "suggestions"].includes(update.type)
    ? Effect.void
    : printJson(update.type === "background" ? update.event : update)
