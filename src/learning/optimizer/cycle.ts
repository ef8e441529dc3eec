import * as Effect from "effect/Effect"
import { conditionsOf } from "../../domain/Episode.ts"
import { SetupError } from "../../domain/errors.ts"
import { newId } from "../../domain/id.ts"
import { Settings } from "../../domain/Settings.ts"
import { canJudge } from "../../model/catalog.ts"
import { Models } from "../../model/Models.ts"
import { historyAfter, recentHistory } from "../../storage/episodes.ts"
import { lessonsInUse } from "../../storage/lessons.ts"
import { Storage } from "../../storage/Storage.ts"
import { minedId, readMined } from "../mine/store.ts"
import { Replayer, replaySettings } from "../replay/Replayer.ts"
import { currentGeneration, deriveGeneration, diffLessons, type LessonSet, switchGeneration } from "./generations.ts"
import { type Mode, type Plan, readOptimizerState, updateOptimizerState } from "./OptimizerState.ts"
import { type CycleReport, noWork, type Work } from "./Report.ts"
import { answersOf, makeRealBackend } from "./realBackend.ts"
import { Backend } from "./strategy/Backend.ts"
import type { Promoted } from "./strategy/CycleOutcome.ts"
import { sameLessons } from "./strategy/lessonList.ts"
import { type CycleResult, runCycle } from "./strategy/runCycle.ts"
import { loadTasks } from "./tasks.ts"

export interface CycleOptions {
  readonly mode: Mode
  /** Runs when there is work to do, before anything is spent. */
  readonly onStart?: (tasks: number) => Effect.Effect<void>
  readonly onProgress?: (work: Work) => Effect.Effect<void>
}

/** `once` takes the latest tasks. `lifelong` works through a backlog in order, a batch a cycle. */
const MAX_TASKS = { once: 200, lifelong: 30 }

const waitingTasks = Effect.fnUntraced(function* (mode: Mode) {
  if (mode === "once") {
    const ids = (yield* recentHistory(MAX_TASKS.once)).recent.map(({ id }) => id)
    const mined = (yield* readMined).filter(({ heldOut }) => !heldOut).map(minedId)
    return [...mined, ...ids].slice(-MAX_TASKS.once)
  }
  const { min_episodes } = (yield* Settings).optimizer
  const newer = yield* historyAfter((yield* readOptimizerState).lastTask)
  return newer.slice(0, Math.max(min_episodes, MAX_TASKS.lifelong)).map(({ id }) => id)
})

/** The lessons that a plan set out to beat are still in use, or gave way to its own promotion. */
const stillStands = (plan: Plan, current: LessonSet) =>
  current.cycle === plan.id || sameLessons(plan.learned, current.learned)

/** Takes up the plan of a cycle that was cut short, unless its answers no longer hold. */
const planFor = Effect.fnUntraced(function* (mode: Mode, tasks: ReadonlyArray<string>) {
  const { plans, state } = yield* readOptimizerState
  const current = yield* currentGeneration
  const model = (yield* (yield* Models).modelFor("agent")).id
  const conditions = conditionsOf(replaySettings(yield* Settings))
  // A plan that nothing was spent on is not worth missing the newer tasks for.
  const earlier = (yield* answersOf(mode).read).length > 0 ? plans[mode] : undefined
  if (earlier?.model === model && earlier.conditions === conditions && stillStands(earlier, current)) return earlier

  const { pinned, learned } = current
  const plan: Plan = { id: yield* newId, cycles: state.cycles, model, conditions, tasks, pinned, learned }
  yield* answersOf(mode).remove
  yield* updateOptimizerState(() => ({ plans: { ...plans, [mode]: plan } }))
  return plan
})

/** Gives the generation, or nothing if the user changed the learned lessons meanwhile: the evidence is then about others. */
const promote = Effect.fnUntraced(function* (plan: Plan, { lessons, evidence }: typeof Promoted.Type) {
  let stands = false
  const { generation } = yield* switchGeneration((current) => {
    stands = stillStands(plan, current)
    return stands && current.cycle !== plan.id
      ? deriveGeneration(current, { origin: "promoted", learned: lessons, evidence, cycle: plan.id })
      : Effect.succeed(current)
  })
  return stands ? { generation } : undefined
})

