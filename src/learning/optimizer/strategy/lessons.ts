import * as Effect from "effect/Effect"
import { failed, freeReplays, liveAttempts, runsOf } from "./attempts.ts"
import type { OutOfMoney, TrainingTask } from "./Backend.ts"
import { CycleCalls, type Replayed, together } from "./CycleCalls.ts"
import { differenceOf, mean, minTasks, pairUp } from "./gate.ts"
import { type Lessons, sameLessons } from "./lessonList.ts"
import { deal, revise, reviseTwice, vote } from "./revise.ts"
import { minReplaysPerTask, type Strategy } from "./Strategy.ts"

/** Odd, so that the final vote has no ties. */
const maxFolds = 5
const maxPasses = 7

interface Fold {
  /** The tasks that this fold's draft is tested on, and never learns from. */
  readonly own: ReadonlyArray<TrainingTask>
  readonly draft: Lessons
}

const failuresOutside = (tasks: ReadonlyArray<TrainingTask>, attempts: ReadonlyArray<Replayed>) =>
  attempts.filter((attempt) => failed(attempt) && !tasks.some(({ id }) => id === attempt.taskId))

/**
 * Gives each fold a draft that has learned from all the attempts but its own. Folds share that work: whatever
 * none of them owns is read for all of them together, and then they part into two halves that do the same.
 */
const firstDrafts = (
  step: string,
  start: Lessons,
  folds: ReadonlyArray<Fold["own"]>,
  attempts: ReadonlyArray<Replayed>,
  read: ReadonlyArray<Replayed> = [],
): Effect.Effect<ReadonlyArray<Fold>, OutOfMoney, CycleCalls> =>
  Effect.gen(function* () {
    const allowed = failuresOutside(folds.flat(), attempts)
    const unread = allowed.filter((attempt) => !read.includes(attempt))
    const draft = yield* reviseTwice(step, start, unread, read)
    if (folds.length <= 1) return folds.map((own) => ({ own, draft }))
    const halves = yield* together(deal(folds, 2), (half, side) =>
      firstDrafts(`${step}/half${side}`, draft, half, attempts, allowed),
    )
    return halves.flat()
  })

/**
 * Cross-validation. Each fold of tasks has a draft that learns from all the other tasks and is replayed only on
 * its own, so every replay is both a held-out test and a source of feedback. The result is what most drafts say.
 */
const fromBuffer: Strategy["fromBuffer"] = Effect.fn("lessons.fromBuffer")(function* (current, tasks) {
  const cycleCalls = yield* CycleCalls
  const budget = yield* cycleCalls.replaysLeft
  const shuffled = yield* cycleCalls.shuffle("tasks", tasks)
  const tested = shuffled.filter((task) => task.replayable).slice(0, Math.floor(budget / minReplaysPerTask))
  const passes = Math.min(maxPasses, Math.floor(budget / Math.max(1, tested.length)))
  const draftPasses = Math.ceil(passes / 2)

  // What does not divide into whole passes goes to the lessons in use, whose replays come first and teach the most.
  const baselineRuns = runsOf(tested, current, passes - draftPasses + 1).slice(0, budget - draftPasses * tested.length)
  const baseline = yield* cycleCalls.replay("baseline", baselineRuns)
  const before = [...liveAttempts(tasks), ...baseline]
  let folds = yield* firstDrafts("first", current, deal(tested, Math.min(maxFolds, tested.length)), before)

  const heldOut: Array<Replayed> = []
  const pairs = () => pairUp([...freeReplays(tested, current), ...baseline], heldOut)
  for (let pass = 1; folds.some(({ draft }) => !sameLessons(draft, current)); pass++) {
    const runs = folds.flatMap(({ own, draft }) => runsOf(own, draft))
    const attempts = yield* cycleCalls.replay(`pass${pass}`, runs)
    heldOut.push(...attempts)
    // Drafts that are not ahead after two passes hardly ever recover. Giving up can never cause a promotion.
    if (pass === draftPasses || (pass >= 2 && mean(pairs().map(differenceOf)) <= 0)) break
    folds = yield* together(folds, ({ own, draft }, fold) => {
      const [fresh, known] = [failuresOutside(own, attempts), failuresOutside(own, [...before, ...heldOut])]
      return Effect.map(revise(`pass${pass}/fold${fold}`, draft, fresh, known), (draft) => ({ own, draft }))
    })
  }

  const drafts = folds.map(({ draft }) => draft)
  const voted = yield* vote("vote", current, drafts)
  // A vote that fails must not throw away what the replays have shown.
  const chosen = sameLessons(voted, current) ? (drafts[0] ?? current) : voted
  const draft = yield* reviseTwice("last", chosen, heldOut.filter(failed), before.filter(failed))
  return { draft, pairs: pairs(), replays: baseline.length + heldOut.length }
})

const improve: Strategy["improve"] = Effect.fn("lessons.improve")(function* (input) {
  const { draft, tasks, failures, earlier, young } = input
  if (!young) return yield* revise("revise", draft, failures, earlier)

  // With no draft to test yet, the replays go to hearing more about the tasks that failed.
  const cycleCalls = yield* CycleCalls
  const hard = earlier.length > 0 ? [] : tasks.filter(({ replayable, live }) => replayable && live && failed(live))
  const all = [...failures, ...(yield* cycleCalls.replay("explore", runsOf(hard, draft, 4))).filter(failed)]
  return yield* reviseTwice("revise", draft, all, earlier)
})

/** GEPA's reflection without its per-edit validation: a vote filters the edits, and replays are left to the gate. */
export const lessons: Strategy = { minTasks, fromBuffer, gateShare: 1, improve }
