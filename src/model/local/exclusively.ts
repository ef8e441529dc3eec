import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import type { SetupError } from "../../domain/errors.ts"
import { orSetupError } from "../../host/files.ts"
import { tryLock } from "../../storage/lock.ts"

/** Runs `fetch` while no other process is fetching to `path`. It has to look again whether that is still needed. */
export const exclusively = Effect.fnUntraced(function* <R>(path: string, fetch: Effect.Effect<void, SetupError, R>) {
  const lock = tryLock(`${path}.lock`).pipe(orSetupError("Cannot write to loop's cache folder"))
  if (!(yield* lock)) {
    yield* notice("Waiting for the download of another loop.")
    yield* Effect.repeat(Effect.delay(lock, "500 millis"), { until: (isTaken) => isTaken })
  }
  yield* fetch
}, Effect.scoped)
