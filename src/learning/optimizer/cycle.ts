import * as Effect from "effect/Effect"
import { Settings } from "../../domain/Settings.ts"
import { lessonsInUse } from "../../storage/lessons.ts"
import { Storage } from "../../storage/Storage.ts"
import { Replayer } from "../replay/Replayer.ts"
import { deriveGeneration, diffLessons, switchGeneration } from "./generations.ts"
import {
  answersOf,
  type Mode,
  type Plan,
  readOptimizerState,
  type Unit,
  updateOptimizerState,
} from "./OptimizerState.ts"
import { fitCycle, type Planned, planFor, priceToday, stillStands, waitingTasks } from "./plan.ts"
import { type CycleReport, noWork, type Work } from "./Report.ts"
import { makeRealBackend } from "./realBackend.ts"
import { Backend, testable } from "./strategy/Backend.ts"
import type { Comparison } from "./strategy/gate.ts"
import { type Lessons, sameLessons } from "./strategy/lessonList.ts"
import { type CycleResult, runCycle } from "./strategy/runCycle.ts"

export interface CycleOptions {
  readonly mode: Mode
  /** Runs when there is work to do, before anything is spent on it. */
  readonly onStart?: (tasks: number, replays: number) => Effect.Effect<void>
  readonly onProgress?: (work: Work) => Effect.Effect<void>
}

/** Ten times the tasks that a cycle looks back over. */
const MAX_TESTED = 2000

/** Gives the generation, or nothing if the user changed the learned lessons meanwhile: the evidence is then about others. */
const promote = Effect.fnUntraced(function* (plan: Plan, learned: Lessons, evidence: Comparison | undefined) {
  let stands = false
  const { generation } = yield* switchGeneration((current) => {
    stands = stillStands(plan, current)
    return stands && current.cycle !== plan.id
      ? deriveGeneration(current, { origin: "promoted", learned, evidence, cycle: plan.id, model: plan.model })
      : Effect.succeed(current)
  })
  return stands ? { generation } : undefined
})

/** Promotes first and forgets the plan last, so that after a kill in between the cycle ends again, for free. */
const conclude = Effect.fnUntraced(function* (mode: Mode, plan: Plan, result: CycleResult, unit: Unit) {
  const { outcome, state, draft } = result
  const evidence = "evidence" in outcome && outcome.evidence ? { ...outcome.evidence, unit } : undefined
  const promoted = outcome._tag === "Promoted" && (yield* promote(plan, draft, evidence))
  yield* updateOptimizerState(({ plans, lastTask, tested = {}, state: before }) => ({
    state: { ...state, cycles: before.cycles + 1 },
    model: plan.model,
    // Tasks that the lessons in use were learned from are no longer new. Those that came in meanwhile still are.
    lastTask: mode === "lifelong" || promoted ? plan.tasks.at(-1) : lastTask,
    tested: { ...tested, [plan.model]: [...(tested[plan.model] ?? []), ...result.tested].slice(-MAX_TESTED) },
    plans: { ...plans, [mode]: undefined },
    draft: promoted ? { lessons: state.draft, rival: draft } : { lessons: draft, rival: plan.learned, evidence },
  }))
  yield* answersOf(mode).remove

  const shown = { evidence: evidence ?? null, ...diffLessons(plan.learned, draft) }
  if (sameLessons(plan.learned, draft))
    return { outcome: "no-gain", reason: "No change was drafted.", ...shown } as const
  const reason = result.failedCrossValidation
    ? "Drafts were not far enough ahead on tasks that they had not read."
    : null
  if (outcome._tag === "NoGain") return { outcome: "no-gain", reason, ...shown } as const
  if (outcome._tag === "NotProvenYet") return { outcome: "not-proven", reason, ...shown } as const
  if (promoted) return { outcome: "promoted", ...promoted, ...shown } as const
  return { outcome: "not-proven", reason: "The lessons in use were changed while the draft was being tested." } as const
}, Effect.uninterruptible)

const savePlan = (mode: Mode, plan: Plan) =>
  updateOptimizerState(({ plans }) => ({ plans: { ...plans, [mode]: plan } }))

type RealBackend = Effect.Effect.Success<ReturnType<typeof makeRealBackend>>

