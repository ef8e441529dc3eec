import * as Effect from "effect/Effect"
import { fitFeedback } from "../../replay/feedback.ts"
import { failed, freeReplays, liveRuns, runsOf, type TrainingTask, testable } from "./Backend.ts"
import { CycleCalls } from "./CycleCalls.ts"
import { leadOf, pairUp, rule } from "./gate.ts"
import type { LearningState, Trial } from "./LearningState.ts"
import { sameLessons } from "./lessonList.ts"
import { outcomeOf, type Strategy } from "./Strategy.ts"

/** The first lessons are the largest, so a project's first tasks are read the most closely. */
const YOUNG_TASKS = 60
/** A trial ends with this many tasks at the latest. */
const TRIAL_TASKS = 110
/** However small the cycles, the gate rules only as a trial reaches these numbers of tasks. */
const LOOKS = [10, 30, 70, TRIAL_TASKS]
/** After a project's youth, a draft goes on trial each time that it has learned from this many more tasks. */
const TASKS_BETWEEN_TRIALS = 90
const TASKS_TO_SEE_COST = 30
const MAX_FAILURES = 60
const MAX_GROUPS = 500
const STORED_FEEDBACK = 3000

/**
 * Whether a start of a trial has come since the last one. They are far apart: a draft that is nearly the last one would
 * only measure noise, and each trial is one more chance of a false win.
 */
const isReadyForTrial = ({ draft, rival, draftAge, tasksSeen }: LearningState) => {
  const sinceYouth = Math.floor(Math.max(0, tasksSeen - YOUNG_TASKS) / TASKS_BETWEEN_TRIALS) * TASKS_BETWEEN_TRIALS
  const starts = [10, 20, YOUNG_TASKS + sinceYouth]
  return !sameLessons(draft, rival) && starts.some((start) => tasksSeen - draftAge < start && start <= tasksSeen)
}

/**
 * Replays each new task with the lessons on trial. Its live run is a free score for those in use, but gives no cost to
 * compare, so while a win on cost is in sight, every other task is replayed once more on each side.
 */
const continueTrial = Effect.fnUntraced(function* (
  { rival, tasksSeen, groupsSeen = [] }: LearningState,
  trial: Trial,
  tasks: ReadonlyArray<TrainingTask>,
  budget: number,
) {
  const unseen = testable(tasks.filter(({ group }) => !groupsSeen.includes(group)))
  const learnedFrom = tasksSeen - trial.tasks.length
  const isYoung = learnedFrom < YOUNG_TASKS
  const comparesCost = !isYoung && (trial.tasks.length < TASKS_TO_SEE_COST || leadOf(trial.tasks).cost > 0)
  let left = budget
  const planned = unseen.slice(0, TRIAL_TASKS - trial.tasks.length).flatMap((task, index) => {
    const isDoubled = comparesCost && (trial.tasks.length + index) % 2 === 0
    const needsCurrent = isDoubled || freeReplays([task], rival).length === 0
    const runs = [...runsOf([task], trial.lessons, isDoubled ? 2 : 1), ...runsOf([task], rival, Number(needsCurrent))]
    left -= runs.length
    return left < 0 ? [] : runs
  })
  const runs = yield* (yield* CycleCalls).replay("trial", planned)
  const current = runs.filter(({ lessons }) => lessons === rival)
  const draft = runs.filter(({ lessons }) => lessons !== rival)
  const next: Trial = {
    lessons: trial.lessons,
    tasks: [...trial.tasks, ...pairUp([...freeReplays(unseen, rival), ...current], draft)],
    replays: trial.replays + runs.length,
  }

  const { evidence, isOver } = rule(next.tasks, { progress: next.tasks.length / TRIAL_TASKS, replays: next.replays })
  // A young draft grows so fast that its trial looks only for a large gain, and then makes way for the next.
  const isOutgrown = isYoung && next.tasks.length >= Math.min(learnedFrom, 30)
  return LOOKS.some((count) => trial.tasks.length < count && count <= next.tasks.length)
    ? { trial: next, runs, evidence, isOver: isOver || isOutgrown }
    : { trial: next, runs, evidence: { ...evidence, wonBy: undefined }, isOver: false }
})

/** Tests first and learns second. The lessons on trial stay as they are, while the draft goes on learning. */
export const lifelongCycle = Effect.fn("lifelongCycle")(function* (
  strategy: Strategy,
  before: LearningState,
  tasks: ReadonlyArray<TrainingTask>,
) {
  const budget = (yield* (yield* CycleCalls).replaysLeft) * strategy.gateShare
  const begun = !before.trial && isReadyForTrial(before) ? { lessons: before.draft, tasks: [], replays: 0 } : undefined
  const trial = before.trial ?? begun
  const tested = trial && (yield* continueTrial(before, trial, tasks, budget))

  const runs = [...liveRuns(tasks), ...(tested?.runs ?? [])]
  const didHarm = tested?.isOver && leadOf(tested.trial.tasks).passes < -2
  const draft = didHarm
    ? before.rival
    : yield* strategy.improve({
        draft: before.draft,
        tasks,
        runs,
        earlier: before.failures,
        young: before.tasksSeen < YOUNG_TASKS,
      })

  const failures = runs
    .filter(failed)
    .map(({ score, feedback }) => ({ score, feedback: fitFeedback(feedback, STORED_FEEDBACK) }))
  const shown = trial?.lessons ?? draft
  const outcome = outcomeOf(before.rival, shown, tested?.evidence)
  const state: LearningState = {
    cycles: before.cycles,
    tasksSeen: before.tasksSeen + tasks.length,
    rival: outcome._tag === "Promoted" ? outcome.lessons : before.rival,
    draft,
    draftAge: (begun ? 0 : before.draftAge) + tasks.length,
    trial: tested?.isOver ? undefined : tested?.trial,
    groupsSeen: [...new Set([...(before.groupsSeen ?? []), ...tasks.map(({ group }) => group)])].slice(-MAX_GROUPS),
    failures: [...before.failures, ...failures].slice(-MAX_FAILURES),
  }
  return { outcome, draft: shown, tested: [], state }
})
