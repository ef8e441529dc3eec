import * as Effect from "effect/Effect"
import { freeReplays, runsOf } from "../attempts.ts"
import type { TrainingTask } from "../Backend.ts"
import { CycleCalls, together } from "../CycleCalls.ts"
import { minTasks, pairUp } from "../gate.ts"
import { type Lessons, sameLessons } from "../lessonList.ts"
import type { Strategy } from "../Strategy.ts"
import { publishedMinibatch, search } from "./search.ts"

const gateShare = 1 / 2
const maxRepeats = 4
const maxMinibatch = 15

/** Small edits cannot be told from noise at the gate, so each one draws on as many tasks as the budget allows. */
const searchInLargeSteps = (start: Lessons, tasks: ReadonlyArray<TrainingTask>, budget: number) =>
  search(start, tasks, budget, Math.max(publishedMinibatch, Math.min(maxMinibatch, Math.floor(budget / 4))))

/** GEPA picks its winner on the tasks that it learns from, so the gate needs others: half are kept from it. */
const fromBuffer: Strategy["fromBuffer"] = Effect.fn("gepa.fromBuffer")(function* (current, tasks) {
  const cycleCalls = yield* CycleCalls
  const budget = yield* cycleCalls.replaysLeft
  const replayable = (yield* cycleCalls.shuffle("tasks", tasks)).filter((task) => task.replayable)
  const pairsAffordable = Math.floor((budget * gateShare) / 2)
  const heldOut = replayable.slice(0, Math.max(minTasks, Math.min(Math.floor(replayable.length / 2), pairsAffordable)))
  const repeatsFor = (pairs: number) => Math.min(maxRepeats, Math.floor(pairs / heldOut.length))

  const training = tasks.filter((task) => !heldOut.includes(task))
  const draft = yield* searchInLargeSteps(current, training, budget - 2 * repeatsFor(pairsAffordable) * heldOut.length)
  if (sameLessons(draft, current)) return { draft, pairs: [], replays: 0 }

  // The gate also gets whatever the search has left.
  const repeats = repeatsFor((yield* cycleCalls.replaysLeft) / 2)
  const [before = [], after = []] = yield* together([current, draft], (lessons, side) =>
    cycleCalls.replay(`gate/${side}`, runsOf(heldOut, lessons, repeats)),
  )
  const pairs = pairUp([...freeReplays(heldOut, current), ...before], after)
  return { draft, pairs, replays: before.length + after.length }
})

const improve: Strategy["improve"] = Effect.fn("gepa.improve")(function* ({ draft, tasks }) {
  const cycleCalls = yield* CycleCalls
  return yield* searchInLargeSteps(draft, tasks, yield* cycleCalls.replaysLeft)
})

export const gepa: Strategy = { minTasks: 2 * minTasks, fromBuffer, gateShare, improve }
