import * as Effect from "effect/Effect"
import { plural } from "../../domain/text.ts"
import { listingCommand } from "../../host/tests/runner.ts"
import { nameFailures } from "../../task/testReport.ts"
import { toTestRun } from "../../task/testRound.ts"
import { exitsEarly } from "./earlyExit.ts"
import { runHiddenTests, scoringOf } from "./hiddenTests.ts"
import { hasTimedOut, passedIn, shortfalls } from "./Scoring.ts"

/** Scores work by a task's hidden tests. Tests that fail even with the real change are left out of the result. */
export const scoreWork = Effect.fnUntraced(function* (
  start: string,
  work: string,
  hiddenTests: string,
  command: string,
) {
  const scoring = yield* scoringOf(hiddenTests)
  // Failures are slow to report, and twenty settle it. Ignored ones would count too, so with those all tests run.
  const maxFailures = scoring.ignored?.length ? undefined : 20
  const toRun = scoring.failToPass ? listingCommand(command, [], maxFailures) : command
  const test = (tree: string, prefix = "") => runHiddenTests(tree, hiddenTests, prefix + toRun, scoring)

  const bySingleTests = Effect.gen(function* () {
    const first = yield* test(work)
    // Mining ran the other tests only once, so one of them that fails alone may be flaky.
    const passed = new Set(passedIn(first))
    const isInDoubt = !hasTimedOut(first) && scoring.failToPass?.every((name) => passed.has(name))
    const run = isInDoubt && shortfalls(first, scoring).length > 0 ? yield* test(work) : first
    const cases = shortfalls(run, scoring)
    const output =
      cases.length > 0 ? `Failed: ${nameFailures(cases)}` : `${plural(passedIn(run).length, "test")} passed.`
    return { exitCode: cases.length > 0 ? 1 : 0, output, cases }
  })

  const result = toTestRun({ ...(yield* scoring.failToPass ? bySingleTests : test(work)), command })
  if (result.exitCode !== 0 || !(yield* exitsEarly(start, work, test))) return result
  return { command, exitCode: 1, output: "The changed code ended the process before the tests had finished." }
})
