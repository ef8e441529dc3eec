import type { Round, TestRun } from "../domain/Episode.ts"
import type { Task, TaskResult } from "../domain/Task.ts"
import type { Verdict } from "../domain/Verdict.ts"
import { findings, unanswered } from "./judge/criteria.ts"
import { nameFailures } from "./testReport.ts"

/** Whether a round's tests veto it. Failures from before the task do not. */
export const testsFailed = ({ test }: Pick<Round, "test">): boolean => testsVerdict(test) === "failed"

export const testsVerdict = (test: TestRun | null): TaskResult["tests"] => {
  if (!test) return null
  if (test.exitCode === 0) return "passed"
  return test.excused ? "failed_before" : "failed"
}

const testsVeto = ({ exitCode, failures = [], sandboxProblem }: TestRun): string => {
  const brought = failures.filter(({ old }) => !old)
  const names = nameFailures(brought.length > 0 ? brought : failures)
  return `The tests failed (exit code ${exitCode})${names ? `: ${names}` : ""}.${sandboxProblem ? ` ${sandboxProblem}` : ""}`
}

const criteriaVetoes = (task: Task, verdict: Verdict, threshold: number): Array<string> => {
  const met = findings(task, verdict)
  return [
    ...task.success
      .filter((_, index) => met[index] === false)
      .map((text) => `A success criterion was not met: ${text}`),
    ...task.failure
      .filter((_, index) => met[task.success.length + index])
      .map((text) => `A failure criterion was met: ${text}`),
    // Under the pass mark the round fails anyway, and the judge's silence should not count against it twice.
    ...(verdict.score < threshold ? [] : unanswered(task, verdict)).map(
      (text) => `The judge did not answer a criterion: ${text}`,
    ),
  ]
}

/** A veto stops a round from passing, however well it was scored. With no verdict the tests decide. With neither, nothing has passed. */
export const outcomeOf = (
  task: Task,
  test: TestRun | null,
  verdict: Verdict | null,
  threshold: number,
  otherVetoes: ReadonlyArray<string> = [],
) => {
  const vetoes = [
    ...otherVetoes,
    ...(test && testsFailed({ test }) ? [testsVeto(test)] : []),
    ...(verdict ? criteriaVetoes(task, verdict, threshold) : []),
  ]
  return { vetoes, passed: vetoes.length === 0 && (verdict ? verdict.score >= threshold : test !== null) }
}

/** Evidence outranks opinion: passing tests count first, then fewer vetoes, and only then the score. */
const merit = ({ test, vetoes, verdict }: Round): number =>
  (testsFailed({ test }) ? -10_000 : 0) - 100 * vetoes.length + (verdict?.score ?? 0)

/** Of equal rounds the last is kept: it has taken in the most feedback, and its files are in place. */
export const bestRound = (rounds: ReadonlyArray<Round>): Round | undefined => {
  const best = Math.max(...rounds.map(merit))
  return rounds.findLast((round) => merit(round) === best)
}

const PATIENCE = 2

export const hasStalled = (rounds: ReadonlyArray<Round>): boolean => {
  const merits = rounds.map(merit)
  return rounds.length > PATIENCE && Math.max(...merits.slice(-PATIENCE)) <= Math.max(...merits.slice(0, -PATIENCE))
}
