import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { freeReplays, type Run } from "./Backend.ts"
import { CycleCalls } from "./CycleCalls.ts"
import { compare, leadOf, maxLooks, type PairedTask, pairUp, rule, Win } from "./gate.ts"
import { type Lessons, sameLessons } from "./lessonList.ts"
import type { Proposal } from "./Strategy.ts"

/** More repeats of a task add little, as it counts once. */
export const maxRepeats = 4
const MIN_RUNS_PER_LOOK = 10

/** Lessons that only fix the tasks that they came from get this many standard errors ahead one time in six at most. */
const HELD_OUT_BAR = 1

/** The ways in which drafts are far enough ahead, on tasks that they have not read, for the gate to be worth running. */
export const waysAhead = (heldOut: ReadonlyArray<PairedTask>): ReadonlyArray<Win> =>
  Win.literals.filter((way) => leadOf(heldOut)[way] > HELD_OUT_BAR)

/**
 * The gate on a fixed set of tasks. It replays the draft, exactly as it would be promoted, against the lessons in use,
 * until there is a ruling or the cycle's replays are used up.
 */
export const testDraft = Effect.fn("testDraft")(function* (current: Lessons, proposal: Proposal) {
  const { draft, tasks, heldOut } = proposal
  const cycleCalls = yield* CycleCalls
  const mayWinBy = heldOut && waysAhead(heldOut)
  if (heldOut && mayWinBy?.length === 0) return compare(heldOut, proposal.runs.length)

  const runs = [...proposal.runs]
  const runsWith = (lessons: Lessons) => runs.filter((run) => sameLessons(run.lessons, lessons))
  // The sides take turns at going first, so that neither always finds the provider's cache warm.
  const slots = tasks.flatMap(({ id }, index) =>
    (index % 2 === 0 ? [current, draft] : [draft, current]).map((lessons) => ({
      run: { taskId: id, lessons } satisfies Run,
      made: runsWith(lessons).filter(({ taskId }) => taskId === id).length,
    })),
  )
  const planned = Arr.range(1, maxRepeats)
    .flatMap((repeat) => slots.filter(({ made }) => made < repeat).map(({ run }) => run))
    .slice(0, yield* cycleCalls.replaysLeft)

  const looks = Math.max(1, Math.min(maxLooks, Math.floor(planned.length / MIN_RUNS_PER_LOOK)))
  const upTo = (look: number) => Math.round((planned.length * look) / looks)
  for (let look = 1; ; look++) {
    runs.push(...(yield* cycleCalls.replay(`gate/${look}`, planned.slice(upTo(look - 1), upTo(look)))))
    const [before, after] = [runsWith(current), runsWith(draft)]
    const pairs = pairUp([...freeReplays(tasks, current), ...before], after)
    const { evidence, isOver } = rule(pairs, {
      progress: look / looks,
      replays: before.length + after.length,
      mayWinBy,
    })
    if (!isOver) continue
    if (!heldOut) return evidence
    const { difference, low, high, tasks: count, cost } = compare(heldOut, 0)
    return { ...evidence, heldOut: { difference, low, high, tasks: count, cost } }
  }
})
