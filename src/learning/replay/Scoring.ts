import * as Schema from "effect/Schema"
import type { TestCase } from "../../domain/TestCase.ts"
import { plural } from "../../domain/text.ts"
import { failedCases } from "../../task/testRound.ts"
import type { SuiteResult } from "../../task/tests/runSuite.ts"

/** What mining found out about a task's tests. Without `failToPass`, the command's exit code scores the task. */
export const Scoring = Schema.Struct({
  /** Tests that fail before the real change and pass after it. */
  failToPass: Schema.optional(Schema.Array(Schema.String)),
  /** Tests that fail even with the real change, or only now and then. */
  ignored: Schema.optional(Schema.Array(Schema.String)),
  /** How many tests pass with the real change, so that work cannot pass by making others vanish. */
  passing: Schema.optional(Schema.Number),
  /** Files that the tests need, which come from the project's folder as it is today. */
  borrowed: Schema.optional(Schema.Array(Schema.String)),
  /** The tests run without the project's installed releases, so a replay is kept from those. */
  hideReleases: Schema.optional(Schema.Boolean),
})
export type Scoring = typeof Scoring.Type

/** Where a tree of hidden tests holds its `Scoring`. It goes wherever the tree goes, and is never checked out. */
export const SCORING_FILE = ".loop-scoring.json"

/** Doc tests and Rust's unit tests lie in the code that the agent writes, so they prove nothing. */
const isInSource = (name: string) => /^\S+ (src\/\S+\.rs|doc) > |^[^:]+\.py::\w+\.[\w.]+$/.test(name)

/** The names of the passing tests that can score a task. */
export const passedIn = ({ cases }: SuiteResult): Array<string> =>
  cases.flatMap(({ name, status }) => (status === "passed" && !isInSource(name) ? name : []))

export const hasTimedOut = ({ exitCode }: SuiteResult): boolean => exitCode === 124

/** Makes the `Scoring` of a task from runs of all its tests on the real code. */
export const scoringFrom = (failToPass: ReadonlyArray<string>, runs: ReadonlyArray<SuiteResult>): Scoring => {
  const ignored = new Set(runs.flatMap(failedCases).map(({ name }) => name))
  const counts = runs.map((run) => passedIn(run).filter((name) => !ignored.has(name)).length)
  return { failToPass, ignored: [...ignored], passing: Math.min(...counts) }
}

/** What a run lacks for a pass, as failed cases. */
export const shortfalls = (
  run: SuiteResult,
  { failToPass = [], ignored = [], passing = 0 }: Scoring,
): Array<TestCase> => {
  const excused = new Set(hasTimedOut(run) ? [] : ignored)
  const failed = failedCases(run).filter(({ name }) => !excused.has(name))
  if (failed.length > 0) return failed
  const passed = new Set(passedIn(run).filter((name) => !excused.has(name)))
  const missing = failToPass.filter((name) => !passed.has(name))
  if (missing.length > 0) return missing.map((name) => ({ name, status: "failed", message: "It did not run." }))
  const message = `${plural(passing - passed.size, "test")} that should pass did not run.`
  return passed.size < passing ? [{ name: "other tests", status: "failed", message, whole: true }] : []
}
