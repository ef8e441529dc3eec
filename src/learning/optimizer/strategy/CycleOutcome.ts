import * as Schema from "effect/Schema"
import { Comparison, type Ruling } from "./gate.ts"
import { Lessons, sameLessons } from "./lessonList.ts"

export const Promoted = Schema.TaggedStruct("Promoted", { lessons: Lessons, evidence: Comparison })
/** There is a draft, and it is ahead or has not been tested yet. */
export const NotProvenYet = Schema.TaggedStruct("NotProvenYet", { evidence: Schema.optional(Comparison) })
/** Reflection found nothing to change, or the draft is not ahead. */
export const NoGain = Schema.TaggedStruct("NoGain", { evidence: Schema.optional(Comparison) })
export const TooFewTasks = Schema.TaggedStruct("TooFewTasks", { tasks: Schema.Int, needed: Schema.Int })

export const CycleOutcome = Schema.Union(Promoted, NotProvenYet, NoGain, TooFewTasks)
export type CycleOutcome = typeof CycleOutcome.Type

export const outcomeOf = (current: Lessons, draft: Lessons, { passed, evidence }: Ruling): CycleOutcome => {
  const shown = evidence.tasks > 0 ? { evidence } : {}
  if (sameLessons(current, draft)) return NoGain.make({})
  if (passed) return Promoted.make({ lessons: draft, evidence })
  return evidence.tasks === 0 || evidence.difference > 0 ? NotProvenYet.make(shown) : NoGain.make(shown)
}