/** Promotes first and forgets the plan last, so that after a kill in between the cycle ends again, for free. */
const conclude = Effect.fnUntraced(function* (mode: Mode, plan: Plan, result: CycleResult) {
  const { outcome, state } = result
  if (outcome._tag === "TooFewTasks") {
    yield* answersOf(mode).remove
    const reason = `Found ${outcome.tasks} that can be used; a cycle needs ${outcome.needed}.`
    return { outcome: "too-few-tasks", reason } as const
  }
  if (mode === "once" && !result.draft)
    return { outcome: "not-proven", reason: "The budget is too small to test a draft. Raise --budget." } as const

  const promoted = outcome._tag === "Promoted" && (yield* promote(plan, outcome))
  const draft = outcome._tag === "Promoted" ? outcome.lessons : (result.draft ?? state.draft)
  const { evidence } = outcome
  yield* updateOptimizerState(({ plans, lastTask, state: before }) => ({
    state: { ...state, cycles: before.cycles + 1 },
    // Tasks that the lessons in use were learned from are no longer new. Those that came in meanwhile still are.
    lastTask: mode === "lifelong" || promoted ? plan.tasks.at(-1) : lastTask,
    plans: { ...plans, [mode]: undefined },
    draft: promoted ? { lessons: state.draft, rival: draft } : { lessons: draft, rival: plan.learned, evidence },
  }))
  yield* answersOf(mode).remove

  const shown = { evidence: evidence ?? null, ...diffLessons(plan.learned, draft) }
  if (sameLessons(plan.learned, draft)) {
    const reason = evidence ? "The draft fell behind, and was dropped." : "No change was drafted."
    return { outcome: "no-gain", reason, ...shown } as const
  }
  if (outcome._tag === "NoGain") return { outcome: "no-gain", ...shown } as const
  if (outcome._tag === "NotProvenYet") return { outcome: "not-proven", ...shown } as const
  if (promoted) return { outcome: "promoted", ...promoted, ...shown } as const
  return { outcome: "not-proven", reason: "The lessons in use were changed while the draft was being tested." } as const
}, Effect.uninterruptible)

const learn = Effect.fnUntraced(function* ({ mode, onStart, onProgress = () => Effect.void }: CycleOptions) {
  const { strategy, max_replays: budget, min_episodes: newTasks } = (yield* Settings).optimizer
  if (!(yield* (yield* Storage).tryLock("optimizer"))) return { outcome: "busy" } as const
  const waiting = yield* waitingTasks(mode)
  if (waiting.length === 0) return { outcome: "too-few-tasks", reason: "No new task has been recorded." } as const
  if (mode === "lifelong" && waiting.length < newTasks) {
    const reason = `Found ${waiting.length} that are new; a cycle starts at ${newTasks}.`
    return { outcome: "too-few-tasks", reason } as const
  }

  yield* (yield* Replayer).prepare
  // A model that is set up wrongly should say so before any replay is paid for.
  const models = yield* Effect.forEach(["agent", "judge", "reflection"] as const, (yield* Models).modelFor)
  // A look at the UI must not use up the project's real tasks, or leave a draft of nonsense.
  if (!models.every(({ id }) => canJudge(id)))
    return yield* new SetupError({ message: "Nothing can be learned with echo. Name a real model." })
  const plan = yield* planFor(mode, waiting)
  const { pinned, learned, cycles } = plan
  const tasks = yield* loadTasks(plan)
  const state = { ...(yield* readOptimizerState).state, cycles }
  const { backend, work, stoppedBy } = yield* makeRealBackend({ mode, tasks, plan, onProgress })

  if (onStart) yield* onStart(tasks.length)
  const cycle = runCycle({ mode, strategy, state, lessons: learned, pinned, tasks, budget, newTasks, seed: 0 })
  const result = yield* Effect.provideService(cycle, Backend, backend)
  const stop = stoppedBy()
  if (stop?._tag === "LimitReached") return { outcome: "paused", reason: stop.message, ...work() } as const
  if (stop) return yield* stop
  return { ...(yield* conclude(mode, plan, result)), ...work() }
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
