import type { Job } from "bullmq"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Schedule from "effect/Schedule"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { newId } from "../../domain/id.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Meter } from "../../model/Meter.ts"
import { pruneCaches } from "../../storage/prune/caches.ts"
import { sweepCopies } from "../replay/copy.ts"
import type { ReplayResult } from "../replay/Replay.ts"
import type { AgentLayer } from "../replay/Replayer.ts"
import { callerOf } from "./caller.ts"
import { MAX_DEATHS, makePerformer } from "./perform.ts"
import { atEachBeat, HEARTBEAT, keys, QUEUE, WORKER_LEASE_MS } from "./protocol.ts"
import { briefly, connect, type Server } from "./redis.ts"
import { sweepDependencies } from "./setUp.ts"

export interface WorkerOptions {
  readonly server: Server
  readonly concurrency: number
  readonly agent: AgentLayer
  readonly onReady: (address: string) => Effect.Effect<void>
  readonly onResult: (task: string, result: ReplayResult) => Effect.Effect<void>
}

/** Takes jobs until it is interrupted, and then hands back those that it holds. */
export const runWorker = Effect.fn("runWorker")(function* ({
  server,
  concurrency,
  agent,
  onReady,
  onResult,
}: WorkerOptions) {
  const sandbox = yield* (yield* Sandbox).state
  if (!sandbox.on) return yield* new SetupError({ message: `A worker runs jobs only in a sandbox. ${sandbox.why}` })
  const connection = yield* connect(server)
  const { address, client, library, send } = connection
  const perform = yield* makePerformer(connection, agent, onResult)
  const store = yield* Snapshots

  /** Works on a job for as long as its caller wants it and this worker has its lock. */
  const hold = Effect.fnUntraced(function* (job: Job, token: string) {
    const caller = yield* callerOf(connection, job.name, job.id ?? "")
    const renewLock = Effect.filterOrFail(
      send(() => job.extendLock(token, WORKER_LEASE_MS)),
      (renewed) => renewed > 0,
      () => new SetupError({ message: "Dropped a job that is no longer this worker's." }),
    )
    const untilUnwanted = Effect.zipRight(renewLock, caller.wantsIt).pipe(
      Effect.repeat({ schedule: Schedule.spaced(HEARTBEAT), while: (isWanted) => isWanted }),
    )
    yield* perform(job).pipe(
      Effect.provideService(Meter, caller.meter),
      Effect.flatMap(caller.tell),
      Effect.raceFirst(untilUnwanted),
      Effect.whenEffect(caller.wantsIt),
      Effect.onExit((exit) =>
        briefly(
          send<unknown>(() => (Exit.isSuccess(exit) ? job.moveToCompleted(null, token, false) : job.moveToWait(token))),
        ),
      ),
    )
  })

  // With no processor, BullMQ leaves taking and finishing jobs to the fibers here.
  const settings = { lockDuration: WORKER_LEASE_MS, stalledInterval: 2000, maxStalledCount: MAX_DEATHS }
  const worker = yield* Effect.acquireRelease(
    Effect.sync(() => new library.Worker(QUEUE.name, null, { connection: client, prefix: QUEUE.prefix, ...settings })),
    (worker) => briefly(send(() => worker.close(true))),
  )
  worker.on("error", () => {})
  yield* send(() => worker.startStalledCheckTimer())

  const key = keys.worker(yield* newId)
  const announce = send((redis) =>
    Promise.all([redis.set(key, concurrency, "PX", WORKER_LEASE_MS), redis.sadd(keys.workers, key)]),
  )
  yield* Effect.addFinalizer(() =>
    briefly(send((redis) => Promise.all([redis.del(key), redis.srem(keys.workers, key)]))),
  )
  yield* announce
  const sayIfCutOff = notice(`Redis at ${address} is not answering. Waiting for it.`).pipe(
    Effect.delay("10 seconds"),
    Effect.zipRight(Effect.never),
  )
  yield* Effect.forkScoped(atEachBeat(Effect.race(Effect.ignore(announce), sayIfCutOff)))
  const tidy = Effect.ignore(Effect.all([store.tidy, sweepCopies, sweepDependencies, pruneCaches], { mode: "either" }))
  yield* Effect.forkScoped(Effect.repeat(tidy, Schedule.spaced("1 hour")))
  yield* onReady(address)

  const held = yield* FiberSet.make()
  const room = yield* Effect.makeSemaphore(concurrency)
  const complain = ({ message }: SetupError) => Effect.zipRight(notice(message), Effect.sleep(HEARTBEAT))
  while (true) {
    yield* room.take(1)
    const token = yield* newId
    const job: Job | undefined = yield* send(() => worker.getNextJob(token)).pipe(
      Effect.catchAll((error) => Effect.as(complain(error), undefined)),
    )
    if (job)
      yield* FiberSet.run(held, hold(job, token).pipe(Effect.catchAll(complain), Effect.ensuring(room.release(1))))
    else yield* room.release(1)
  }
}, Effect.scoped)
