import { existsSync, readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { statOf } from "./restore.ts"
import type { StoreGit } from "./scan.ts"

/** Files younger than this may belong to a task that is still running. */
const IN_USE_MS = 24 * 3_600_000

/** By the time of the last change of any kind: a new link to an old index is new. */
const newestFirst = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => ({ path: join(folder, name), age: Date.now() - (statOf(join(folder, name))?.ctimeMs ?? 0) }))
    .sort((a, b) => a.age - b.age)

const removeUnused = (items: ReturnType<typeof newestFirst>) =>
  Effect.try(() => {
    for (const { path, age } of items) if (age > IN_USE_MS) rmSync(path, { force: true, recursive: true })
  })

/** Packs the store, and drops the oldest snapshots until it fits. Their episodes can no longer be replayed. */
export const prune = Effect.fnUntraced(function* (store: string, storeGit: StoreGit, maxMegabytes: number) {
  // Killed processes leave their indexes behind.
  yield* removeUnused(newestFirst(join(store, "work")))

  const measure = Effect.map(storeGit(["count-objects", "-v"]), (report) => {
    const field = (name: string) => Number(new RegExp(`^${name}: (\\d+)`, "m").exec(report)?.[1] ?? 0)
    return { loose: field("count"), megabytes: (field("size") + field("size-pack")) / 1024 }
  })
  // The grace period protects objects that other processes are still writing.
  const pack = storeGit(["-c", "core.bigFileThreshold=8m", "gc", "--quiet", "--prune=1.hour.ago"])
  const { loose, megabytes } = yield* measure
  if (megabytes <= maxMegabytes) return yield* Effect.when(pack, () => loose > 20_000)

  const snapshots = newestFirst(join(store, "refs/snapshots"))
  yield* removeUnused(snapshots.slice(Math.floor((snapshots.length * maxMegabytes) / megabytes / 2)))
  return yield* pack
})
