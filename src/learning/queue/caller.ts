import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { LimitReached } from "../../domain/errors.ts"
import { randomName } from "../../domain/id.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Meter, type MeterService } from "../../model/Meter.ts"
import { BATCH_LEASE_MS, keys, type News, toWire } from "./protocol.ts"
import type { Connection } from "./redis.ts"

/** In one step, so that no inbox comes back after its batch has been withdrawn. */
const pushIfOpen = `
if redis.call("exists", KEYS[1]) == 1 then
  redis.call("rpush", KEYS[2], ARGV[1])
  redis.call("pexpire", KEYS[2], ARGV[2])
end`

const soonThenSlower = Schedule.union(Schedule.exponential("2 millis", 1.5), Schedule.spaced("500 millis"))

/** A worker's line to whoever sent a job. */
export const callerOf = Effect.fnUntraced(function* ({ client, send }: Connection, batchId: string, job: string) {
  const { mask } = yield* Secrets
  const batch = keys.batch(batchId)
  const post = (news: News) =>
    client.eval(pushIfOpen, 2, batch, keys.inbox(batchId), toWire({ job, news }, mask), BATCH_LEASE_MS)
  const tell = (news: News) => send(() => post(news))

  /** Stands in for the caller's meter. With the caller gone there is no answer, so nothing more is spent. */
  const meter: MeterService = {
    check: Effect.fnUntraced(
      function* (role) {
        const ticket = `ticket-${randomName()}`
        yield* tell({ _tag: "Asks", role, ticket })
        const limit = yield* send((redis) => redis.hget(batch, ticket)).pipe(
          Effect.flatMap(Effect.fromNullable),
          Effect.retry({ schedule: soonThenSlower, while: Cause.isNoSuchElementException }),
        )
        yield* send((redis) => redis.hdel(batch, ticket))
        return limit
      },
      Effect.orDie,
      Effect.flatMap((limit) => (limit ? new LimitReached({ message: limit }) : Effect.void)),
    ),
    // Sent at once, so that it counts even if this worker is killed. One connection keeps the notes in order.
    record: (role, usage, cost, assumed) => void post({ _tag: "Spent", role, usage, cost, assumed }).catch(() => {}),
    totals: (yield* Meter).totals,
  }
  return { tell, meter, wantsIt: send(async (redis) => (await redis.hexists(batch, job)) === 1) }
})
