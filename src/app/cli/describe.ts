import type { Event } from "../../domain/Event.ts"
import { argumentsOf, type ToolCall } from "../../domain/Message.ts"
import type { TaskResult } from "../../domain/Task.ts"
import { oneLine, plural } from "../../domain/text.ts"
import { formatSpend } from "../../domain/Usage.ts"
import type { Style } from "./output.ts"

export interface Line {
  readonly text: string
  readonly style: Style
}

/** A call by its name and its most telling argument. */
export const describeCall = (call: ToolCall): string => {
  const input = argumentsOf(call)
  const subject =
    input.command ?? input.pattern ?? input.path ?? Object.values(input).find((value) => typeof value === "string")
  return oneLine(`${call.name} ${subject ?? ""}`, 160)
}

export const progressBar = ({ label, percent }: { label: string; percent: number }): string =>
  `${"█".repeat(percent / 5).padEnd(20, "░")} ${String(percent).padStart(3)}% ${label}`

export const describeSuggestions = (suggestions: ReadonlyArray<string>): Array<Line> => [
  ...suggestions.map((text, index) => ({ text: `  ${index + 1}. ${text}`, style: "cyan" }) as const),
  { text: "  Send a number to take one up.", style: "dim" },
]

const describeResult = ({
  status,
  score,
  rounds,
  turns,
  filesChanged,
  usage,
  cost,
  reason,
  branch,
}: TaskResult): Array<Line> => {
  const facts = [
    ...(score === null ? [] : [`score ${score}/10`]),
    plural(rounds, "round"),
    plural(turns, "turn"),
    `${plural(filesChanged.length, "file")} changed`,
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
      return event.maxRounds > 1 ? [{ text: `Round ${event.round} of ${event.maxRounds}`, style: "bold" }] : []
    case "tool_call":
      return [{ text: `→ ${describeCall(event)}`, style: "cyan" }]
    case "tool_result":
      return event.failed
        ? [{ text: `  ${oneLine(event.output.split("\n").slice(-2).join(" "), 240)}`, style: "yellow" }]
        : []
    case "retry":
      if (event.waitMs === 0) return [{ text: event.reason, style: "yellow" }]
      return [
        { text: `${event.reason} Retry ${event.attempt} in ${(event.waitMs / 1000).toFixed(1)} s.`, style: "yellow" },
      ]
    case "testing":
      return [{ text: `Testing: ${event.command}`, style: "cyan" }]
    case "test":
      return event.exitCode === 0
        ? [{ text: "Tests passed.", style: "green" }]
        : [
            { text: event.output.trimEnd().split("\n").slice(-12).join("\n").replace(/^/gm, "  "), style: "dim" },
            { text: `Tests failed with exit code ${event.exitCode}.`, style: "red" },
          ]
    case "verdict":
      return event.verdict
        ? [
            {
              text: `Judge: ${event.verdict.score}/10. ${event.verdict.critique}`,
              style: event.passed ? "green" : "yellow",
            },
            ...event.vetoes.map((veto) => ({ text: `Veto: ${veto}`, style: "red" }) as const),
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
