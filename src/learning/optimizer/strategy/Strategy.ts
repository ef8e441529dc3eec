import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { FinishedRun, ScoredRun, Stopped, TrainingTask } from "./Backend.ts"
import type { CycleCalls } from "./CycleCalls.ts"
import { Comparison, type PairedTask } from "./gate.ts"
import { Lessons, sameLessons } from "./lessonList.ts"

/** With fewer, a task of a fixed buffer cannot be both learned from and replayed on each side of the gate. */
export const minReplaysPerTask = 3

/** A draft from a fixed set of tasks, ready for the gate. */
export interface Proposal {
  readonly draft: Lessons
  /** The tasks to test it on. */
  readonly tasks: ReadonlyArray<TrainingTask>
  /** The replays of those tasks so far. */
  readonly runs: ReadonlyArray<FinishedRun>
  /** Required if the draft has learned from `tasks`: how the drafts behind it did on those that they had not read. */
  readonly heldOut?: ReadonlyArray<PairedTask>
}

/** A way to come up with better lessons. Only the gate says whether they are. */
export interface Strategy {
  /** The fewest replayable tasks that `fromBuffer` can work with. */
  readonly minTasks: number
  /** The most replays that a cycle on this many replayable tasks makes within a budget. */
  readonly plannedReplays: (tasks: number, budget: number) => number
  /** Learns from a fixed set of tasks, and leaves the gate its share of the replays. */
  readonly fromBuffer: (
    current: Lessons,
    tasks: ReadonlyArray<TrainingTask>,
  ) => Effect.Effect<Proposal, Stopped, CycleCalls>
  /** The share of a lifelong cycle's replays that the gate may spend before `improve` runs. */
  readonly gateShare: number
  /** Improves the lifelong draft from new tasks. */
  readonly improve: (input: {
    readonly draft: Lessons
    readonly tasks: ReadonlyArray<TrainingTask>
    readonly runs: ReadonlyArray<ScoredRun>
    /** Failures from earlier cycles. */
    readonly earlier: ReadonlyArray<ScoredRun>
    /** The project is new, so every failure is worth a closer look. */
    readonly young: boolean
  }) => Effect.Effect<Lessons, Stopped, CycleCalls>
}

export const Promoted = Schema.TaggedStruct("Promoted", { lessons: Lessons, evidence: Comparison })
/** There is a draft, and it is ahead or has not been tested yet. */
export const NotProvenYet = Schema.TaggedStruct("NotProvenYet", { evidence: Schema.optional(Comparison) })
/** Reflection found nothing to change, or the draft is not ahead. */
export const NoGain = Schema.TaggedStruct("NoGain", { evidence: Schema.optional(Comparison) })
export const TooFewTasks = Schema.TaggedStruct("TooFewTasks", { tasks: Schema.Int, needed: Schema.Int })

export const CycleOutcome = Schema.Union(Promoted, NotProvenYet, NoGain, TooFewTasks)
export type CycleOutcome = typeof CycleOutcome.Type

export const outcomeOf = (current: Lessons, draft: Lessons, evidence?: Comparison): CycleOutcome => {
  if (sameLessons(current, draft)) return NoGain.make({})
  if (!evidence || evidence.tasks === 0) return NotProvenYet.make({})
  if (evidence.wonBy) return Promoted.make({ lessons: draft, evidence })
  const isCheaper = evidence.high > 0 && (evidence.cost?.high ?? 1) < 1
  return evidence.difference > 0 || isCheaper ? NotProvenYet.make({ evidence }) : NoGain.make({ evidence })
}
