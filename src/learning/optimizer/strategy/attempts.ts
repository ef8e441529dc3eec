import type { ScoredRun, TrainingTask } from "./Backend.ts"
import type { Replayed, Run } from "./CycleCalls.ts"
import { type Lessons, sameLessons } from "./lessonList.ts"

export const failed = (attempt: ScoredRun): boolean => attempt.score < 1

/** Every live attempt. Any of them can be learned from, however it ran. */
export const liveAttempts = (tasks: ReadonlyArray<TrainingTask>): ReadonlyArray<Replayed> =>
  tasks.flatMap(({ id, live }) => (live ? [{ taskId: id, score: live.score, feedback: live.feedback }] : []))

/** The live attempts that are as good as a replay with these lessons. */
export const freeReplays = (tasks: ReadonlyArray<TrainingTask>, lessons: Lessons): ReadonlyArray<Replayed> =>
  liveAttempts(tasks.filter(({ live }) => live?.comparable && sameLessons(live.lessons, lessons)))

export const runsOf = (tasks: ReadonlyArray<TrainingTask>, lessons: Lessons, times = 1): ReadonlyArray<Run> =>
  Array.from({ length: times }, () => tasks.map(({ id }) => ({ taskId: id, lessons }))).flat()
