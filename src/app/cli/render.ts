import * as Effect from "effect/Effect"
import type { EventSink } from "../../domain/Event.ts"
import { printable } from "../../domain/text.ts"
import { isOutputMerged } from "../../host/stdio.ts"
import { describeEvent, progressBar } from "./describe.ts"
import { print, printJson, report } from "./output.ts"

let resultShown = false

/** Whether a task has told how it ended, so that the process need not say it again on its way out. */
export const hasShownResult = (): boolean => resultShown

export const jsonRenderer: EventSink = (event) =>
  Effect.suspend(() => {
    resultShown ||= event.type === "result"
    return printJson(event)
  })

/**
 * Progress goes to stderr. Text streams as it comes, but nothing tells yet whether it is the answer, so where
 * stdout is not a terminal it streams to stderr, and stdout gets the answer alone. Under `2>&1` that would show
 * the answer twice.
 */
export const makeTextRenderer = (): EventSink => {
  const stream = process.stdout.isTTY || isOutputMerged() ? process.stdout : process.stderr
  let lastText = ""
  let streaming = false

  return Effect.fnUntraced(function* (event) {
    if (event.type === "reasoning") return
    if (event.type === "progress" && process.stderr.isTTY) {
      // The cursor goes back to the start of the line, and a line that wrapped could not be drawn over.
      const bar = printable(progressBar(event)).slice(0, (process.stderr.columns || 80) - 1)
      return void process.stderr.write(`${bar}${event.percent < 100 ? "\r" : "\n"}`)
    }
    if (event.type === "text") {
      lastText = streaming ? lastText + event.delta : event.delta
      streaming = true
      return void stream.write(printable(event.delta))
    }
    if (streaming && !lastText.endsWith("\n")) stream.write("\n")
    streaming = false
    resultShown ||= event.type === "result"
    if (event.type === "result" && event.output && (stream !== process.stdout || event.output !== lastText)) {
      yield* print(event.output.trimEnd())
    }
    for (const { text, style } of describeEvent(event)) yield* report(text, style)
  })
}
