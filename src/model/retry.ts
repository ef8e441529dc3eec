import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { emit } from "../domain/Event.ts"
import { type LimitReached, ProviderError } from "../domain/errors.ts"

const FIRST_WAIT_MS = 500
const LONGEST_BACKOFF_MS = 30_000
/** A server that asks for more than this is out of quota, whatever it calls it. */
const LONGEST_WAIT_MS = 120_000

/** A provider that is busy gets this many times the retries: with the usual four, for about four minutes. */
const BUSY_FACTOR = 3

interface Patience {
  readonly retries: number
  /** False where another model can take over at once. */
  readonly waitsIfBusy: boolean
}

/** Retries transient failures. It waits as long as the server asks, or else backs off, and shows each wait. */
export const withRetries = <A, R>(
  call: Effect.Effect<A, ProviderError | LimitReached, R>,
  patience: Patience,
  attempt = 1,
): Effect.Effect<A, ProviderError | LimitReached, R> =>
  Effect.catchIf(
    call,
    (error): error is ProviderError => error._tag === "ProviderError" && error.kind === "transient",
    Effect.fnUntraced(function* ({ message, retryAfterMs, fault }) {
      const giveUp = (why: string) => new ProviderError({ kind: "final", message: `${message} ${why}` })
      if (attempt > patience.retries * (fault === "busy" && patience.waitsIfBusy ? BUSY_FACTOR : 1))
        return yield* giveUp(
          `Gave up after ${attempt} ${attempt === 1 ? "try" : "tries"}. Try again later, or use another model.`,
        )
      const backoff = Math.min(LONGEST_BACKOFF_MS, FIRST_WAIT_MS * 2 ** (attempt - 1))
      const waitMs = Math.ceil(retryAfterMs ?? backoff * (yield* Random.nextRange(1, 1.25)))
      if (waitMs > LONGEST_WAIT_MS)
        return yield* giveUp(`Try again in ${Math.ceil(waitMs / 60_000)} minutes, or use another model.`)
      yield* emit({ type: "retry", attempt, waitMs, reason: message })
      yield* Effect.sleep(waitMs)
      return yield* withRetries(call, patience, attempt + 1)
    }),
  )
