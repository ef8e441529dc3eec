import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { isTestFile } from "../../task/judge/evidence.ts"
import { emptyCopy } from "../replay/copy.ts"
import { scoreWork } from "../replay/earlyExit.ts"
import { harnessAmong } from "../replay/hiddenTests.ts"
import type { Tests } from "./testCommand.ts"
import type { CommitTrees } from "./trees.ts"

const MAX_CODE_FILES = 20

/** Why a commit makes no task, as the words that follow a count of commits. */
export const reasons = {
  first: "had no parent",
  noTests: "changed no tests",
  noCode: "changed no code",
  tooLarge: `changed over ${MAX_CODE_FILES} files of code`,
  failsAfter: "failed their own tests",
  passesBefore: "had tests that pass without the change",
  flaky: "had flaky tests",
} as const

export interface Skip {
  readonly reason: keyof typeof reasons
  /** Of the test run that decided it. */
  readonly output?: string
}

const isProse = (path: string) => /\.(md|markdown|rst|adoc)$/i.test(path)

/** What the list of changed files rules out. */
export const screen = (paths: ReadonlyArray<string>, command: string): Skip | undefined => {
  const harness = harnessAmong(paths, command)
  const code = paths.filter((path) => !harness.has(path) && !isProse(path))
  const named = command.split(/\s+/)
  if (!paths.some((path) => isTestFile(path) || named.includes(path))) return { reason: "noTests" }
  if (code.length === 0) return { reason: "noCode" }
  return code.length > MAX_CODE_FILES ? { reason: "tooLarge" } : undefined
}

/** Each run in turn: whether it has the real fix, and what a surprise means. */
const trials = [
  { withFix: true, otherwise: "failsAfter" },
  { withFix: false, otherwise: "passesBefore" },
  { withFix: true, otherwise: "flaky" },
  { withFix: false, otherwise: "flaky" },
  { withFix: true, otherwise: "flaky" },
] as const

/** Scores the real fix and an empty change, by the very code that will score an agent's work. */
export const verify = Effect.fnUntraced(function* (
  { snapshot, fixed, hiddenTests }: CommitTrees,
  { command, directory }: Tests,
) {
  const copy = Layer.provideMerge(Layer.fresh(Snapshots.layer), Layer.succeed(Workspace, yield* emptyCopy(directory)))
  for (const { withFix, otherwise } of trials) {
    const run = scoreWork(snapshot, withFix ? fixed : snapshot, hiddenTests, command)
    const { exitCode, output } = yield* Effect.provide(run, copy)
    if ((exitCode === 0) !== withFix) return { reason: otherwise, output } satisfies Skip
  }
  return undefined
}, Effect.scoped)
