import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { TestRun } from "../domain/Episode.ts"
import { emit, notice } from "../domain/Event.ts"
import { isAboutFailingTests, isQuestion } from "../domain/intent.ts"
import type { TestCase } from "../domain/TestCase.ts"
import { Workspace } from "../host/Workspace.ts"
import { document } from "../storage/records.ts"
import { type RunningTask, releaseFiles } from "./RunningTask.ts"
import { mayRun, planTests, type TestPlan } from "./testPlan.ts"
import { newFailures, runAtStart } from "./tests/baseline.ts"
import { runInCopy } from "./tests/runInCopy.ts"
import { COMMAND_CASE, runSuite, type SuiteResult } from "./tests/runSuite.ts"

/** In a conversation, tests that take longer than this run in the background. */
const QUICK_SECONDS = 10
const MAX_FAILURES = 200

const slowSuites = document("slow-tests.json", Schema.Struct({ commands: Schema.Array(Schema.String) }))

export const failedCases = ({ cases }: SuiteResult): Array<TestCase> =>
  cases.filter(({ status }) => status === "failed")

/** A suite's result as it is shown and stored. With `brought`, the other failures are marked as old. */
export const toTestRun = (result: SuiteResult, brought?: ReadonlyArray<TestCase>): TestRun => {
  const { command, exitCode, output, sandboxProblem } = result
  const fresh = brought && new Set(brought)
  const failures = (exitCode === 0 ? [] : failedCases(result))
    .filter(({ name }) => name !== COMMAND_CASE)
    .map((each) => ({ name: each.name, message: each.message, ...(fresh && !fresh.has(each) && { old: true }) }))
    .toSorted((a, b) => Number("old" in a) - Number("old" in b))
  return {
    command,
    exitCode,
    output,
    ...(sandboxProblem && { sandboxProblem }),
    ...(failures.length > 0 && { failures: failures.slice(0, MAX_FAILURES) }),
  }
}

/** The tests that a round calls for. With no change there is nothing to test, unless the task is about the tests. */
export const testsFor = Effect.fnUntraced(function* (
  { task, mayBeChat, readOnly, rounds }: RunningTask,
  changed: ReadonlyArray<string>,
) {
  const plan = readOnly ? undefined : yield* planTests(task, changed)
  if (!plan || changed.length > 0 || rounds.some(({ test }) => test) || isAboutFailingTests(task.text)) return plan
  const isWanted = plan.source === "named" || (plan.source === "config" && !isQuestion(task.text))
  return isWanted && !mayBeChat ? plan : undefined
})

/** The old failures that the task is there to fix: those that it names, or all if it is about failing tests. */
const failuresToFix = ({ task, inText }: RunningTask, before: SuiteResult): ReadonlyArray<string> => {
  const names = failedCases(before).map(({ name }) => name)
  const named = names.filter((name) => {
    const own = name.split(/::| > |\.(?=test)/i).at(-1) ?? name
    return own.length >= 8 && task.text.includes(own)
  })
  if (named.length > 0) return named
  return isAboutFailingTests(task.text) ? names : (inText?.targets ?? [])
}

/**
 * Tells the failures that a change brought from those that it found. `atStart` runs the tests as they were before it.
 * Old failures are excused unless they are `toFix`. `notRun` is set where the tests cannot run here at all.
 */
export const compareWithStart = Effect.fnUntraced(function* <E, R>(
  now: SuiteResult,
  atStart: Effect.Effect<SuiteResult, E, R>,
  toFix: (before: SuiteResult) => ReadonlyArray<string> = () => [],
) {
  if (now.exitCode === 0) return { test: toTestRun(now), brought: [], notRun: now.notRun }
  const before = yield* atStart
  const [brought, due] = [newFailures(now, before), toFix(before)]
  const excused = brought.length === 0 && !failedCases(now).some(({ name }) => due.includes(name))
  const own = before.sandboxProblem ? { ...now, sandboxProblem: undefined } : now
  const test: TestRun = { ...toTestRun(own, brought), ...(excused && { excused }) }
  return { test, brought, notRun: excused ? now.notRun : undefined }
})

/** What a run of the tests says of a task's work. Null where they cannot run here at all. */
const assessRun = Effect.fnUntraced(function* (running: RunningTask, plan: TestPlan, now: SuiteResult) {
  // A command of the user's that reports no single tests has nothing to compare.
  const isOpaque =
    plan.source === "config" && (now.notRun || failedCases(now).some(({ name }) => name === COMMAND_CASE))
  if (plan.source === "named" || isOpaque) return toTestRun(now)

  const atStart =
    running.atStart?.command === plan.command
      ? Effect.succeed(running.atStart)
      : runAtStart(yield* running.files.start, plan, { takenAt: running.began })
  const { test, brought, notRun } = yield* compareWithStart(now, atStart, (before) => failuresToFix(running, before))
  // These tests pass for the user, so they are no old failures. A replay has nobody to tell, and makes do.
  if (now.sandboxProblem && brought.length === 0 && !running.isReplay) return toTestRun(now)
  return notRun ? yield* Effect.as(notice(`Nothing was tested. ${notRun}`), null) : test
})

/** Runs the tests in place if they are quick. Otherwise it lets go of the files, and runs them on a copy. */
const runWithoutHoldingUp = Effect.fnUntraced(function* (running: RunningTask, plan: TestPlan, snapshot: string) {
  const { command } = plan
  const slow = (yield* Effect.orElseSucceed(slowSuites.read, () => undefined))?.commands ?? []
  if (!slow.includes(command)) {
    yield* emit({ type: "testing", command })
    const quick = yield* Effect.timeoutOption(runSuite(plan), `${QUICK_SECONDS} seconds`)
    if (Option.isSome(quick)) return quick.value
    yield* slowSuites.write({ commands: [...slow, command] })
  }
  yield* releaseFiles(running)
  yield* emit({ type: "testing", command, final: true })
  return yield* runInCopy(snapshot, plan)
})

const runAndCompare = Effect.fnUntraced(function* (
  running: RunningTask,
  plan: TestPlan,
  snapshot: string,
  inPlace: boolean,
) {
  const { command, source } = plan
  if (!inPlace && running.mayBeChat && source !== "named" && !running.inText && !(yield* Workspace).origin)
    return yield* assessRun(running, plan, yield* runWithoutHoldingUp(running, plan, snapshot))
  yield* emit({ type: "testing", command })
  if (running.tester) return { command, ...(yield* running.tester(command, snapshot)) }
  const unchanged = running.atStart?.command === command && snapshot === (yield* running.files.start)
  return yield* assessRun(running, plan, (unchanged && running.atStart) || (yield* runSuite(plan)))
})

/** Tests the files as a round left them. Null where nothing was tested. */
export const testRound = Effect.fn("testRound")(function* (
  running: RunningTask,
  plan: TestPlan,
  snapshot: string,
  inPlace: boolean,
) {
  if (!(yield* mayRun(plan)))
    return yield* Effect.as(notice(`Nothing was tested: \`${plan.command}\` was not allowed to run.`), null)
  yield* running.files.beforeChange
  const test: TestRun | null = yield* runAndCompare(running, plan, snapshot, inPlace)
  if (test) yield* emit({ type: "test", ...test })
  return test
})
