import type { Task } from "../../domain/Task.ts"
import type { Verdict } from "../../domain/Verdict.ts"

const wording = (text: string) =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()

/** What the judge found of each criterion, success ones first. Judges reword them, so the match is loose. */
export const findings = (task: Task, verdict: Verdict): Array<boolean | undefined> => {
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

/** The criteria that a verdict says nothing of. */
export const unanswered = (task: Task, verdict: Verdict): Array<string> => {
  const met = findings(task, verdict)
  return [...task.success, ...task.failure].filter((_, index) => met[index] === undefined)
}
