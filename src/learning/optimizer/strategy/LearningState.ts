import * as Schema from "effect/Schema"
import { ScoredRun } from "./Backend.ts"
import { Lessons } from "./lessonList.ts"

/** What learning remembers between cycles. Store it after each finished cycle. */
export const LearningState = Schema.Struct({
  /** Finished cycles. It is part of every key, so that a new cycle never reuses an old replay. */
  cycles: Schema.NonNegativeInt,
  tasksSeen: Schema.NonNegativeInt,
  /** The lessons in use that the draft and its evidence refer to. */
  rival: Lessons,
  /** The lessons being worked on. They never serve the user. */
  draft: Lessons,
  /** How many tasks the draft has learned from since it last started over from the lessons in use. */
  draftAge: Schema.NonNegativeInt,
  /** One for each held-out task since the lessons in use last changed, oldest first. */
  trials: Schema.Array(
    Schema.Struct({
      difference: Schema.Number.pipe(Schema.between(-1, 1)),
      replays: Schema.NonNegativeInt,
      /** The value of `tasksSeen` when it ran. */
      at: Schema.NonNegativeInt,
    }),
  ),
  /** Recent failures, shown to reflection beside new ones. */
  failures: Schema.Array(ScoredRun),
})
export type LearningState = typeof LearningState.Type

export const initialState: LearningState = {
  cycles: 0,
  tasksSeen: 0,
  rival: [],
  draft: [],
  draftAge: 0,
  trials: [],
  failures: [],
}

/** Evidence against one set of lessons says nothing about another. */
export const startOver = (state: LearningState, lessons: Lessons): LearningState => ({
  ...state,
  rival: lessons,
  draft: lessons,
  draftAge: 0,
  trials: [],
})
