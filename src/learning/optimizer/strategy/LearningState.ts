import * as Schema from "effect/Schema"
import { ScoredRun } from "./Backend.ts"
import { PairedTask } from "./gate.ts"
import { Lessons } from "./lessonList.ts"

/** A copy of the lifelong draft that no longer changes, with its results on the tasks that have come in since. */
export const Trial = Schema.Struct({
  lessons: Lessons,
  tasks: Schema.Array(PairedTask),
  replays: Schema.NonNegativeInt,
})
export type Trial = typeof Trial.Type

/** What learning remembers between cycles. Store it after each finished cycle. */
export const LearningState = Schema.Struct({
  /** Finished cycles. It is part of every key, so that a new cycle never reuses an old replay. */
  cycles: Schema.NonNegativeInt,
  tasksSeen: Schema.NonNegativeInt,
  /** The lessons in use that the draft and its trial refer to. */
  rival: Lessons,
  /** The lessons being worked on. They never serve the user. */
  draft: Lessons,
  /** How many tasks the draft has learned from since it last went on trial or started over. */
  draftAge: Schema.NonNegativeInt,
  trial: Schema.optional(Trial),
  /** The groups of the latest tasks that were learned from. A near copy of one of them is not held out. */
  groupsSeen: Schema.optional(Schema.Array(Schema.String)),
  /** Recent failures, shown to reflection beside new ones. */
  failures: Schema.Array(ScoredRun),
})
export type LearningState = typeof LearningState.Type

export const initialState: LearningState = { cycles: 0, tasksSeen: 0, rival: [], draft: [], draftAge: 0, failures: [] }

/** Evidence against one set of lessons says nothing about another. */
export const startOver = (state: LearningState, lessons: Lessons): LearningState => ({
  ...state,
  rival: lessons,
  draft: lessons,
  draftAge: 0,
  trial: undefined,
})
