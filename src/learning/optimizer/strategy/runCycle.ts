import * as Effect from "effect/Effect"
import type { Backend, TrainingTask } from "./Backend.ts"
import { type CallCounts, CycleCalls, makeCycleCalls } from "./CycleCalls.ts"
import { type CycleOutcome, NotProvenYet, outcomeOf, TooFewTasks } from "./CycleOutcome.ts"
import { ruleOnce } from "./gate.ts"
import { gepa } from "./gepa/gepa.ts"
import { type LearningState, startOver } from "./LearningState.ts"
import { type Lessons, sameLessons } from "./lessonList.ts"
import { lessons } from "./lessons.ts"
import { lifelongCycle } from "./lifelong.ts"
import { minReplaysPerTask, type Strategy } from "./Strategy.ts"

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
  /** What a `once` cycle came up with, promoted or not. The lifelong draft is in `state`. */
  readonly draft?: Lessons
  /** False if there were too few tasks or money ran out. The state is then unchanged and the tasks are still new. */
  readonly finished: boolean
  readonly usage: CallCounts
}

const onceCycle = Effect.fn("onceCycle")(function* (strategy: Strategy, state: LearningState, input: CycleInput) {
  if (input.budget < strategy.minTasks * minReplaysPerTask) return { outcome: NotProvenYet.make({}), state }
  const { draft, pairs, replays } = yield* strategy.fromBuffer(input.lessons, input.tasks)
  const outcome = outcomeOf(input.lessons, draft, ruleOnce(pairs, replays))
  return { outcome, draft, state: outcome._tag === "Promoted" ? startOver(state, draft) : state }
})

/** One cycle of learning. Given the same input and the same answers, it makes the same calls and the same ruling. */
export const runCycle: (input: CycleInput) => Effect.Effect<CycleResult, never, Backend> = Effect.fn("runCycle")(
  function* (input: CycleInput) {
    const strategy = strategies[input.strategy]
    const cycleCalls = yield* makeCycleCalls({ ...input, cycle: input.state.cycles })
    const unfinished = (outcome: CycleOutcome) => ({ outcome, state: input.state, finished: false })

    const count =
      input.mode === "once"
        ? { tasks: input.tasks.filter((task) => task.replayable).length, needed: strategy.minTasks }
        : { tasks: input.tasks.length, needed: input.newTasks ?? lifelongDefaults.newTasks }
    if (count.tasks < count.needed) return { ...unfinished(TooFewTasks.make(count)), usage: yield* cycleCalls.usage }

    // A rollback or an edit may have changed the lessons in use since the last cycle.
    const state = sameLessons(input.state.rival, input.lessons) ? input.state : startOver(input.state, input.lessons)
    const cycle =
      input.mode === "once" ? onceCycle(strategy, state, input) : lifelongCycle(strategy, state, input.tasks)
    const result = yield* cycle.pipe(
      Effect.map((ended) => ({ ...ended, state: { ...ended.state, cycles: state.cycles + 1 }, finished: true })),
      Effect.catchTag("OutOfMoney", () => Effect.succeed(unfinished(NotProvenYet.make({})))),
      Effect.provideService(CycleCalls, cycleCalls),
    )
    return { ...result, usage: yield* cycleCalls.usage }
  },
)
