import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import { failed, freeReplays, liveAttempts, runsOf } from "./attempts.ts"
import type { TrainingTask } from "./Backend.ts"
import { CycleCalls, together } from "./CycleCalls.ts"
import { outcomeOf } from "./CycleOutcome.ts"
import { consistency, differenceOf, pairUp, ruleAnyTime, wealth } from "./gate.ts"
import { type LearningState, startOver } from "./LearningState.ts"
import { sameLessons } from "./lessonList.ts"
import { clipFeedback } from "./prompts.ts"
import type { Strategy } from "./Strategy.ts"

/** The first lessons are the largest, so a project's first tasks get the whole budget. */
const youngTasks = 50
/** After a promotion the draft is nearly the lessons in use, and testing it would only measure noise. */
const restTasks = 30
/** Old trials are forgotten, so that a bad year cannot block a good draft for ever. */
const maxTrials = 300
const maxFailures = 60

const differencesOf = (trials: LearningState["trials"]) => trials.map(({ difference }) => difference)

const isYoung = ({ tasksSeen, draftAge }: LearningState) => tasksSeen < youngTasks && draftAge === tasksSeen

/**
 * Replays for each side, on one task in `every`: more while a promotion looks near, few while it does not.
 * It depends on earlier tasks only. Choosing by a task's own live score would bias the test.
 */
const effortFor = (state: LearningState) => {
  const promise = wealth(differencesOf(state.trials))
  if (promise < 0.1) return { draft: 1, current: 0, every: 10 }
  if (promise < 0.4) return { draft: 1, current: 0, every: 3 }
  if (isYoung(state)) return { draft: 3, current: 2, every: 1 }
  return promise <= 1 ? { draft: 1, current: 0, every: 1 } : { draft: 2, current: 1, every: 1 }
}

/** Tests the draft on tasks that it has not learned from yet. */
const test = Effect.fnUntraced(function* (state: LearningState, tasks: ReadonlyArray<TrainingTask>, budget: number) {
  const cycleCalls = yield* CycleCalls
  const resting = state.draftAge < Math.min(restTasks, state.tasksSeen)
  if (resting || sameLessons(state.draft, state.rival)) return []

  const effort = effortFor(state)
  const chosen = tasks.filter((task) => task.replayable).filter((_, index) => index % effort.every === 0)
  let left = budget
  const plans = chosen.flatMap((task) => {
    const live = freeReplays([task], state.rival)
    const draftRuns = runsOf([task], state.draft, effort.draft)
    const currentRuns = runsOf([task], state.rival, Math.max(effort.current, 1 - live.length))
    left -= draftRuns.length + currentRuns.length
    return left < 0 ? [] : [{ live, sides: [draftRuns, currentRuns] }]
  })

  return yield* together(plans, ({ live, sides }, index) =>
    together(sides, (runs, side) => cycleCalls.replay(`test/${index}/${side}`, runs)).pipe(
      Effect.map(([draft = [], current = []]) => {
        const attempts = [...draft, ...current]
        const trials = pairUp([...live, ...current], draft).map((pair) => ({
          difference: differenceOf(pair),
          replays: attempts.length,
          at: state.tasksSeen,
        }))
        return { attempts, trials }
      }),
    ),
  )
})

/** Drops a draft that is clearly behind. Its trials stay: a fresh start for each draft would let one pass by luck. */
const dropIfBehind = (state: LearningState): LearningState => {
  const own = state.trials.filter(({ at }) => at >= state.tasksSeen - state.draftAge)
  return consistency(differencesOf(own)) < -2.5 ? { ...state, draft: state.rival, draftAge: 0 } : state
}

/** Tests first and learns second, so that every task is held out once before it is learned from. */
export const lifelongCycle = Effect.fn("lifelongCycle")(function* (
  strategy: Strategy,
  before: LearningState,
  tasks: ReadonlyArray<TrainingTask>,
) {
  const cycleCalls = yield* CycleCalls
  const tests = yield* test(before, tasks, (yield* cycleCalls.replaysLeft) * strategy.gateShare)
  const trials = [...before.trials, ...tests.flatMap((test) => test.trials)].slice(-maxTrials)
  const ruling = ruleAnyTime(differencesOf(trials), Num.sumAll(trials.map(({ replays }) => replays)))

  const failures = [...liveAttempts(tasks), ...tests.flatMap((test) => test.attempts)]
    .filter(failed)
    .map(({ score, feedback }) => ({ score, feedback: clipFeedback(feedback) }))
  const draft = yield* strategy.improve({
    draft: before.draft,
    tasks,
    failures,
    earlier: before.failures,
    young: isYoung(before),
  })
  const after: LearningState = {
    ...before,
    tasksSeen: before.tasksSeen + tasks.length,
    draft,
    draftAge: before.draftAge + tasks.length,
    trials,
    failures: [...before.failures, ...failures].slice(-maxFailures),
  }

  // What is promoted is the draft as it was tested. This cycle's edits wait for the next promotion.
  const outcome = outcomeOf(before.rival, ruling.passed ? before.draft : draft, ruling)
  const state = outcome._tag === "Promoted" ? { ...startOver(after, outcome.lessons), draft } : dropIfBehind(after)
  return { outcome, state }
})
