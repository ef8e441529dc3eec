import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Lessons } from "./lessonList.ts"

/** One judged run of a task. `feedback` is all that reflection sees of it: the task, what was done, the critique. */
export const ScoredRun = Schema.Struct({ score: Schema.Number.pipe(Schema.between(0, 1)), feedback: Schema.String })
export type ScoredRun = typeof ScoredRun.Type

/** The run that the user saw. It cost nothing extra, so it stands in for a replay whenever it fairly can. */
export interface LiveRun extends ScoredRun {
  /** It ran as a replay would: same model and pinned lessons, first round, no help from the user. */
  readonly comparable: boolean
  /** The lessons that it ran with, pinned ones left out. */
  readonly lessons: Lessons
}

export interface TrainingTask {
  readonly id: string
  readonly replayable: boolean
  /** Absent when the live run was never judged. */
  readonly live?: LiveRun | undefined
}

export class OutOfMoney extends Schema.TaggedError<OutOfMoney>()("OutOfMoney", {}) {}

/** `None` is a call that gave nothing to judge by, such as a provider failure. It is never read as a bad score. */
export type Answer<A> = Effect.Effect<Option.Option<A>, OutOfMoney>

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
    readonly replay: (call: {
      readonly key: string
      readonly taskId: string
      readonly lessons: Lessons
    }) => Answer<ScoredRun>
    /** Sends the prompt to the reflection model. */
    readonly reflect: (call: { readonly key: string; readonly prompt: string }) => Answer<string>
    /** Asks the reflection model which lines half or more of the `lists` share in meaning. `prompt` says so in words. */
    readonly agree: (call: {
      readonly key: string
      readonly prompt: string
      readonly lists: ReadonlyArray<Lessons>
    }) => Answer<string>
  }
>() {}
