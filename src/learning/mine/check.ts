import * as Effect from "effect/Effect"
import { isTestFile } from "../../task/judge/evidence.ts"
import { failedCases } from "../../task/testRound.ts"
import { newFailures } from "../../task/tests/baseline.ts"
import type { SuiteResult } from "../../task/tests/runSuite.ts"
import { harnessAmong } from "../replay/hiddenTests.ts"
import { hasTimedOut, passedIn, scoringFrom } from "../replay/Scoring.ts"
import { MAX_CODE_FILES, type Skip, skipAfter } from "./Candidate.ts"
import { lacksModules } from "./goModules.ts"
import type { TaskTrees } from "./trees.ts"
import { FIRST_FILES, filesWith, makeTrial, type TestSetup, verifiedIn } from "./trial.ts"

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

const passingIn = (run: SuiteResult) => {
  const passed = new Set(passedIn(run))
  return (name: string) => passed.has(name)
}

/** Those of the tests that a run had as failed, or never got to. */
const notPassingIn = (run: SuiteResult, names: ReadonlyArray<string>) => {
  const others = new Set(run.cases.flatMap(({ name, status }) => (status === "failed" ? [] : name)))
  return names.filter((name) => !others.has(name))
}

/**
 * Finds the tests that a commit turns from failing to passing. They have to fail twice and pass twice. The `touched`
 * test files go first, as most commits that make no task show it there, and the whole suite runs only once.
 */
const verifyOn = Effect.fnUntraced(function* (trees: TaskTrees, setup: TestSetup, touched: ReadonlyArray<string>) {
  const { snapshot, fixed, hiddenTests } = trees
  const test = yield* makeTrial(hiddenTests, setup)
  const verified = verifiedIn(setup, trees)

  const before = yield* test(snapshot, touched)
  if (before.exitCode === 0) return skipAfter("passesBefore", before)
  const after = yield* test(fixed, touched)
  const turned = newFailures(before, after).length > 0 ? notPassingIn(before, passedIn(after)) : []
  if (hasTimedOut(after) || (turned.length === 0 && after.exitCode !== 0))
    return skipAfter(lacksModules(after) ? "needsModules" : "failsAfter", after)

  // Where the runner names no test that turned, the exit code has to do, and one more run makes up for that.
  if (turned.length === 0) {
    for (const tree of [fixed, snapshot, fixed]) {
      const run = yield* test(tree)
      if ((run.exitCode === 0) !== (tree === fixed)) return skipAfter("flaky", run)
    }
    return verified({})
  }

  const whole = yield* test(fixed)
  if (hasTimedOut(whole)) return skipAfter("failsAfter", whole)
  // Code that does not compile or load fails every time.
  const isCertain =
    !hasTimedOut(before) && failedCases(before).every((each) => each.whole) && before.notRun !== undefined
  const again = isCertain ? before : yield* test(snapshot, filesWith(turned, touched))
  const failToPass = again.exitCode === 0 ? [] : notPassingIn(again, turned.filter(passingIn(whole)))
  if (failToPass.length === 0) return skipAfter("flaky", whole)
  const { ignored = [], ...scoring } = scoringFrom(failToPass, [whole])
  // A test that failed on its own and passed among the others is unsteady.
  const unsteady = failedCases(after)
    .map(({ name }) => name)
    .filter(passingIn(whole))
  return verified({ ...scoring, ignored: [...ignored, ...unsteady], passing: (scoring.passing ?? 0) - unsteady.length })
}, Effect.scoped)

/** A commit that touches many test files, as a new name does, usually shows in the first few. */
export const verify: typeof verifyOn = Effect.fnUntraced(function* (trees, setup, touched) {
  const first = yield* verifyOn(trees, setup, touched.slice(0, FIRST_FILES))
  if (!("reason" in first) || touched.length <= FIRST_FILES) return first
  return yield* verifyOn(trees, setup, touched.slice(FIRST_FILES))
})
