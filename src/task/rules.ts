import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { type Knowledge, textsOf } from "../agent/context/knowledge.ts"
import { notice } from "../domain/Event.ts"
import { timestamp } from "../domain/id.ts"
import type { Entry } from "../domain/Knowledge.ts"
import { join } from "../domain/path.ts"
import { Settings } from "../domain/Settings.ts"
import { clipMiddle, plural } from "../domain/text.ts"
import type { Verdict } from "../domain/Verdict.ts"
import { Shell } from "../host/shell/Shell.ts"
import { shellWord } from "../host/tests/folder.ts"
import { Workspace } from "../host/Workspace.ts"
import { sentBack } from "../storage/lessons.ts"
import type { BrokenRule, RunningTask } from "./RunningTask.ts"

// Holds work to the user's rules: by their checks, and by what the judge found.

/** The command line for a check: at the project's root, with the changed files that still exist as `"$@"`. */
export const checkLine = Effect.fnUntraced(function* (check: string, changed: ReadonlyArray<string>) {
  const fs = yield* FileSystem
  const { root } = yield* Workspace
  const paths = yield* Effect.filter(changed, (path) => Effect.orElseSucceed(fs.exists(join(root, path)), () => false))
  const words = paths.map((path) => shellWord(path.replace(/^-/, "./-")))
  return `cd ${shellWord(root)} || exit\nset -- ${words.join(" ")}\n${check}`
})

/** Runs the rules' checks in the sandbox, as tests are run. Gives the rules whose check fails. */
export const runChecks = Effect.fn("runChecks")(function* (
  rules: ReadonlyArray<Pick<Entry, "text" | "check">>,
  changed: ReadonlyArray<string>,
) {
  const shell = yield* Shell
  const { test_timeout } = yield* Settings
  const broken: Array<BrokenRule> = []
  for (const { text, check } of rules) {
    if (!check) continue
    const line = yield* checkLine(check, changed)
    const { exitCode, output } = yield* shell.run(line, { mode: "tests", timeoutSeconds: test_timeout })
    const shown = clipMiddle(output.trimEnd(), 1500)
    if (exitCode !== 0)
      broken.push({ rule: text, output: `${shown}\n(exit code ${exitCode} from: ${check})`.trimStart() })
  }
  return broken
})

/** Runs the checks on a round's work. A task that changed nothing is not to blame for what they find. */
export const checkRound = Effect.fnUntraced(function* (
  { knowledge, files, rounds }: RunningTask,
  changed: ReadonlyArray<string>,
) {
  if (changed.length === 0 || knowledge.rules.length === 0) return []
  if (rounds.length === 0) yield* noteUntrustedChecks(knowledge)
  yield* files.beforeChange
  const broken = yield* runChecks(knowledge.rules, changed)
  for (const { rule } of broken) yield* notice(`The check of this rule failed: ${rule}`)
  return broken
})

/** The rules to ask the judge about. A small judge gets only those that no check covers, as it errs more than a check. */
export const rulesToJudge = ({ knowledge, inText }: RunningTask): Array<string> =>
  textsOf(knowledge.rules.filter(({ check }) => !(inText && check)))

/** Whether the judge may yet send the work back for a rule that nothing else checks. */
export const awaitsJudge = ({ knowledge }: RunningTask) =>
  Effect.map(Settings, ({ judge }) => judge && knowledge.rules.some(({ check }) => !check))

/** Whether a rule may send this round back. In a conversation, passing checks are taken at their word, to free the prompt. */
export const maySendBack = Effect.fnUntraced(function* (running: RunningTask, failedChecks: ReadonlyArray<BrokenRule>) {
  if (running.knowledge.rules.length === 0) return false
  return failedChecks.length > 0 || !running.mayBeChat || (yield* awaitsJudge(running))
})

/** The rules that a check or the judge found broken. A check may not cover all of its rule. */
export const brokenRules = (
  running: RunningTask,
  byChecks: ReadonlyArray<BrokenRule>,
  verdict: Verdict | null,
): Array<BrokenRule> => [
  ...byChecks,
  ...rulesToJudge(running).flatMap((text, index) => {
    const found = verdict?.brokenRules?.find(({ rule }) => rule === index + 1)
    return found && !byChecks.some(({ rule }) => rule === text) ? { rule: text, output: found.evidence } : []
  }),
]

export const ruleVeto = ({ rule, output }: BrokenRule): string => `A rule was broken: ${rule}\n${output}`.trimEnd()

/** Counts, for `loop learned`, that these rules have sent work back. */
export const countSentBack = (broken: ReadonlyArray<BrokenRule>) =>
  Effect.forEach(broken, ({ rule }) => Effect.flatMap(timestamp, (time) => sentBack.append({ rule, time })))

export const noteUntrustedChecks = ({ rules }: Knowledge) => {
  const { length } = rules.filter(({ untrustedCheck }) => untrustedCheck)
  const advice = "Read them with `loop learned`, then run `loop trust`."
  return length > 0
    ? notice(`Not running ${plural(length, "check")} of this repository's rules. ${advice}`)
    : Effect.void
}
