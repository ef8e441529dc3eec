import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { LimitReached } from "../domain/errors.ts"
import { Settings } from "../domain/Settings.ts"
import { Meter } from "../model/Meter.ts"

/** `--max-turns` and `--max-cost`. The meter follows the fiber, so the judge and subagents count on it too. */
export const withinBudget = Effect.fnUntraced(function* <A, E, R>(work: Effect.Effect<A, E, R>) {
  const { max_turns, max_cost } = yield* Settings
  return yield* work.pipe(Meter.within({ maxTurns: max_turns, maxCost: max_cost }))
})

/** `--timeout`, counted from `began`. It interrupts the work, which ends a running command or request. */
export const withinTime = Effect.fnUntraced(function* <A, E, R>(work: Effect.Effect<A, E, R>, began?: number) {
  const { timeout } = yield* Settings
  if (timeout === undefined) return yield* work
  const onTimeout = () => new LimitReached({ message: `Stopped at the time limit of ${timeout} s (--timeout).` })
  const duration = timeout * 1000 - (began === undefined ? 0 : (yield* Clock.currentTimeMillis) - began)
  return yield* duration > 0 ? Effect.timeoutFail(work, { duration, onTimeout }) : onTimeout()
})
