import type { Round, TestRun } from "../domain/Episode.ts"
import type { Task } from "../domain/Task.ts"
import type { Verdict } from "../domain/Verdict.ts"

export const hasCriteria = ({ success, failure }: Task): boolean => success.length + failure.length > 0

const wording = (text: string) =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()

/** What the judge found of each criterion, success ones first. Judges reword them, so the match is loose. */
const findings = (task: Task, verdict: Verdict): Array<boolean | undefined> => {
  const asked = [...task.success, ...task.failure].map(wording)
  const given = verdict.criteria.map(({ criterion, met }) => ({ said: wording(criterion), met }))
  const reworded = given.filter(({ said }) => !asked.includes(said))
  return asked.map((criterion, index) => {
    const inPlace = given.length === asked.length ? reworded.find((each) => each === given[index]) : undefined
    const found =
      given.find(({ said }) => said === criterion) ?? reworded.find(({ said }) => said.includes(criterion)) ?? inPlace
    return found?.met
  })
}

/** What stops a round from passing, however well it was scored. */
const vetoesOf = (task: Task, test: TestRun | null, verdict: Verdict | null): Array<string> => {
  const met = verdict ? findings(task, verdict) : []
  return [
    ...(test && test.exitCode !== 0 ? [`The tests failed (exit code ${test.exitCode}).`] : []),
    ...task.success
      .filter((_, index) => met[index] === false)
      .map((text) => `A success criterion was not met: ${text}`),
    ...task.failure
      .filter((_, index) => met[task.success.length + index])
      .map((text) => `A failure criterion was met: ${text}`),
  ]
}

/** With no verdict the tests decide. With neither, nothing has passed. */
export const outcomeOf = (task: Task, test: TestRun | null, verdict: Verdict | null, threshold: number) => {
  const vetoes = vetoesOf(task, test, verdict)
  return { vetoes, passed: vetoes.length === 0 && (verdict ? verdict.score >= threshold : test !== null) }
}

/** Evidence outranks opinion: passing tests count first, then fewer vetoes, and only then the score. */
const merit = ({ test, vetoes, verdict }: Round): number =>
  (test && test.exitCode !== 0 ? -10_000 : 0) - 100 * vetoes.length + (verdict?.score ?? 0)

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
