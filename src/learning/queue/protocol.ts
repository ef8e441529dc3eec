import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { SettingsSchema } from "../../domain/Settings.ts"
import { noUsage, Usage } from "../../domain/Usage.ts"
import { ReplayJob, ReplayResult, Unscored } from "../replay/Replay.ts"

export const QUEUE = { name: "replays", prefix: "loop" }

/**
 * What is in Redis beside BullMQ's own keys. A batch is the jobs of one `eval` or one learning cycle. Its keys lapse
 * unless the caller renews them, so even a killed caller leaves nothing, and workers drop its jobs.
 */
export const keys = {
  /** A hash of the ids of the jobs that are still wanted, the pieces of bundles, and the answers to `Asks`. */
  batch: (id: string) => `loop:batch:${id}`,
  /** A list of `Note`s from workers. */
  inbox: (batch: string) => `loop:inbox:${batch}`,
  /** A set of the keys of workers. */
  workers: "loop:workers",
  /** How many jobs a worker takes at a time. It lapses with the worker. */
  worker: (id: string) => `loop:worker:${id}`,
}

export const BATCH_LEASE_MS = 30_000
/** A worker that is silent for this long counts as dead, and its jobs go to others. */
export const WORKER_LEASE_MS = 15_000
export const HEARTBEAT = "1 second"

/** The caller's settings that decide how a replay goes. None names an endpoint, holds a key or bears on the sandbox. */
export const Terms = Schema.typeSchema(
  SettingsSchema.pick(
    "model",
    "judge_model",
    "convergence_threshold",
    "max_turns",
    "max_cost",
    "timeout",
    "test_timeout",
    "tools",
    "compaction",
    "prices",
  ),
)
export type Terms = typeof Terms.Type

/** The data of a BullMQ job. The job's name is the id of its batch. */
export const Order = Schema.Struct({
  /** The caller's version of loop. Another one may have other prompts, and its scores would not compare. */
  version: Schema.String,
  job: ReplayJob,
  terms: Terms,
  /** The commits whose bundles hold the job's trees, each after those that it builds on. */
  bundles: Schema.Array(Schema.String.pipe(Schema.pattern(/^[0-9a-f]{40,64}$/))),
  /** The installed folders, such as node_modules, that the replay would borrow on the caller's machine. */
  dependencies: Schema.Array(Schema.String),
})
export type Order = typeof Order.Type

const Role = Schema.Literal("agent", "judge", "reflection", "summary", "escalation")

/** What a worker tells the caller about a job. */
export const News = Schema.Union(
  /** May it call a model? The answer goes into the batch under `ticket`: nothing for yes, or the limit's message. */
  Schema.TaggedStruct("Asks", { role: Role, ticket: Schema.String }),
  Schema.TaggedStruct("Spent", {
    role: Schema.Union(Role, Schema.Literal("lost")),
    usage: Usage,
    cost: Schema.NullOr(Schema.Number),
    assumed: Schema.optional(Schema.Number),
  }),
  Schema.TaggedStruct("Done", { result: ReplayResult }),
  /** The worker is set up wrongly for such jobs, so more of them would fare no better. */
  Schema.TaggedStruct("Refused", { message: Schema.String }),
)
export type News = typeof News.Type

export const Note = Schema.parseJson(Schema.Struct({ job: Schema.String, news: News }))

/** The result of a job that never began. */
export const notRun = (reason: string) => Unscored.make({ reason, usage: noUsage, cost: 0, seconds: 0 })

/** All text leaves a machine through here, with the secrets that it knows masked. */
export const toWire = (value: unknown, mask: (text: string) => string): string =>
  JSON.stringify(value, (_, field: unknown) => (typeof field === "string" ? mask(field) : field))

/** Runs a step at each heartbeat, until it fails. */
export const atEachBeat = <E, R>(step: Effect.Effect<unknown, E, R>) =>
  Effect.forever(Effect.zipRight(step, Effect.sleep(HEARTBEAT)))
