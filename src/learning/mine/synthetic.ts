import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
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
import { findSetup, makeTrial, type TestSetup, verifiedIn } from "./trial.ts"

const MIN_TIMEOUT_SECONDS = 20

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
  return { runs, passing, seconds: Duration.toSeconds(time) }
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

  const examine = Effect.fnUntraced(function* (target: Target) {
    const copy = copies.get(target.id)
    if (copy) return { reason: "hasCopy", detail: copy } satisfies Skip
    const { runs, passing, seconds } = yield* today
    const snapshot = yield* withFile(fixed, target.path, target.stubbed())
    // A stub can leave a test waiting for ever.
    const timeoutSeconds = Math.min(test_timeout, Math.ceil(Math.max(MIN_TIMEOUT_SECONDS, 3 * seconds)))
    const test = yield* makeTrial(hiddenTests, setup, timeoutSeconds)
    const verified = verifiedIn(setup, { snapshot, fixed, hiddenTests })
    const broken = (run: SuiteResult) => failedCases(run).filter(({ name }) => passing.has(name))
    // A test that fails with the stub's own message is no flake.
    const byStub = (run: SuiteResult) => broken(run).filter(({ message }) => message.includes(STUB_MESSAGE))

    const first = yield* test(snapshot, target.likelyTests)
    if (first.notRun || hasTimedOut(first)) return skipAfter(first.notRun ? "breaksLoading" : "untested", first)
    if (passing.size === 0)
      return first.exitCode !== 0 && first.output.includes(STUB_MESSAGE) ? verified({}) : skipAfter("untested", first)

    const hasRunAll = target.likelyTests.length === 0
    const second = byStub(first).length > 0 || (hasRunAll && broken(first).length === 0) ? first : yield* test(snapshot)
    const failedFirst = new Set(broken(first).map(({ name }) => name))
    const twice = broken(second).filter(({ name, whole }) => !whole && failedFirst.has(name))
    const failToPass = (byStub(second).length > 0 ? byStub(second) : twice).map(({ name }) => name)
    if (failToPass.length === 0) return { reason: "untested", detail: "" } satisfies Skip
    return verified(scoringFrom(failToPass, runs))
  }, Effect.scoped)

  return targets.map((target) => ({
    id: target.id,
    title: `${target.fullName} in ${target.path}`,
    examine: examine(target),
    text: () => Effect.succeed(wordingOf(target)),
  }))
})
