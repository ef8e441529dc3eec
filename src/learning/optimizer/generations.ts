import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { timestamp } from "../../domain/id.ts"
import { GENERATIONS, lessonsInUse, UserRules, writeLessonsInUse } from "../../storage/lessons.ts"
import { document, exclusively } from "../../storage/records.ts"
import { Storage } from "../../storage/Storage.ts"
import { Comparison } from "./strategy/gate.ts"
import { Lessons, without } from "./strategy/lessonList.ts"

/** One set of rules and lessons. It never changes, so its number always tells what a task was told. */
export const Generation = Schema.Struct({
  generation: Schema.Int,
  /** The one that was in use when it was made. */
  parent: Schema.Int,
  time: Schema.String,
  /** Only `promoted` passed the gate. `rolled-back` is for live results, and the rest are the user's doing. */
  origin: Schema.Literal("promoted", "accepted", "added", "forgotten", "rolled-back"),
  ...UserRules.fields,
  learned: Lessons,
  evidence: Schema.optional(Comparison),
  /** The id of the cycle that promoted it. */
  cycle: Schema.optional(Schema.String),
  /** The agent's model that it was proven with. */
  model: Schema.optional(Schema.String),
})
export type Generation = typeof Generation.Type

/** A generation, or the start, which has no record. */
export type LessonSet = Pick<
  Generation,
  "generation" | "parent" | "pinned" | "rules" | "learned" | "evidence" | "cycle"
>

export interface LessonDiff {
  readonly added: Lessons
  readonly removed: Lessons
}

const generationFile = (generation: number) => document(`${GENERATIONS}/${generation}.json`, Generation)
const start: LessonSet = { generation: 0, parent: 0, pinned: [], learned: [] }

export const lessonsOf = ({ pinned, learned }: Pick<LessonSet, "pinned" | "learned">): Lessons => [
  ...pinned,
  ...without(learned, pinned),
]

export const diffLessons = (from: Lessons, to: Lessons): LessonDiff => ({
  added: without(to, from),
  removed: without(from, to),
})

export const readGeneration = (generation: number) =>
  Effect.map(generationFile(generation).read, (found): LessonSet | undefined => (generation === 0 ? start : found))

export const currentGeneration = Effect.gen(function* () {
  const { generation, lessons } = yield* lessonsInUse
  return (yield* readGeneration(generation)) ?? { ...start, generation, learned: lessons }
})

const numbers = Effect.flatMap(Storage, (storage) => storage.list(GENERATIONS)).pipe(
  Effect.map((names) => names.flatMap((name) => (/^\d+\.json$/.test(name) ? Number.parseInt(name, 10) : []))),
  Effect.map((found) => found.sort((a, b) => a - b)),
)

/** Every generation, oldest first, with what it changed of its parent's lessons. */
export const readGenerations = Effect.gen(function* () {
  const stored = yield* Effect.forEach(yield* numbers, (generation) => generationFile(generation).read)
  const all = stored.filter((each) => each !== undefined)
  const byNumber = new Map(all.map((each) => [each.generation, lessonsOf(each)]))
  return all.map((each): Generation & LessonDiff => ({
    ...each,
    ...diffLessons(byNumber.get(each.parent) ?? [], lessonsOf(each)),
  }))
})

/** The lessons in use before and after a change. */
export interface LessonChange extends LessonDiff {
  readonly previous: number
  readonly generation: number
}

/** Puts in use whichever generation `choose` gives. No other process changes the lessons meanwhile. */
export const switchGeneration = <E, R>(choose: (current: LessonSet) => Effect.Effect<LessonSet, E, R>) =>
  Effect.gen(function* () {
    const current = yield* currentGeneration
    const next = yield* choose(current)
    const { generation } = next
    if (next !== current) yield* writeLessonsInUse({ generation, lessons: lessonsOf(next) })
    const change = { previous: current.generation, generation, ...diffLessons(lessonsOf(current), lessonsOf(next)) }
    return change satisfies LessonChange
  }).pipe(Effect.uninterruptible, exclusively("lessons"))

/** Stores a changed copy of a generation under a new number. Call it from `switchGeneration`. */
export const deriveGeneration = Effect.fnUntraced(function* (
  { generation: parent, pinned, rules, learned }: LessonSet,
  change: Pick<Generation, "origin"> &
    Partial<Pick<Generation, "pinned" | "rules" | "learned" | "evidence" | "cycle" | "model">>,
) {
  const generation = Math.max(parent, (yield* numbers).at(-1) ?? 0) + 1
  const next: Generation = { generation, parent, time: yield* timestamp, pinned, rules, learned, ...change }
  yield* generationFile(generation).write(next)
  return next
})
