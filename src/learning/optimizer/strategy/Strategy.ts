import type * as Effect from "effect/Effect"
import type { OutOfMoney, ScoredRun, TrainingTask } from "./Backend.ts"
import type { CycleCalls } from "./CycleCalls.ts"
import type { Pair } from "./gate.ts"
import type { Lessons } from "./lessonList.ts"

/** With fewer, a task of a fixed buffer cannot be both learned from and replayed on each side of the gate. */
export const minReplaysPerTask = 3

/** A way to come up with better lessons. Only the gate says whether they are. */
export interface Strategy {
  /** The fewest replayable tasks that `fromBuffer` can work with. */
  readonly minTasks: number
  /** Learns from a fixed set of tasks, and scores each held-out task with lessons that were not learned from it. */
  readonly fromBuffer: (
    current: Lessons,
    tasks: ReadonlyArray<TrainingTask>,
  ) => Effect.Effect<
    { readonly draft: Lessons; readonly pairs: ReadonlyArray<Pair>; readonly replays: number },
    OutOfMoney,
    CycleCalls
  >
  /** The share of a lifelong cycle's replays that the gate may spend before `improve` runs. */
  readonly gateShare: number
  /** Improves the lifelong draft from tasks that it has just been tested on. */
  readonly improve: (input: {
    readonly draft: Lessons
    readonly tasks: ReadonlyArray<TrainingTask>
    readonly failures: ReadonlyArray<ScoredRun>
    readonly earlier: ReadonlyArray<ScoredRun>
    /** The project is new, so every failure is worth a closer look. */
    readonly young: boolean
  }) => Effect.Effect<Lessons, OutOfMoney, CycleCalls>
}
