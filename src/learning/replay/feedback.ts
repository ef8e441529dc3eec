import * as Option from "effect/Option"
import type { Action, Round, TestRun } from "../../domain/Episode.ts"
import { parseJson, recordOf } from "../../domain/json.ts"
import type { Task } from "../../domain/Task.ts"
import { bullets, clipMiddle, oneLine } from "../../domain/text.ts"

// Feedback is an account of one round, for a model to learn from: sections with a blank line between them.

const MAX_LENGTH = 6000
const MAX_FAILURES = 3
const CUT_NOTE_LENGTH = 36
const SLOW_SECONDS = 5
/** What the agent and the judge said comes last, as it is worded anew each time. */
const OPINIONS = /\n\n(?:Answer|Judge): /

/** Short sections stay whole, and the long ones share what is left, so that none pushes another out. */
export const fitFeedback = (feedback: string, length: number): string => {
  if (feedback.length <= length) return feedback
  const sections = feedback.split("\n\n")
  let left = length - 2 * sections.length
  let share = 0
  for (const [index, size] of sections
    .map((section) => section.length)
    .sort((a, b) => a - b)
    .entries()) {
    share = left / (sections.length - index)
    if (size > share) break
    left -= size
  }
  return sections
    .map((section) => (section.length > share ? clipMiddle(section, Math.max(60, share - CUT_NOTE_LENGTH)) : section))
    .join("\n\n")
}

/** The same for two runs that did the same, however long each took and whatever was said about it. */
export const withoutChance = (feedback: string): string =>
  (feedback.split(OPINIONS)[0] ?? "")
    .replace(
      /\(?\b\d+(\.\d+)? ?(ms|s|sec|seconds)\b\)?|(duration_ms|Time|Start at)\W+[\d.:]+|\b0x[0-9a-f]+|\/(tmp|replays)\/\S+/g,
      "",
    )
    .replace(/\d+ characters left out| +/g, "")

/** The diff shows what an edit wrote, so its path is enough. */
const describeAction = ({ tool, arguments: input, result, failed, seconds = 0 }: Action): string => {
  const { path, command } = recordOf(Option.getOrUndefined(parseJson(input)))
  const subject = command ?? (tool === "edit" || tool === "write" ? path : undefined) ?? input
  const slow = seconds >= SLOW_SECONDS ? ` (${Math.round(seconds)} s)` : ""
  return `${tool} ${oneLine(String(subject), 400)}${slow}${failed ? ` FAILED: ${oneLine(result.slice(-240), 240)}` : ""}`
}

const describeTests = ({ command, exitCode, output, failures = [] }: TestRun): string => {
  const own = failures.filter(({ old }) => !old)
  const named = own.slice(0, MAX_FAILURES).map(({ name, message }) => `${name}: ${message.slice(0, 600)}`)
  const more = own.length > MAX_FAILURES ? [`${own.length - MAX_FAILURES} more failed.`] : []
  const details = exitCode === 0 ? [] : own.length > 0 ? [...named, ...more] : [output]
  return [`Tests (${oneLine(command, 80)}): exit code ${exitCode}`, ...details].join("\n")
}

/** `diff` is the round's change, from `readablePatch`. */
export const feedbackOf = (task: Task, { actions, answer, test, vetoes, verdict }: Round, diff?: string): string => {
  const sections = [
    `Task: ${task.text}`,
    actions.length > 0 && `Actions:\n${bullets(actions.map(describeAction))}`,
    diff && `Diff:\n${diff}`,
    test && describeTests(test),
    oneLine(vetoes.join(" "), 200),
    answer && `Answer: ${oneLine(answer, 200)}`,
    verdict && `Judge: ${verdict.score}/10. ${oneLine([verdict.critique, ...verdict.suggestions].join(" "), 800)}`,
  ]
  const withoutBlankLines = (section: string) =>
    clipMiddle(section, 4 * MAX_LENGTH)
      .replace(/\n\s*\n/g, "\n")
      .trim()
  return fitFeedback(
    sections.flatMap((section) => (section ? withoutBlankLines(section) : [])).join("\n\n"),
    MAX_LENGTH,
  )
}
