import { bullets, clipMiddle, oneLine, paragraphs, plural } from "../../domain/text.ts"
import { reasons } from "./check.ts"
import { type Examined, MAX_FAILURES_IN_A_ROW, type Mining } from "./mine.ts"
import type { MinedTask } from "./store.ts"

/** A line for each commit that was tested or kept. The rest go by too quickly to read. */
export const formatExamined = ({ commit, task, skip }: Examined): string | undefined => {
  const line = `${commit.hash.slice(0, 8)} ${oneLine(commit.message.split("\n")[0] ?? "", 60)}`
  if (task) return `kept     ${line}`
  return skip?.output === undefined ? undefined : `skipped  ${line} (${reasons[skip.reason].replace("their", "its")})`
}

const nextStep = (tasks: ReadonlyArray<MinedTask>, needed: number) => {
  const heldOut = tasks.filter((task) => task.heldOut).length
  if (tasks.length < needed)
    return `\`loop optimize --once\` needs ${needed} tasks, mined or your own. \`loop eval\` can run these now.`
  const forEval =
    heldOut > 0 ? `It leaves ${heldOut} out, for` : "It takes them all, so only later tasks will be left for"
  return `Learn from them with \`loop optimize --once\`. ${forEval} \`loop eval\`.`
}

/** `needed` is the fewest tasks that learning can start on. */
export const formatMining = ({ examined, gaveUp, isCutOff }: Mining, seconds: number, needed: number): string => {
  const tasks = examined.flatMap(({ task }) => task ?? [])
  const skips = Object.entries(reasons).flatMap(([reason, words]) => {
    const count = examined.filter(({ skip }) => skip?.reason === reason).length
    return count > 0 ? `${count} ${count === 1 ? words.replace("their", "its") : words}` : []
  })
  const failed = examined.find(({ skip }) => skip?.reason === "failsAfter")
  return paragraphs(
    `Kept ${plural(tasks.length, "task")} of ${plural(examined.length, "commit")} in ${seconds.toFixed(0)} s.`,
    skips.length > 0 && `Skipped:\n${bullets(skips)}`,
    gaveUp && `Stopped after ${MAX_FAILURES_IN_A_ROW} commits in a row failed their own tests.`,
    isCutOff && "This is a shallow clone. Get the rest of its history with `git fetch --unshallow`.",
    failed &&
      tasks.length === 0 &&
      `Are the dependencies installed, and is --test right? At ${failed.commit.hash.slice(0, 8)} the tests said:\n${clipMiddle(failed.skip?.output?.trim() ?? "", 1500)}`,
    tasks.length > 0 && nextStep(tasks, needed),
  )
}
