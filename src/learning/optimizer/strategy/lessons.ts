import * as Effect from "effect/Effect"
import { type FinishedRun, failed, freeReplays, liveRuns, runsOf, type TrainingTask, testable } from "./Backend.ts"
import { CycleCalls } from "./CycleCalls.ts"
import { minTasks, pairUp } from "./gate.ts"
import { capped, type Lessons, sameLessons } from "./lessonList.ts"
import { callsPerVote, deal, revise, vote } from "./revise.ts"
import { minReplaysPerTask, type Strategy } from "./Strategy.ts"
import { waysAhead } from "./testDraft.ts"

const MAX_PASSES = 7

/** How many tasks are replayed, and how often each. More tasks prove more than repeats do. */
const sizeOf = (available: number, budget: number) => {
  const tasks = Math.min(available, Math.floor(budget / minReplaysPerTask))
  return { tasks, passes: Math.min(MAX_PASSES, Math.floor(budget / Math.max(1, tasks))) }
}

const plannedReplays: Strategy["plannedReplays"] = (available, budget) =>
  Math.min(budget, MAX_PASSES * sizeOf(available, budget).tasks)

/** Shares the reflection calls among the revisions. The number of folds is odd, so that their vote has no ties. */
const effortFor = (calls: number, heldOutPasses: number) => {
  const callsEach = (folds: number, passes: number) => Math.floor((calls - 1) / (folds * passes + 1))
  const folds = callsEach(5, heldOutPasses) >= callsPerVote ? 5 : 3
  const revisesBetween = callsEach(folds, heldOutPasses) >= callsPerVote
  return { folds, revisesBetween, calls: callsEach(folds, revisesBetween ? heldOutPasses : 1) }
}

interface Fold {
  /** The tasks that this fold's draft is replayed on. It never learns from them, or from their near copies. */
  readonly own: ReadonlyArray<TrainingTask>
  readonly draft: Lessons
}

/**
 * Cross-validation. Each fold of tasks has a draft that learns from all the other tasks and is replayed only on its
 * own, so each such replay is both a held-out test and a source of feedback. The proposal is what most drafts say.
 */
const fromBuffer: Strategy["fromBuffer"] = Effect.fn("lessons.fromBuffer")(function* (current, all) {
  const cycleCalls = yield* CycleCalls
  const budget = yield* cycleCalls.replaysLeft
  const available = testable(yield* cycleCalls.shuffle("tasks", all))
  const { tasks: count, passes } = sizeOf(available.length, budget)
  const tasks = available.slice(0, count)
  const groups = new Map(all.map(({ id, group }) => [id, group]))
  const outside = (own: Fold["own"], runs: ReadonlyArray<FinishedRun>) =>
    runs.filter(({ taskId }) => !own.some(({ group }) => group === groups.get(taskId)))

  // Of five passes over the tasks, two are with the lessons in use, two are held out, and one is left to the gate.
  const [baselinePasses, heldOutPasses] = [passes >= 4 ? 2 : 1, passes >= 5 ? 2 : 1]
  const baselineRuns = runsOf(tasks, current, baselinePasses)
  // Replays would add little to live runs that all passed, so they wait until there is a draft to compare them with.
  const allPassed = tasks.every(({ live }) => live && !failed(live))
  const runs = allPassed ? [] : [...(yield* cycleCalls.replay("baseline", baselineRuns))]
  const known = () => [...liveRuns(all), ...runs]

  const { calls: allCalls, promptLength } = yield* cycleCalls.limitReflection(plannedReplays(count, budget))
  const { calls, ...effort } = effortFor(allCalls, heldOutPasses)
  /** One fold at a time, so that a resumed cycle meets its limits at the same call. */
  const reviseEach = (step: string, folds: ReadonlyArray<Fold>, fresh: ReadonlyArray<FinishedRun>, twice: boolean) =>
    Effect.forEach(folds, ({ own, draft }, index) => {
      const reading = { runs: outside(own, fresh), earlier: outside(own, known()), twice, calls, promptLength }
      return Effect.map(revise(`${step}/fold${index}`, draft, reading), (draft): Fold => ({ own, draft }))
    })

  const unrevised = deal(tasks, effort.folds).map((own) => ({ own, draft: current }))
  let folds = yield* reviseEach("first", unrevised, known(), true)
  if (folds.every(({ draft }) => sameLessons(draft, current))) return { draft: current, tasks: [], runs }
  if (allPassed) runs.push(...(yield* cycleCalls.replay("baseline", baselineRuns)))

  const before = [...freeReplays(tasks, current), ...runs]
  const after: Array<FinishedRun> = []
  for (let pass = 1; pass <= heldOutPasses; pass++) {
    const planned = folds.flatMap(({ own, draft }) => runsOf(own, draft))
    const fresh = yield* cycleCalls.replay(`pass${pass}`, planned)
    after.push(...fresh)
    runs.push(...fresh)
    if (pass < heldOutPasses && effort.revisesBetween) folds = yield* reviseEach(`pass${pass}`, folds, fresh, false)
  }

  const heldOut = pairUp(before, after)
  const drafts = folds.map(({ draft }) => draft)
  const voted = calls >= callsPerVote ? yield* vote("vote", current, drafts) : current
  // Without a vote, the last revision is left to weed out what the drafts repeat.
  const chosen = sameLessons(voted, current) ? capped(drafts.flat()) : voted
  const reading = { runs: calls >= callsPerVote ? after : known(), earlier: known(), twice: true, calls, promptLength }
  const draft = waysAhead(heldOut).length > 0 ? yield* revise("last", chosen, reading) : chosen
  return { draft, tasks, runs, heldOut }
})

/** What a lifelong cycle is taken to replay of each task, in setting what reflection may cost. */
const REPLAYS_PER_NEW_TASK = 3

const improve: Strategy["improve"] = Effect.fn("lessons.improve")(function* (input) {
  const { draft, tasks, runs, earlier, young } = input
  const cycleCalls = yield* CycleCalls
  const { replays } = yield* cycleCalls.usage
  const planned = Math.min(replays + (yield* cycleCalls.replaysLeft), REPLAYS_PER_NEW_TASK * tasks.length)
  // Early on, replays also go to hearing more about the tasks that failed.
  const hard = young ? testable(tasks).filter(({ live }) => live && failed(live)) : []
  const explored = yield* cycleCalls.replay("explore", runsOf(hard, draft, 3))
  const limits = yield* cycleCalls.limitReflection(planned)
  return yield* revise("revise", draft, {
    ...limits,
    runs: [...runs, ...explored],
    earlier,
    twice: young,
  })
})

/** GEPA's reflection without its per-edit validation: a vote filters the edits, and replays are left to the gate. */
export const lessons: Strategy = { minTasks, plannedReplays, fromBuffer, gateShare: 1, improve }
