import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Option from "effect/Option"
import { type FinishedRun, failed, freeReplays, liveRuns, type TrainingTask } from "../Backend.ts"
import { CycleCalls } from "../CycleCalls.ts"
import { pairUp, passDifferences } from "../gate.ts"
import { type Lessons, sameLessons } from "../lessonList.ts"
import { distinctRuns } from "../prompts.ts"
import { mergeSample, mergeSampleSize, possibleMerges } from "./merge.ts"
import { best, type Candidate, meanScore, paretoFront } from "./pool.ts"

export const publishedMinibatch = 3
const maxMerges = 5

/** Replays lessons on tasks, and remembers the scores so that validation never pays for one twice. */
const makeEvaluator = Effect.map(CycleCalls, (cycleCalls) => {
  const cache = new Map<string, number>()
  const keyOf = (lessons: Lessons, taskId: string) => JSON.stringify([lessons, taskId])
  const remember = (lessons: Lessons, runs: ReadonlyArray<FinishedRun>) => {
    for (const { taskId, score } of runs) cache.set(keyOf(lessons, taskId), score)
  }
  const fresh = (step: string, lessons: Lessons, taskIds: ReadonlyArray<string>) =>
    cycleCalls
      .replay(
        step,
        taskIds.map((taskId) => ({ taskId, lessons })),
      )
      .pipe(Effect.tap((runs) => remember(lessons, runs)))
  const cached = Effect.fnUntraced(function* (step: string, lessons: Lessons, taskIds: ReadonlyArray<string>) {
    const missing = taskIds.filter((id) => !cache.has(keyOf(lessons, id)))
    yield* fresh(step, lessons, missing)
    return new Map(
      taskIds.flatMap((id) => {
        const score = cache.get(keyOf(lessons, id))
        return score === undefined ? [] : [[id, score] as const]
      }),
    )
  })
  return { remember, fresh, cached }
})

/**
 * GEPA (Agrawal et al., 2025): returns the lessons with the best validation score that `budget` replays find.
 * That score is the best of many noisy ones, so it is no evidence of a gain.
 */
export const search = Effect.fn("gepa.search")(function* (
  start: Lessons,
  tasks: ReadonlyArray<TrainingTask>,
  budget: number,
  maxMinibatch: number = publishedMinibatch,
) {
  const cycleCalls = yield* CycleCalls
  const evaluator = yield* makeEvaluator
  const reserved = Math.max(0, (yield* cycleCalls.replaysLeft) - budget)
  const canPay = (replays: number) => Effect.map(cycleCalls.replaysLeft, (left) => left - reserved >= replays)

  const training = tasks.filter((task) => task.replayable).map(({ id }) => id)
  const minibatchSize = Math.min(maxMinibatch, training.length)
  const recorded = liveRuns(tasks.filter((task) => !task.replayable)).filter(failed)
  // Validating on a large buffer would leave nothing to search with.
  const validation = (yield* cycleCalls.shuffle("validation", training)).slice(0, Math.floor(budget / 4))
  if (validation.length === 0) return start

  const validate = Effect.fnUntraced(function* (step: string, lessons: Lessons, parents: ReadonlyArray<Candidate>) {
    const scores = yield* evaluator.cached(`${step}/validate`, lessons, validation)
    return { lessons, scores, ancestors: new Set(parents.flatMap((parent) => [parent, ...parent.ancestors])) }
  })
  evaluator.remember(start, freeReplays(tasks, start))
  const pool: Arr.NonEmptyArray<Candidate> = [yield* validate("start", start, [])]

  /** Each epoch is a new shuffle of the tasks, padded to whole minibatches. */
  const minibatch = Effect.fnUntraced(function* (round: number) {
    const perEpoch = Math.ceil(training.length / minibatchSize)
    const order = yield* cycleCalls.shuffle(`epoch${Math.floor(round / perEpoch)}`, training)
    const from = (round % perEpoch) * minibatchSize
    return Arr.dedupe([...order, ...order].slice(from, from + minibatchSize))
  })

  const mutate = Effect.fnUntraced(function* (step: string, round: number, promptLength: number) {
    const [parent = pool[0]] = yield* cycleCalls.shuffle(`${step}/parent`, paretoFront(pool))
    const batch = yield* minibatch(round)
    const before = yield* evaluator.fresh(`${step}/parent`, parent.lessons, batch)
    if (!before.some(failed)) return Option.none()

    const extra = (yield* cycleCalls.shuffle(`${step}/recorded`, recorded)).slice(0, 1)
    const runs = distinctRuns([...before.filter(failed), ...extra, ...before])
    const child = yield* cycleCalls.reflect(`${step}/reflect`, parent.lessons, runs, promptLength)
    if (Option.isNone(child) || sameLessons(child.value, parent.lessons)) return Option.none()

    const after = yield* evaluator.fresh(`${step}/child`, child.value, batch)
    const improved = Num.sumAll(passDifferences(pairUp(before, after))) > 0
    return improved ? Option.some(yield* validate(step, child.value, [parent])) : Option.none()
  })

  const merge = Effect.fnUntraced(function* (step: string) {
    const [chosen] = yield* cycleCalls.shuffle(`${step}/merge`, possibleMerges(pool))
    if (chosen === undefined) return Option.none()
    const sample = mergeSample(chosen.parents, yield* cycleCalls.shuffle(`${step}/sample`, validation))
    const scores = yield* evaluator.cached(`${step}/sample`, chosen.lessons, sample)
    const total = (of: Candidate["scores"]) => Num.sumAll([...scores.keys()].map((id) => of.get(id) ?? 0))
    const holdsUp = scores.size === mergeSampleSize && chosen.parents.every((p) => total(scores) >= total(p.scores))
    return holdsUp ? Option.some(yield* validate(`${step}/merged`, chosen.lessons, chosen.parents)) : Option.none()
  })

  // A round starts only if it could also pay to validate its child.
  const overlap = validation.length === training.length ? minibatchSize : 0
  let merges = 0
  for (let round = 0; yield* canPay(2 * minibatchSize + validation.length - overlap); round++) {
    const { calls, promptLength } = yield* cycleCalls.limitReflection(budget)
    if (calls < 1) break
    const child = yield* mutate(`round${round}`, round, promptLength)
    // The search is for a higher pass rate, so it ends once a candidate passes every task.
    if (meanScore(best(pool)) === 1) break
    if (Option.isNone(child)) continue
    pool.push(child.value)
    if (merges === maxMerges || !(yield* canPay(validation.length + mergeSampleSize))) continue
    const merged = Option.toArray(yield* merge(`round${round}`))
    pool.push(...merged)
    merges += merged.length
  }
  return best(pool).lessons
})
