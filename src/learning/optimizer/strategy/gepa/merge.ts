import * as Arr from "effect/Array"
import { capped, type Lessons, sameLessons, without } from "../lessonList.ts"
import { type Candidate, meanScore, paretoFront } from "./pool.ts"

export interface Merge {
  readonly parents: readonly [Candidate, Candidate]
  readonly lessons: Lessons
}

/** GEPA merges a program module by module. Here each lesson is a module: both sides' edits are applied. */
const mergeLessons = (ancestor: Lessons, a: Lessons, b: Lessons) =>
  capped(without([...a, ...b], [...without(ancestor, a), ...without(ancestor, b)]))

/** Every new list to be had from two separate lines of descent on the front, neither worse than their ancestor. */
export const possibleMerges = (pool: ReadonlyArray<Candidate>): ReadonlyArray<Merge> => {
  const front = [...new Set(paretoFront(pool))]
  return front
    .flatMap((a, index) => front.slice(index + 1).map((b) => [a, b] as const))
    .filter(([a, b]) => !a.ancestors.has(b) && !b.ancestors.has(a))
    .flatMap(([a, b]) =>
      [...a.ancestors]
        .filter((ancestor) => b.ancestors.has(ancestor) && meanScore(ancestor) <= Math.min(meanScore(a), meanScore(b)))
        .map((ancestor): Merge => ({ parents: [a, b], lessons: mergeLessons(ancestor.lessons, a.lessons, b.lessons) })),
    )
    .filter((merge) => !pool.some(({ lessons }) => sameLessons(lessons, merge.lessons)))
}

export const mergeSampleSize = 5

/** The tasks to try a merge on: two that each parent wins and one tie, as far as there are any. */
export const mergeSample = ([a, b]: Merge["parents"], taskIds: ReadonlyArray<string>): ReadonlyArray<string> => {
  const shared = taskIds.filter((id) => a.scores.has(id) && b.scores.has(id))
  const withSign = (sign: number) =>
    shared.filter((id) => Math.sign((a.scores.get(id) ?? 0) - (b.scores.get(id) ?? 0)) === sign).slice(0, 2)
  return Arr.dedupe([...withSign(1), ...withSign(-1), ...withSign(0), ...shared]).slice(0, mergeSampleSize)
}
