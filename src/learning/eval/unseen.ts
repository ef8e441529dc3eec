import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { oneLine, plural } from "../../domain/text.ts"
import { readEpisode, readHistory } from "../../storage/episodes.ts"
import { groupOf, kindOf, type MinedTask, minedJob, readMined } from "../mine/store.ts"
import { type Generation, readGenerations } from "../optimizer/generations.ts"
import { keptSnapshots } from "../replay/copy.ts"
import type { Experiment } from "./Experiment.ts"
import type { EvalTask } from "./tasks.ts"

// Lessons prove nothing on the tasks that they were learned from.

const MAX_RECORDED = 100

/** When the optimizer last had a hand in these generations. They may hold something of any task from before. */
const lastLearning = Effect.fnUntraced(function* (generations: ReadonlyArray<number>) {
  const all = new Map((yield* readGenerations).map((each) => [each.generation, each]))
  const timeOf = (generation: Generation | undefined): string => {
    if (!generation || generation.learned.length === 0) return ""
    return generation.origin === "promoted" || generation.origin === "accepted"
      ? generation.time
      : timeOf(all.get(generation.parent))
  }
  return (
    generations
      .map((number) => timeOf(all.get(number)))
      .sort()
      .at(-1) ?? ""
  )
})

const isUnseen = ({ heldOut, time }: MinedTask, lastLearned: string) => heldOut || time > lastLearned

const allSeen = new SetupError({
  message:
    "The lessons may have been learned from every task there is. Get new ones with `loop mine --limit N` or by working with loop.",
})

/** The mined and recorded tasks that none of the generations can have been learned from. */
export const unseenTasks = Effect.fnUntraced(function* (generations: ReadonlyArray<number>) {
  const since = yield* lastLearning(generations)
  const tasks: Array<EvalTask> = (yield* readMined)
    .filter((task) => isUnseen(task, since))
    .map((task) => ({
      name: `${task.commit.slice(0, 8)} ${oneLine(task.task, 60)}`,
      kind: kindOf(task),
      group: groupOf(task),
      job: minedJob(task),
    }))

  const history = yield* readHistory
  // The same words again are no new task.
  const seen = new Set(history.filter(({ time }) => time <= since).map(({ task }) => task))
  const fresh = history.filter(({ task }) => seen.size < seen.add(task).size).slice(-MAX_RECORDED)
  for (const { id } of fresh) {
    const episode = yield* Effect.orElseSucceed(readEpisode(id), () => undefined)
    if (!episode) continue
    const { task, snapshot, directory } = episode
    tasks.push({ name: oneLine(task.text, 70), kind: "recorded", job: { task, snapshot, directory } })
  }

  const kept = yield* keptSnapshots(tasks.map(({ job }) => job.snapshot))
  const usable = tasks.filter(({ job }) => kept.has(job.snapshot))
  if (usable.length > 0) return usable
  if (since) return yield* allSeen
  return yield* new SetupError({
    message: "There are no tasks to evaluate on. Get some with `loop mine`, or list them in an experiment file.",
  })
})

/** Where generations are compared, listed tasks are left out if learning has had their commits. */
export const withoutLearned = Effect.fnUntraced(function* (
  tasks: Experiment["tasks"],
  generations: ReadonlyArray<number>,
) {
  if (new Set(generations).size < 2) return tasks
  const since = yield* lastLearning(generations)
  const learned = (yield* readMined).filter((task) => !isUnseen(task, since))
  const unseen = tasks.filter(({ commit }) => !commit || !learned.some((task) => task.commit.startsWith(commit)))
  if (unseen.length === 0) return yield* allSeen
  if (unseen.length < tasks.length)
    yield* notice(
      `Left out ${plural(tasks.length - unseen.length, "task")} that the lessons may have been learned from.`,
    )
  return unseen
})
