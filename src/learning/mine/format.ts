import { bullets, oneLine, paragraphs, plural } from "../../domain/text.ts"
import { reasons } from "./Candidate.ts"
import { type Examined, MAX_FAILURES_IN_A_ROW, type Mining } from "./mine.ts"
import { groupOf, type MinedTask } from "./store.ts"

export const tasksOf = (examined: ReadonlyArray<Examined>): Array<MinedTask> =>
  examined.flatMap(({ task }) => task ?? [])

const inSingular = (words: string) => words.replace("their", "its").replace("them", "it")

/** A line for each candidate that was tested or kept, and why it was skipped. The rest go by too quickly to read. */
export const formatExamined = ({ title, task, skip }: Examined): string | undefined => {
  if (task) return `kept     ${title}${task.group ? ` (a near copy of ${task.group.slice(0, 8)})` : ""}`
  if (skip?.detail === undefined) return undefined
  const why = skip.detail && `\n         ${oneLine(skip.detail, 200)}`
  return `skipped  ${title} (${inSingular(reasons[skip.reason])})${why}`
}

export const formatProgress = (examined: ReadonlyArray<Examined>): string =>
  `testing  ${examined.length} examined and ${tasksOf(examined).length} kept so far`

export const formatMining = ({ kind, examined, gaveUp, isCutOff }: Mining, seconds: number): string => {
  const tasks = tasksOf(examined)
  const groups = new Set(tasks.map(groupOf)).size
  const skips = Object.entries(reasons).flatMap(([reason, words]) => {
    const count = examined.filter(({ skip }) => skip?.reason === reason).length
    return count > 0 ? `${count} ${count === 1 ? inSingular(words) : words}` : []
  })
  const failed = examined.find(({ skip }) => skip?.reason === "failsAfter")
  const [noun, source] = kind === "commit" ? ["task", "commit"] : ["synthetic task", "function"]
  const counted = groups < tasks.length ? ` With near copies as one, they count as ${groups}.` : ""
  return paragraphs(
    `Kept ${plural(tasks.length, noun)} of ${plural(examined.length, source)} in ${seconds.toFixed(0)} s.${counted}`,
    skips.length > 0 && `Skipped:\n${bullets(skips)}`,
    gaveUp && `Stopped after ${MAX_FAILURES_IN_A_ROW} commits in a row failed their own tests.`,
    isCutOff && "This is a shallow clone. Get the rest of its history with `git fetch --unshallow`.",
    failed &&
      tasks.length === 0 &&
      `Are the dependencies installed, and is --test right? At ${failed.title.slice(0, 8)} the tests said:\n${failed.skip?.detail}`,
  )
}

/** `needed` is the fewest tasks that learning can start on. */
export const formatNextStep = (tasks: ReadonlyArray<MinedTask>, needed: number): string => {
  const heldOut = tasks.filter((task) => task.heldOut).length
  if (tasks.length < needed)
    return `\`loop optimize --once\` needs ${needed} tasks, mined or your own. \`loop eval\` can run these now.`
  const forEval =
    heldOut > 0 ? `It leaves ${heldOut} out, for` : "It takes them all, so only later tasks will be left for"
  return `Learn from them with \`loop optimize --once\`. ${forEval} \`loop eval\`.`
}
