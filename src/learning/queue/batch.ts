import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Option from "effect/Option"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { SetupError } from "../../domain/errors.ts"
import { newId } from "../../domain/id.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Meter, type MeterService } from "../../model/Meter.ts"
import type { ReplayResult } from "../replay/Replay.ts"
import { makeSender } from "./bundles.ts"
import { atEachBeat, BATCH_LEASE_MS, HEARTBEAT, keys, Note, type Order, QUEUE, toWire } from "./protocol.ts"
import { briefly, type Connection, connect, type Server } from "./redis.ts"

/** How long Redis, or every worker, may be away before the batch is given up. */
const PATIENCE_SECONDS = 30
const OPEN = "open"

/** The workers that are alive, and how many jobs they take together. It waits a little for one that is starting. */
const findWorkers = ({ address, send }: Connection, seconds: number) =>
  send(async (redis) => {
    const names = await redis.smembers(keys.workers)
    const slots = names.length > 0 ? await redis.mget(names) : []
    const dead = names.filter((_, index) => slots[index] === null)
    if (dead.length > 0) await redis.srem(keys.workers, dead)
    return { workers: names.length - dead.length, slots: Num.sumAll(slots.map(Number)) }
  }).pipe(
    Effect.filterOrFail(
      ({ workers }) => workers > 0,
      () =>
        new SetupError({
          message: `No worker is on the queue at ${address}. Start one with \`loop worker --queue URL\`.`,
        }),
    ),
    Effect.retry({ schedule: Schedule.spaced(HEARTBEAT), times: seconds }),
  )

/** The caller's end of the queue. When its scope ends, all that it put into Redis is withdrawn. */
export const openBatch = Effect.fnUntraced(function* (server: Server) {
  const connection = yield* connect(server)
  const { address, client, library, send } = connection
  const capacity = yield* findWorkers(connection, 3)
  const { mask } = yield* Secrets
  const id = yield* newId
  const [batch, inbox] = [keys.batch(id), keys.inbox(id)]

  const queue = yield* Effect.acquireRelease(
    Effect.sync(() =>
      new library.Queue(QUEUE.name, { connection: client, prefix: QUEUE.prefix }).on("error", () => {}),
    ),
    (queue) => briefly(send(() => queue.close())),
  )
  const put = (field: string, value: string | Buffer) =>
    send((redis) => Promise.all([redis.hset(batch, field, value), redis.pexpire(batch, BATCH_LEASE_MS)]))
  yield* Effect.addFinalizer(() => briefly(send((redis) => redis.unlink(batch, inbox))))
  yield* put(OPEN, "")

  const waiting = new Map<string, { meter: MeterService; outcome: Deferred.Deferred<ReplayResult, SetupError> }>()

  /** Only a job's first result counts, even if a worker that was taken for dead sends another. */
  const hear = Effect.fnUntraced(function* ({ job, news }: typeof Note.Type) {
    const waiter = waiting.get(job)
    if (!waiter) return
    if (news._tag === "Spent") waiter.meter.record(news.role, news.usage, news.cost, news.assumed)
    if (news._tag === "Done") yield* Deferred.succeed(waiter.outcome, news.result)
    if (news._tag === "Refused") yield* Deferred.fail(waiter.outcome, new SetupError({ message: news.message }))
    if (news._tag === "Asks") {
      const check = waiter.meter.check(news.role)
      const answer = yield* Effect.match(check, { onSuccess: () => "", onFailure: ({ message }) => message })
      yield* put(news.ticket, answer)
    }
  })

  // A blocking read needs a connection to itself.
  const listener = yield* connect(server)
  const listen = listener
    .send((redis) => redis.blpop(inbox, 5))
    .pipe(
      Effect.map((popped) => Schema.decodeUnknownOption(Note)(popped?.[1])),
      Effect.flatMap(Option.match({ onNone: () => Effect.void, onSome: hear })),
      Effect.forever,
    )

  const lost = (why: string) =>
    new SetupError({ message: `Redis at ${address} ${why}. Run the same command to go on from here.` })
  const renew = send((redis) => Promise.all([redis.hexists(batch, OPEN), redis.pexpire(batch, BATCH_LEASE_MS)])).pipe(
    Effect.timeoutFail({ duration: PATIENCE_SECONDS * 1000, onTimeout: () => lost("has stopped answering") }),
    Effect.filterOrFail(
      ([isOpen]) => isOpen === 1,
      () => lost("has lost this run's jobs, as after a restart or a long sleep"),
    ),
  )
  const watches = [listen, atEachBeat(renew), atEachBeat(findWorkers(connection, PATIENCE_SECONDS))]
  const broken = yield* Deferred.make<never, SetupError>()
  for (const watch of watches) yield* Effect.forkScoped(Effect.interruptible(Effect.intoDeferred(watch, broken)))

  /** What the workers spend on it counts on the current `Meter`, and they ask that one before each model call. */
  const submit = Effect.fnUntraced(function* (order: Order) {
    const jobId = `job-${yield* newId}`
    const outcome = yield* Deferred.make<ReplayResult, SetupError>()
    waiting.set(jobId, { meter: yield* Meter, outcome })
    // A job that is running cannot be removed. Its worker sees that it is no longer wanted, and drops it.
    const withdraw = send((redis) => Promise.all([redis.hdel(batch, jobId), queue.remove(jobId)]))
    yield* Effect.addFinalizer(() => Effect.map(briefly(withdraw), () => waiting.delete(jobId)))
    yield* put(jobId, "")
    yield* send(() => queue.add(id, toWire(order, mask), { jobId, removeOnComplete: true, removeOnFail: true }))
    return yield* Deferred.await(outcome)
  }, Effect.scoped)

  return { ...capacity, address, submit, sendTree: yield* makeSender(put), broken: Deferred.await(broken) }
})
