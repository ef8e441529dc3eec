import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import type { TestCase } from "../../domain/TestCase.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { failedCases } from "../../task/testRound.ts"
import type { SuiteResult } from "../../task/tests/runSuite.ts"
import { hasTimedOut, passedIn, scoringFrom } from "../replay/Scoring.ts"
import { withBorrowed } from "./borrowed.ts"
import { type Skip, skipAfter } from "./Candidate.ts"
import { findCopies, findTargets, type Target } from "./functions.ts"
import { STUB_MESSAGE } from "./stub.ts"
import { harnessOf, withFile } from "./trees.ts"
import { filesWith, findSetup, makeTrial, type TestSetup, verifiedIn } from "./trial.ts"

const MIN_TIMEOUT_SECONDS = 20
/** A stub can break hundreds of tests, and a runner takes far longer over a failure than over a pass. */
const ENOUGH_FAILURES = 5

const namesOf = (cases: ReadonlyArray<TestCase>) => cases.map(({ name }) => name)

const wordingOf = ({ fullName, path, helpers }: Target): string =>
  [
    `Implement \`${fullName}\` in ${path}. It has its signature and docs, but only fails with "${STUB_MESSAGE}".`,
    helpers > 0 && "Add any helper functions that it needs.",
    "Make it do what its docs, its callers and the tests expect.",
  ]
    .filter(Boolean)
    .join(" ")

/** Runs today's tests twice. That serves every task, as today's code is the real solution of each. */
const testToday = Effect.fnUntraced(function* (today: string, hiddenTests: string, setup: TestSetup) {
  const test = yield* makeTrial(hiddenTests, setup)
  const [time, first] = yield* Effect.timed(test(today))
  const runs = hasTimedOut(first) ? [first] : [first, yield* test(today)]
  const broken = runs.find(
    (run) => run.notRun || hasTimedOut(run) || (run.exitCode !== 0 && passedIn(run).length === 0),
  )
  if (broken)
    return yield* new SetupError({
      message: `Synthetic tasks need tests that pass today, in a sandbox with no network. \`${setup.tests.command}\` said:\n${skipAfter("failsAfter", broken).detail}`,
    })
  const unsteady = new Set(runs.flatMap(failedCases).map(({ name }) => name))
  const passing = new Set(passedIn(first).filter((name) => !unsteady.has(name)))
  return { runs, passing, failing: unsteady.size, seconds: Duration.toSeconds(time) }
}, Effect.scoped)

/** Each function of today's code as a candidate for a task: it is taken out, and the tests have to notice. */
export const functionCandidates = Effect.fnUntraced(function* (tests: Tests) {
  const { test_timeout } = yield* Settings
  const setup = yield* findSetup(tests)
  const fixed = yield* withBorrowed(yield* (yield* Snapshots).take, setup.borrowed)
  const hiddenTests = yield* harnessOf(fixed, tests)
  const targets = yield* findTargets(fixed, hiddenTests, tests)
  const copies = yield* findCopies(targets, setup.origin)
  const today = yield* Effect.cached(testToday(fixed, hiddenTests, setup))

  /** Takes a function out, and runs these test files, or with none the whole suite. */
  const tryWith = Effect.fnUntraced(function* (target: Target, files: ReadonlyArray<string>) {
    const { runs, passing, failing, seconds } = yield* today
    const snapshot = yield* withFile(fixed, target.path, target.stubbed())
    // A stub can leave a test waiting for ever.
    const timeoutSeconds = Math.min(test_timeout, Math.ceil(Math.max(MIN_TIMEOUT_SECONDS, 3 * seconds)))
    const test = yield* makeTrial(hiddenTests, setup, timeoutSeconds)
    const verified = verifiedIn(setup, { snapshot, fixed, hiddenTests })
    const brokenIn = (run: SuiteResult) => failedCases(run).filter(({ name }) => passing.has(name))

    const run = yield* test(snapshot, files, failing + ENOUGH_FAILURES)
    if (hasTimedOut(run)) return { reason: "hangs", detail: "" } satisfies Skip
    if (run.notRun) return skipAfter("breaksLoading", run)
    if (passing.size === 0)
      return run.exitCode !== 0 && run.output.includes(STUB_MESSAGE) ? verified({}) : skipAfter("untested", run)

    const broken = namesOf(brokenIn(run))
    if (broken.length === 0) return { reason: "untested", detail: "" } satisfies Skip
    // A test that fails with the stub's own message is no flake. Any other has to fail twice.
    const byStub = namesOf(brokenIn(run).filter(({ message }) => message.includes(STUB_MESSAGE)))
    if (byStub.length > 0) return verified(scoringFrom(byStub, runs))
    const again = yield* test(snapshot, filesWith(broken, files), failing + 2 * ENOUGH_FAILURES)
    const twice = namesOf(brokenIn(again)).filter((name) => broken.includes(name))
    return twice.length > 0 ? verified(scoringFrom(twice, runs)) : skipAfter("flaky", again)
  }, Effect.scoped)

  const examine = Effect.fnUntraced(function* (target: Target) {
    const copy = copies.get(target.id)
    if (copy) return { reason: "hasCopy", detail: copy } satisfies Skip
    const withWholeSuite = { later: tryWith(target, []) }
    if (target.likelyTests.length === 0) return withWholeSuite
    const found = yield* tryWith(target, target.likelyTests)
    return "reason" in found && found.reason === "untested" ? withWholeSuite : found
  })

  return targets.map((target) => ({
    id: target.id,
    title: `${target.fullName} in ${target.path}`,
    examine: examine(target),
    text: () => Effect.succeed(wordingOf(target)),
  }))
})
