import * as Effect from "effect/Effect"
import { LimitReached } from "../domain/errors.ts"
import { Settings } from "../domain/Settings.ts"
import { Meter } from "../model/Meter.ts"

/** `--max-turns` and `--max-cost`. The meter follows the fiber, so the judge and subagents count on it too. */
export const withinBudget = Effect.fnUntraced(function* <A, E, R>(work: Effect.Effect<A, E, R>) {
  const { max_turns, max_cost } = yield* Settings
  return yield* work.pipe(Meter.within({ maxTurns: max_turns, maxCost: max_cost }))
})

/** `--timeout`. It interrupts the work, which ends a running command or request. */
export const withinTime = Effect.fnUntraced(function* <A, E, R>(work: Effect.Effect<A, E, R>) {
  const { timeout } = yield* Settings
  if (timeout === undefined) return yield* work
  return yield* Effect.timeoutFail(work, {
    duration: timeout * 1000,
    onTimeout: () => new LimitReached({ message: `Stopped at the time limit of ${timeout} s (--timeout).` }),
  })
})
