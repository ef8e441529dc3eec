import { noUsage, type Usage } from "../../domain/Usage.ts"
import type { LessonDiff } from "./generations.ts"
import type { Comparison } from "./strategy/gate.ts"

/** What a cycle has done so far. */
export interface Work {
  readonly replays: number
  readonly reflections: number
  /** Of those calls, the ones that an earlier, unfinished run had paid for. */
  readonly resumed: number
  /** Of those calls, the ones that gave nothing to go by. They count as neither pass nor fail. */
  readonly failed: number
  readonly lastFailure: string | null
  readonly usage: Usage
  /** Of this run alone. Null where a price is unknown. */
  readonly cost: number | null
}

export const noWork: Work = {
  replays: 0,
  reflections: 0,
  resumed: 0,
  failed: 0,
  lastFailure: null,
  usage: noUsage,
  cost: 0,
}

/** How a cycle ended, as `loop optimize --json` prints it. The diff is that of the promotion, or else of the draft. */
export interface CycleReport extends Work, LessonDiff {
  /**
   * `paused`: the day's money ran out, or is too little for a cycle. `busy`: another process is running a cycle.
   * `reflection-failed`: no reply of the reflection model could be used.
   */
  readonly outcome: "promoted" | "not-proven" | "no-gain" | "too-few-tasks" | "paused" | "busy" | "reflection-failed"
  /** What the outcome alone does not say. */
  readonly reason: string | null
  /** The one in use now. */
  readonly generation: number
  readonly evidence: Comparison | null
  /** The replays that it planned for: `max_replays`, or fewer where the tasks or the money allow no more. */
  readonly budget: number
}
