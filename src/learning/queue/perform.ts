import { hostname } from "node:os"
import type { Job } from "bullmq"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { notice } from "../../domain/Event.ts"
import { messageOf } from "../../domain/errors.ts"
import type { ReplayResult } from "../replay/Replay.ts"
import type { AgentLayer } from "../replay/Replayer.ts"
import { receiveBundle } from "./bundles.ts"
import { makeOrderCheck } from "./orders.ts"
import { type News, notRun } from "./protocol.ts"
import type { Connection } from "./redis.ts"
import { dependenciesFor, setUpHasWorked } from "./setUp.ts"

/** A job that has outlived this many workers may be what kills them. */
export const MAX_DEATHS = 3

const name = `Worker ${process.pid} on ${hostname()}`

/**
 * Gives a function that does a job. One that fails for reasons of its own has no score, and counts against the
 * caller's budget. If the fault is this worker's, the job is refused, and the caller stops with its budget unspent.
 */
export const makePerformer = Effect.fnUntraced(function* (
  connection: Connection,
  agent: AgentLayer,
  onResult: (task: string, result: ReplayResult) => Effect.Effect<void>,
) {
  const accept = yield* makeOrderCheck(agent)

  const resultOf = Effect.fnUntraced(function* (
    order: Effect.Effect.Success<ReturnType<typeof accept>>,
    batch: string,
  ) {
    const { job, bundles, replayer, testModels } = order
    for (const commit of bundles) yield* receiveBundle(connection, batch, commit)
    const installed = yield* Effect.either(dependenciesFor(job.snapshot))
    if (Either.isLeft(installed))
      return (yield* setUpHasWorked) ? notRun(`${name}: ${installed.left.message}`) : yield* installed.left
    const result = yield* replayer.replay(job, installed.right)
    if (result._tag === "Unscored") yield* testModels
    return result
  })

  return Effect.fnUntraced(
    function* ({ data, name: batch, stalledCounter }: Job) {
      const order = yield* accept(data)
      const result =
        stalledCounter >= MAX_DEATHS ? notRun(`${MAX_DEATHS} workers died on this job.`) : yield* resultOf(order, batch)
      yield* onResult(order.job.task.text, result)
      return { _tag: "Done", result } satisfies News
    },
    Effect.scoped,
    Effect.catchAllCause((cause) => {
      const message = `${name} cannot do this job: ${messageOf(Cause.squash(cause))}`
      return Effect.as(notice(message), { _tag: "Refused", message } satisfies News)
    }),
  )
})
