import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Knowledge } from "../agent/context/knowledge.ts"
import { notice } from "../domain/Event.ts"
import { timestamp } from "../domain/id.ts"
import type { Entry } from "../domain/Knowledge.ts"
import { Settings } from "../domain/Settings.ts"
import { clipMiddle, plural } from "../domain/text.ts"
import type { Verdict } from "../domain/Verdict.ts"
import { Shell } from "../host/shell/Shell.ts"
import { shellWord } from "../host/tests/folder.ts"
import { Workspace } from "../host/Workspace.ts"
import { sentBack } from "../storage/lessons.ts"

// Holds work to the user's rules: by their checks, and by what the judge found.

export interface BrokenRule {
  readonly rule: string
  /** What shows it: the check with its output, or the judge's words. */
  readonly output: string
}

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
    const shown = clipMiddle(output.trimEnd(), 2000) || `(exit code ${exitCode})`
    if (exitCode !== 0) broken.push({ rule: text, output: `$ ${check}\n${shown}` })
  }
  return broken
})

/** The rules that a check or the judge found broken. A check may not cover all of its rule. */
export const brokenRules = (
  rules: ReadonlyArray<Entry>,
  byChecks: ReadonlyArray<BrokenRule>,
  verdict: Verdict | null,
): Array<BrokenRule> => [
  ...byChecks,
  ...rules.flatMap(({ text }, index) => {
    const found = verdict?.brokenRules?.find(({ rule }) => rule === index + 1)
    return found && !byChecks.some(({ rule }) => rule === text) ? { rule: text, output: found.evidence } : []
  }),
]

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
