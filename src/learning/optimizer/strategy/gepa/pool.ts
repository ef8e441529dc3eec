import * as Arr from "effect/Array"
import { mean } from "../gate.ts"
import type { Lessons } from "../lessonList.ts"

export interface Candidate {
  readonly lessons: Lessons
  /** Validation scores by task id. */
  readonly scores: ReadonlyMap<string, number>
  /** Parents, their parents, and so on. */
  readonly ancestors: ReadonlySet<Candidate>
}

export const meanScore = (candidate: Candidate): number => mean([...candidate.scores.values()])

/** The oldest wins a tie. */
export const best = (pool: Arr.NonEmptyReadonlyArray<Candidate>): Candidate =>
  pool.reduce((leader, candidate) => (meanScore(candidate) > meanScore(leader) ? candidate : leader))

/**
 * The Pareto front, with each candidate listed once for every task on which none beats it, so that a uniform draw
 * picks parents by tasks won. A candidate is left out, weakest first, if others match it on all that it wins.
 */
export const paretoFront = (pool: ReadonlyArray<Candidate>): ReadonlyArray<Candidate> => {
  const taskIds = Arr.dedupe(pool.flatMap(({ scores }) => [...scores.keys()]))
  const winners = taskIds.map((id) => {
    const top = Math.max(...pool.map(({ scores }) => scores.get(id) ?? 0))
    return new Set(pool.filter(({ scores }) => scores.get(id) === top))
  })
  for (const candidate of pool.toSorted((a, b) => meanScore(a) - meanScore(b))) {
    const dominated = winners.every((set) => !set.has(candidate) || set.size > 1)
    if (dominated) for (const set of winners) set.delete(candidate)
  }
  return winners.flatMap((set) => [...set])
}
