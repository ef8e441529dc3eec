import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Settings } from "../domain/Settings.ts"
import { journal } from "./records.ts"
import { HEADROOM } from "./room.ts"

/** A line for each task since the last pruning. */
const growth = journal("growth.jsonl", Schema.Struct({ time: Schema.Number, bytes: Schema.Number }))

const MAX_TASKS = 200
const DAY_MS = 86_400_000

/** To be called after a task, with about what it stored. Nearly always, it costs one short line. */
export const pruneIfDue = Effect.fnUntraced(function* (bytes: number) {
  const time = yield* Clock.currentTimeMillis
  const cap = (yield* Settings).state.max_mb * 2 ** 20
  const tasks = [...(yield* growth.scan).latest, { time, bytes }]
  const isDue =
    tasks.length >= MAX_TASKS ||
    tasks.some((task) => Math.abs(time - task.time) > DAY_MS) ||
    tasks.reduce((sum, task) => sum + task.bytes, 0) > cap * HEADROOM
  if (!isDue) return yield* growth.append({ time, bytes })
  const { prune } = yield* Effect.promise(() => import("./prune/prune.ts"))
  if (yield* prune) yield* growth.remove
}, Effect.ignore)
