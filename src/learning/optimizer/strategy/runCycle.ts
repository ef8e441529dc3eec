import * as Effect from "effect/Effect"
import { type Backend, type Stopped, type TrainingTask, testable } from "./Backend.ts"
import { type CallCounts, CycleCalls, makeCycleCalls } from "./CycleCalls.ts"
import { gepa } from "./gepa/gepa.ts"
import { type LearningState, startOver } from "./LearningState.ts"
import { type Lessons, sameLessons } from "./lessonList.ts"
import { lessons } from "./lessons.ts"
import { lifelongCycle } from "./lifelong.ts"
import {
  type CycleOutcome,
  minReplaysPerTask,
  NoGain,
  NotProvenYet,
  outcomeOf,
  type Strategy,
  TooFewTasks,
} from "./Strategy.ts"
import { testDraft, waysAhead } from "./testDraft.ts"

const strategies = { lessons, gepa }

export const lifelongDefaults = { newTasks: 10, budget: 50 }

export interface CycleInput {
  /** `once` takes any recorded tasks. `lifelong` takes only those that no finished lifelong cycle has had. */
  readonly mode: "once" | "lifelong"
  readonly strategy: keyof typeof strategies
  readonly state: LearningState
  /** The learned lessons in use. */
  readonly lessons: Lessons
  /** The user's own lessons. Reflection sees them; no cycle changes or returns them. */
  readonly pinned: Lessons
  readonly tasks: ReadonlyArray<TrainingTask>
  /** The most replays to ask for. */
  readonly budget: number
  /** The fewest tasks that start a lifelong cycle, where not the default. */
  readonly newTasks?: number
  readonly seed: number
}

export interface CycleResult {
  readonly outcome: CycleOutcome
  readonly state: LearningState
  /** The lessons that the outcome is about, promoted or not. */
  readonly draft: Lessons
  /** The groups of the tasks that a `once` cycle tested a draft on. */
  readonly tested: ReadonlyArray<string>
  /** The gate was not run, and the evidence is that of the drafts behind `draft`. */
  readonly failedCrossValidation?: boolean
  /** False if it had too few tasks or replays, or was stopped. The state is then unchanged. */
  readonly finished: boolean
  readonly usage: CallCounts
}

const onceCycle = Effect.fn("onceCycle")(function* (strategy: Strategy, state: LearningState, input: CycleInput) {
  const proposal = yield* strategy.fromBuffer(input.lessons, input.tasks)
  const { draft } = proposal
  if (sameLessons(draft, input.lessons)) return { outcome: NoGain.make({}), draft, tested: [], state }
  const outcome = outcomeOf(input.lessons, draft, yield* testDraft(input.lessons, proposal))
  const tested = proposal.tasks.map(({ group }) => group)
  const failedCrossValidation = proposal.heldOut !== undefined && waysAhead(proposal.heldOut).length === 0
  const after = outcome._tag === "Promoted" ? startOver(state, draft) : state
  return { outcome, draft, tested, failedCrossValidation, state: after }
})

/** The tasks that a cycle can use, and the tasks and replays that it needs. `replays` is the most that it would make. */
export const sizeOfCycle = (input: Pick<CycleInput, "mode" | "strategy" | "tasks" | "budget" | "newTasks">) => {
  const { minTasks, plannedReplays } = strategies[input.strategy]
  if (input.mode === "lifelong") {
    const needed = input.newTasks ?? lifelongDefaults.newTasks
    return { tasks: input.tasks.length, needed, replays: input.budget, minReplays: 0 }
  }
  const tasks = testable(input.tasks).length
  const replays = plannedReplays(tasks, input.budget)
  return { tasks, needed: minTasks, replays, minReplays: minTasks * minReplaysPerTask }
}

/** One cycle of learning. Given the same input and the same answers, it makes the same calls and the same ruling. */
export const runCycle: (input: CycleInput) => Effect.Effect<CycleResult, never, Backend> = Effect.fn("runCycle")(
  function* (input: CycleInput) {
    const strategy = strategies[input.strategy]
    const { tasks, needed, replays, minReplays } = sizeOfCycle(input)
    const cycleCalls = yield* makeCycleCalls({ ...input, budget: replays, cycle: input.state.cycles })
    const unfinished = (outcome: CycleOutcome) => ({
      outcome,
      state: input.state,
      draft: input.lessons,
      tested: [],
      finished: false,
    })
    if (tasks < needed || replays < minReplays) {
      const outcome = tasks < needed ? TooFewTasks.make({ tasks, needed }) : NotProvenYet.make({})
      return { ...unfinished(outcome), usage: yield* cycleCalls.usage }
    }

    // A rollback or an edit may have changed the lessons in use since the last cycle.
    const state = sameLessons(input.state.rival, input.lessons) ? input.state : startOver(input.state, input.lessons)
    const cycle: Effect.Effect<Omit<CycleResult, "finished" | "usage">, Stopped, CycleCalls> = input.mode === "once"
      ? onceCycle(strategy, state, input)
      : lifelongCycle(strategy, state, input.tasks)
    const result = yield* cycle.pipe(
      Effect.map((ended) => ({ ...ended, state: { ...ended.state, cycles: state.cycles + 1 }, finished: true })),
      Effect.catchTag("Stopped", () => Effect.succeed(unfinished(NotProvenYet.make({})))),
      Effect.provideService(CycleCalls, cycleCalls),
    )
    return { ...result, usage: yield* cycleCalls.usage }
  },
)
