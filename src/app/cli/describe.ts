import type { TestRun } from "../../domain/Episode.ts"
import type { Event } from "../../domain/Event.ts"
import { argumentsOf, type ToolCall } from "../../domain/Message.ts"
import type { TaskResult } from "../../domain/Task.ts"
import { oneLine, plural } from "../../domain/text.ts"
import { formatSpend } from "../../domain/Usage.ts"
import { nameFailures } from "../../task/testReport.ts"
import type { Style } from "./output.ts"

export interface Line {
  readonly text: string
  readonly style: Style
}

/** A call by its name and its most telling argument. */
export const describeCall = (call: ToolCall & { readonly attempt?: number }): string => {
  const input = argumentsOf(call)
  const subject =
    input.command ?? input.pattern ?? input.path ?? Object.values(input).find((value) => typeof value === "string")
  return oneLine(`${call.name} ${subject ?? ""}`, 160) + (call.attempt ? ` (attempt ${call.attempt})` : "")
}

export const progressBar = ({ label, percent }: { label: string; percent: number }): string =>
  `${"█".repeat(percent / 5).padEnd(20, "░")} ${String(percent).padStart(3)}% ${label}`

export const describeSuggestions = (suggestions: ReadonlyArray<string>): Array<Line> => [
  ...suggestions.map((text, index) => ({ text: `  ${index + 1}. ${text}`, style: "cyan" }) as const),
  { text: "  Send a number to take one up.", style: "dim" },
]

const MAX_FAILURES_SHOWN = 3

const describeTestRun = ({ exitCode, output, failures = [], excused }: TestRun): Array<Line> => {
  if (exitCode === 0) return [{ text: "Tests passed.", style: "green" }]
  if (excused)
    return [
      {
        text: `No new test failures. Failing before the task too: ${nameFailures(failures) || "the test command"}`,
        style: "yellow",
      },
    ]
  const details = failures
    .slice(0, MAX_FAILURES_SHOWN)
    .map(({ name, message }) => `${name}\n${message.split("\n").slice(0, 8).join("\n").replace(/^/gm, "  ")}`)
  const shown = details.join("\n") || output.trimEnd().split("\n").slice(-12).join("\n")
  const count = failures.length > 0 ? `: ${plural(failures.length, "failure")}` : ` with exit code ${exitCode}`
  return [
    { text: shown.replace(/^/gm, "  "), style: "dim" },
    { text: `Tests failed${count}.`, style: "red" },
  ]
}

/** What a task did to the files, and whether any test has looked at that. */
export const describeChanges = ({ filesChanged, tests }: TaskResult): string =>
  `${plural(filesChanged.length, "file")} changed${filesChanged.length > 0 && tests === null ? ", not tested" : ""}`

const describeResult = (result: TaskResult): Array<Line> => {
  const { status, score, rounds, turns, usage, cost, reason, branch } = result
  const facts = [
    ...(score === null ? [] : [`score ${score}/10`]),
    plural(rounds, "round"),
    plural(turns, "turn"),
    describeChanges(result),
  ]
  const style = status === "passed" || status === "finished" ? "green" : "red"
  return [
    ...(reason ? [{ text: reason, style } as const] : []),
    ...(branch ? [{ text: `The work is kept on the branch ${branch}.`, style: "yellow" } as const] : []),
    { text: `${status}: ${facts.join(", ")}`, style },
    { text: formatSpend(usage, cost), style: "dim" },
  ]
}

/** The lines of progress that an event is worth. Streamed text is the caller's to show. */
export const describeEvent = (event: Event): Array<Line> => {
  switch (event.type) {
    case "round":
      return event.round > 1 ? [{ text: `Round ${event.round} of ${event.maxRounds}`, style: "bold" }] : []
    case "tool_call":
      return [{ text: `→ ${describeCall(event)}`, style: "cyan" }]
    case "tool_result": {
      // A failed edit says why in its first line, and then quotes the file.
      const telling = event.name === "edit" ? event.output.split("\n", 1) : event.output.split("\n").slice(-2)
      return event.failed ? [{ text: `  ${oneLine(telling.join(" "), 240)}`, style: "yellow" }] : []
    }
    case "retry":
      if (event.waitMs === 0) return [{ text: event.reason, style: "yellow" }]
      return [
        { text: `${event.reason} Retry ${event.attempt} in ${(event.waitMs / 1000).toFixed(1)} s.`, style: "yellow" },
      ]
    case "testing":
      return [{ text: `Testing: ${event.command}`, style: "cyan" }]
    case "test":
      return describeTestRun(event)
    case "verdict":
      return event.verdict
        ? [
            ...event.vetoes.map((veto) => ({ text: `Not passed. ${veto}`, style: "red" }) as const),
            {
              text: `Judge: ${event.verdict.score}/10. ${event.verdict.critique}`,
              style: event.passed ? "green" : "yellow",
            },
          ]
        : []
    case "progress":
      return event.milestone ? [{ text: progressBar(event), style: "dim" }] : []
    case "notice":
      return [{ text: event.message, style: "yellow" }]
    case "result":
      return describeResult(event)
    default:
      return []
  }
}
