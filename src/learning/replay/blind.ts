import * as Effect from "effect/Effect"
import { relative } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import type { Task } from "../../domain/Task.ts"
import { Workspace } from "../../host/Workspace.ts"
import { outcomeOf } from "../../task/assess.ts"
import type { Tester } from "../../task/RunningTask.ts"
import { type RunOptions, runTask } from "../../task/runTask.ts"
import { failedCases, toTestRun } from "../../task/testRound.ts"
import { runSuite } from "../../task/tests/runSuite.ts"
import { scoringOf } from "./hiddenTests.ts"
import { hasTimedOut } from "./Scoring.ts"
import { scoreWork } from "./scoreWork.ts"

/** Runs the tests that are in the agent's files. Those that no solution gets to pass, as after drift, veto nothing. */
const visibleTester =
  (ignored: ReadonlyArray<string>): Tester =>
  (command) =>
    Effect.gen(function* () {
      const { root, directory } = yield* Workspace
      const run = yield* runSuite({ command, directory: relative(root, directory) })
      const brought = failedCases(run).filter(({ name }) => hasTimedOut(run) || !ignored.includes(name))
      return { ...toTestRun(run, brought), ...(run.exitCode !== 0 && brought.length === 0 && { excused: true }) }
    })

/**
 * Runs a task as it would run for a user: only the visible tests and the judge pick an attempt, call for another round
 * or bring in a stronger model. The hidden tests then take the place of the visible ones, and say whether it is `solved`.
 */
export const runBlind = Effect.fnUntraced(function* (
  task: Task,
  options: RunOptions,
  start: string,
  hiddenTests: string,
) {
  const { ignored = [] } = yield* scoringOf(hiddenTests)
  const outcome = yield* runTask(task, { ...options, tester: visibleTester(ignored), testsAreVisible: true })
  const { result, kept } = outcome
  const hasEnded = result.status === "passed" || result.status === "failed"
  if (!hasEnded || !kept || !task.testCommand) return { ...outcome, solved: false }
  const test = yield* scoreWork(start, kept.snapshot, hiddenTests, task.testCommand)
  return { ...outcome, solved: outcomeOf(task, test, kept.verdict, (yield* Settings).convergence_threshold).passed }
})