/** A guessed price is a poor reason to cut a plan, so where it would, one replay is made to find the real one. */
const findPrice = Effect.fnUntraced(function* (mode: Mode, planned: Planned, wanted: number, real: RealBackend) {
  const { plan, tasks } = planned
  if (plan.price) return plan.price
  const { price, isAssumed } = yield* priceToday
  const [task] = testable(tasks)
  if (!task || !isAssumed || (price.replays ?? wanted) >= wanted) return price
  // That replay counts against the budget. The smallest cycle has none to spare, and leaves it to the day's cap.
  const rest = (yield* Settings).optimizer.max_replays - 1
  const unlimited = { ...price, dollars: 0, replays: undefined }
  if ((yield* fitCycle(mode, planned, { ...price, replays: rest })).refusal) return unlimited
  yield* Effect.ignore(real.backendAt(unlimited).replay({ key: "price", taskId: task.id, lessons: plan.learned }))
  const found = (yield* priceToday).price
  return { ...found, replays: Math.min(found.replays ?? rest, rest) }
})

const learn = Effect.fnUntraced(function* ({ mode, onStart, onProgress = () => Effect.void }: CycleOptions) {
  const { strategy, min_episodes } = (yield* Settings).optimizer
  if (!(yield* (yield* Storage).tryLock("optimizer"))) return { outcome: "busy" } as const
  const waiting = yield* waitingTasks(mode)
  if (waiting.length === 0) return { outcome: "too-few-tasks", reason: "No new task has been recorded." } as const
  if (mode === "lifelong" && waiting.length < min_episodes) {
    const reason = `Found ${waiting.length} that are new; a cycle starts at ${min_episodes}.`
    return { outcome: "too-few-tasks", reason } as const
  }

  yield* (yield* Replayer).prepare
  const planned = yield* planFor(mode, waiting)
  const { plan, tasks, newTasks } = planned
  const wanted = yield* fitCycle(mode, planned)
  // A plan whose tasks have gone must not keep the next cycle from taking newer ones.
  if (!planned.isResumed || wanted.refusal?.outcome === "too-few-tasks") yield* answersOf(mode).remove
  if (wanted.refusal) return wanted.refusal

  yield* savePlan(mode, plan)
  const real = yield* makeRealBackend({ mode, tasks, plan, onProgress })
  const price = yield* findPrice(mode, planned, wanted.replays, real)
  const { replays: budget, refusal } = yield* fitCycle(mode, planned, price)

  const run = Effect.gen(function* () {
    // A resumed cycle must make the same calls, so it keeps the price that it was planned at.
    yield* savePlan(mode, { ...plan, price })
    if (onStart) yield* onStart(tasks.length, budget)
    const { state: stored, model = plan.model } = yield* readOptimizerState
    // A trial with one model says nothing about another.
    const state = { ...stored, cycles: plan.cycles, trial: model === plan.model ? stored.trial : undefined }
    const { pinned, learned: lessons } = plan
    const cycle = runCycle({ mode, strategy, state, lessons, pinned, tasks, budget, newTasks, seed: 0 })
    return yield* Effect.provideService(cycle, Backend, real.backendAt(price))
  })
  const result = refusal || real.stoppedBy() ? undefined : yield* run

  const stop = real.stoppedBy()
  const work = { ...real.work(), ...(result && { budget: Math.max(budget, real.work().replays) }) }
  if (stop?._tag === "LimitReached") return { outcome: "paused", reason: stop.message, ...work } as const
  if (stop?._tag === "ReflectionFailed") return { outcome: "reflection-failed", reason: stop.message, ...work } as const
  if (stop) return yield* stop
  return {
    ...(result ? yield* conclude(mode, plan, result, real.unit) : { outcome: "paused" as const, ...refusal }),
    ...work,
  }
}, Effect.scoped)

/** One cycle on the project's recorded tasks. If it is interrupted or fails, the next one goes on where it stopped. */
export const cycle = Effect.fn("Optimizer.cycle")(function* (options: CycleOptions) {
  const { outcome, ...details } = yield* learn(options)
  const { generation } = yield* lessonsInUse
  const budget = (yield* Settings).optimizer.max_replays
  const nothing = { reason: null, evidence: null, added: [], removed: [], ...noWork }
  const report: CycleReport = { outcome, generation, budget, ...nothing, ...details }
  return report
})
