import * as Effect from "effect/Effect"
import { type TrainingTask, testable } from "../Backend.ts"
import { CycleCalls } from "../CycleCalls.ts"
import { minTasks } from "../gate.ts"
import type { Lessons } from "../lessonList.ts"
import type { Strategy } from "../Strategy.ts"
import { maxRepeats } from "../testDraft.ts"
import { publishedMinibatch, search } from "./search.ts"

const gateShare = 1 / 2
const maxMinibatch = 15

/** Small edits cannot be told from noise at the gate, so each one draws on as many tasks as the budget allows. */
const searchInLargeSteps = (start: Lessons, tasks: ReadonlyArray<TrainingTask>, budget: number) =>
  search(start, tasks, budget, Math.max(publishedMinibatch, Math.min(maxMinibatch, Math.floor(budget / 4))))

/** GEPA picks its winner on the tasks that it learns from, so the gate needs others: half are kept from it. */
const fromBuffer: Strategy["fromBuffer"] = Effect.fn("gepa.fromBuffer")(function* (current, tasks) {
  const cycleCalls = yield* CycleCalls
  const budget = yield* cycleCalls.replaysLeft
  const replayable = testable(yield* cycleCalls.shuffle("tasks", tasks))
  const pairsAffordable = Math.floor((budget * gateShare) / 2)
  const heldOut = replayable.slice(0, Math.max(minTasks, Math.min(Math.floor(replayable.length / 2), pairsAffordable)))
  const repeats = Math.max(1, Math.min(maxRepeats, Math.floor(pairsAffordable / heldOut.length)))

  const training = tasks.filter((task) => !heldOut.some(({ group }) => group === task.group))
  const draft = yield* searchInLargeSteps(current, training, budget - 2 * repeats * heldOut.length)
  return { draft, tasks: heldOut, runs: [] }
})

const improve: Strategy["improve"] = Effect.fn("gepa.improve")(function* ({ draft, tasks }) {
  const cycleCalls = yield* CycleCalls
  return yield* searchInLargeSteps(draft, tasks, yield* cycleCalls.replaysLeft)
})

export const gepa: Strategy = {
  minTasks: 2 * minTasks,
  plannedReplays: (_, budget) => budget,
  fromBuffer,
  gateShare,
  improve,
}
