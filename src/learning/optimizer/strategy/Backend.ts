import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Measured } from "./gate.ts"
import { type Lessons, sameLessons } from "./lessonList.ts"

/** One judged run of a task. */
export const ScoredRun = Schema.Struct({
  ...Measured.fields,
  /** What reflection sees of it: the task, what was done, the diff, the failing tests and the critique. */
  feedback: Schema.String,
  /** The patch that really solved the task, where one is known. */
  solution: Schema.optional(Schema.String),
})
export type ScoredRun = typeof ScoredRun.Type

/** A task to run, with the learned lessons to run it with. */
export interface Run {
  readonly taskId: string
  readonly lessons: Lessons
}

export interface FinishedRun extends Run, ScoredRun {}

/**
 * The run that the user saw. It cost nothing extra, so its score stands in for a replay's whenever it fairly can.
 * Its cost never does: the user's own agent has more tools and a longer prompt, so any draft would look cheaper.
 */
export interface LiveRun extends Omit<ScoredRun, "cost"> {
  /** It ran as a replay would: same model and pinned lessons, first round, no help from the user. */
  readonly comparable: boolean
  /** The lessons that it ran with, pinned ones left out. */
  readonly lessons: Lessons
}

export interface TrainingTask {
  readonly id: string
  /** Near copies share this. They are held out together, and only one of them is replayed. */
  readonly group: string
  readonly replayable: boolean
  /** Absent when the live run was never judged. */
  readonly live?: LiveRun | undefined
}

export const failed = (run: ScoredRun): boolean => run.score < 1

/** Every live run. Any of them can be learned from, however it ran. */
export const liveRuns = (tasks: ReadonlyArray<TrainingTask>): ReadonlyArray<FinishedRun> =>
  tasks.flatMap(({ id, live }) => (live ? [{ ...live, taskId: id }] : []))

/** The live runs whose scores are as good as those of replays with these lessons. */
export const freeReplays = (tasks: ReadonlyArray<TrainingTask>, lessons: Lessons): ReadonlyArray<FinishedRun> =>
  liveRuns(tasks.filter(({ live }) => live?.comparable && sameLessons(live.lessons, lessons))).map((run) => ({
    ...run,
    turns: undefined,
  }))

/** The first replayable task of each group. */
export const testable = (tasks: ReadonlyArray<TrainingTask>): ReadonlyArray<TrainingTask> => {
  const groups = new Set<string>()
  return tasks.filter(({ replayable, group }) => replayable && groups.size < groups.add(group).size)
}

export const runsOf = (tasks: ReadonlyArray<TrainingTask>, lessons: Lessons, times = 1): ReadonlyArray<Run> =>
  Array.from({ length: times }, () => tasks.map(({ id }) => ({ taskId: id, lessons }))).flat()

/** The cycle cannot go on for now, as when the money has run out. It leaves everything as it was. */
export class Stopped extends Schema.TaggedError<Stopped>()("Stopped", {}) {}

/** `None` is a call that gave nothing to go by, such as a provider failure. It is never read as a bad score. */
export type Answer<A> = Effect.Effect<Option.Option<A>, Stopped>

export interface ReflectionLimits {
  readonly calls: number
  /** In characters. */
  readonly promptLength: number
}

/** Cross-validation cannot do with fewer: one for each of three folds, and one for the final draft. */
export const minReflections = 4

/**
 * Everything that learning needs from the world.
 *
 * A `key` names one call: no two calls of a cycle share it, and the same cycle run again asks for the same keys,
 * so a journal of answers by key resumes a killed cycle. Independent calls arrive all at once; the implementation
 * decides how many run together.
 */
export class Backend extends Context.Tag("loop/Backend")<
  Backend,
  {
    /** Runs the task afresh with these lessons, plus the pinned ones. */
    readonly replay: (call: Run & { readonly key: string }) => Answer<ScoredRun>
    /** Asks the reflection model for a revision of `lessons`. */
    readonly reflect: (call: {
      readonly key: string
      readonly prompt: string
      readonly lessons: Lessons
    }) => Answer<Lessons>
    /** Asks the reflection model which lines half or more of the `lists` share in meaning. `prompt` says so in words. */
    readonly agree: (call: {
      readonly key: string
      readonly prompt: string
      readonly lists: ReadonlyArray<Lessons>
    }) => Answer<Lessons>
    /** Sets, and gives, what reflection may use in a cycle that plans this many replays. */
    readonly limitReflection: (replays: number) => Effect.Effect<ReflectionLimits>
  }
>() {}
