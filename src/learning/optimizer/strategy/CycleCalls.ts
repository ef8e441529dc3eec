import * as Chunk from "effect/Chunk"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Random from "effect/Random"
import * as Ref from "effect/Ref"
import { sha256 } from "../../../host/hash.ts"
import {
  type Answer,
  Backend,
  type FinishedRun,
  type ReflectionLimits,
  type Run,
  type ScoredRun,
  type Stopped,
} from "./Backend.ts"
import { type Lessons, without } from "./lessonList.ts"
import { agreementPrompt, reflectionPrompt } from "./prompts.ts"

export interface CallCounts {
  readonly replays: number
  readonly reflections: number
}

/**
 * One cycle's use of the Backend: it keys every call and holds the budget.
 * A `step` names a place in the algorithm. Keys and randomness both come from it, never from the order in which
 * concurrent calls happen to finish.
 */
export class CycleCalls extends Context.Tag("loop/CycleCalls")<
  CycleCalls,
  {
    /** Runs as many as the budget allows, together, and returns those that got a score. */
    readonly replay: (step: string, runs: ReadonlyArray<Run>) => Effect.Effect<ReadonlyArray<FinishedRun>, Stopped>
    /** Call it before reflecting, and after the replays that show what one costs. */
    readonly limitReflection: (plannedReplays: number) => Effect.Effect<ReflectionLimits>
    readonly reflect: (
      step: string,
      lessons: Lessons,
      runs: ReadonlyArray<ScoredRun>,
      promptLength: number,
    ) => Answer<Lessons>
    readonly agree: (step: string, lists: ReadonlyArray<Lessons>) => Answer<Lessons>
    readonly shuffle: <A>(step: string, items: ReadonlyArray<A>) => Effect.Effect<ReadonlyArray<A>>
    readonly replaysLeft: Effect.Effect<number>
    readonly usage: Effect.Effect<CallCounts>
  }
>() {}

/** Runs all at once, and lets every one finish before failing: an interrupted call would be paid for and lost. */
export const together = <A, B, E, R>(
  items: ReadonlyArray<A>,
  run: (item: A, index: number) => Effect.Effect<B, E, R>,
): Effect.Effect<Array<B>, E, R> =>
  Effect.forEach(items, (item, index) => Effect.either(run(item, index)), { concurrency: "unbounded" }).pipe(
    Effect.flatMap((results) => Effect.all(results)),
  )

const digest = (value: unknown) => sha256(JSON.stringify(value)).slice(0, 16)

export const makeCycleCalls = Effect.fnUntraced(function* (options: {
  readonly seed: number
  readonly cycle: number
  readonly budget: number
  readonly pinned: Lessons
}) {
  const { seed, cycle, pinned } = options
  const backend = yield* Backend
  const budget = Math.max(0, Math.floor(options.budget))
  const replays = yield* Ref.make(0)
  const reflections = yield* Ref.make(0)

  // The digest keeps a journal from answering a question that has changed since it was written.
  const keyOf = (step: string, question: unknown) => `${cycle}/${step}/${digest([seed, pinned, question])}`

  const lessonsOf = (reply: Answer<Lessons>) =>
    Ref.update(reflections, (count) => count + 1).pipe(
      Effect.zipRight(reply),
      Effect.map(Option.map((lessons) => without(lessons, pinned))),
    )

  return CycleCalls.of({
    replay: Effect.fnUntraced(function* (step, runs) {
      const allowed = yield* Ref.modify(replays, (used) => {
        const allowed = runs.slice(0, budget - used)
        return [allowed, used + allowed.length]
      })
      const finished = yield* together(allowed, ({ taskId, lessons }, index) =>
        backend
          .replay({ key: keyOf(`${step}/${index}`, [taskId, lessons]), taskId, lessons })
          .pipe(Effect.map(Option.map((run) => ({ ...run, taskId, lessons })))),
      )
      return finished.flatMap(Option.toArray)
    }),
    limitReflection: backend.limitReflection,
    reflect: (step, lessons, runs, promptLength) => {
      const prompt = reflectionPrompt({ lessons, pinned, runs, promptLength })
      return lessonsOf(backend.reflect({ key: keyOf(step, prompt), prompt, lessons }))
    },
    agree: (step, lists) =>
      lessonsOf(backend.agree({ key: keyOf(step, lists), prompt: agreementPrompt(lists), lists })),
    shuffle: (step, items) =>
      Effect.suspend(() => Random.make(digest([seed, cycle, step])).shuffle(items)).pipe(
        Effect.map(Chunk.toReadonlyArray),
      ),
    replaysLeft: Effect.map(replays, (used) => budget - used),
    usage: Effect.all({ replays, reflections }),
  })
})
