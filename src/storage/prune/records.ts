import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { basename, join } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import { exists, isA, listFolder } from "../../host/files.ts"
import { Workspace } from "../../host/Workspace.ts"
import { episodeIndex } from "../episodes.ts"
import { HEADROOM } from "../room.ts"
import { Storage } from "../Storage.ts"
import { listSessions, sessionIndex } from "../sessions.ts"
import { discard } from "./discard.ts"

/** A folder of records that may be dropped. What no kind names, such as a generation, is never touched. */
interface Kind {
  readonly folder: string
  readonly names: RegExp
  /** The lock that a process holds while it uses the record. */
  readonly lock?: (name: string) => string
  /** Whether the record goes only once all the others have gone. */
  readonly isPrized?: (name: string) => boolean
}

const kindsWith = (named: ReadonlySet<string>): Array<Kind> => [
  { folder: "episodes", names: /\.json$/ },
  { folder: "sessions", names: /^[\w-]+$/, lock: (id) => `sessions/${id}`, isPrized: (id) => named.has(id) },
  { folder: "optimizer", names: /^answers-.*\.jsonl$/, lock: () => "optimizer" },
  { folder: "evals/runs", names: /\.jsonl$/, lock: (name) => `eval-${basename(name, ".jsonl")}` },
  { folder: "evals/results", names: /\.json$/, isPrized: () => true },
]

/** The room that a file or a folder of files takes, and when it was last written to. */
const measure = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem
  const inside = (yield* isA("Directory", path)) ? yield* listFolder(path) : []
  const all = yield* Effect.allSuccesses([path, ...inside.map((name) => join(path, name))].map(fs.stat))
  return {
    bytes: all.reduce(
      (sum, { size, blocks }) => sum + Math.max(Number(size), Option.getOrElse(blocks, () => 0) * 512),
      0,
    ),
    used: all.reduce((latest, { mtime }) => Math.max(latest, Option.getOrUndefined(mtime)?.getTime() ?? 0), 0),
  }
})

/** Oldest first. The newest of each kind is spared: it is what `--continue` or a resumed experiment takes up. */
const recordsOf = Effect.fnUntraced(function* (state: string, { folder, names, lock, isPrized }: Kind) {
  const records = []
  for (const name of (yield* listFolder(join(state, folder))).filter((name) => names.test(name))) {
    const path = join(state, folder, name)
    records.push({ path, lock: lock?.(name), isPrized: isPrized?.(name) ?? false, ...(yield* measure(path)) })
  }
  return records
    .sort((a, b) => a.used - b.used)
    .map((record, at, all) => ({ ...record, isSpared: at === all.length - 1 }))
})

/** Drops the records that have gone unused for longest, until the rest fit under `state.max_mb` with room to grow. */
export const pruneRecords = Effect.gen(function* () {
  const { state } = yield* Workspace
  const storage = yield* Storage
  const target = (yield* Settings).state.max_mb * 2 ** 20 * (1 - HEADROOM)
  const named = new Set((yield* listSessions).flatMap(({ id, name }) => (name === undefined ? [] : id)))
  const records = (yield* Effect.forEach(kindsWith(named), (kind) => recordsOf(state, kind))).flat()
  const indexes = [
    { ...episodeIndex, pathOf: (id: string) => join(state, "episodes", `${id}.json`) },
    { ...sessionIndex, pathOf: (id: string) => join(state, "sessions", id) },
  ]
  const sum = (items: ReadonlyArray<{ bytes: number }>) => items.reduce((total, { bytes }) => total + bytes, 0)
  // Each record is charged an even share of the indexes, which shrink with it.
  const share =
    sum(yield* Effect.forEach(indexes, ({ name }) => measure(join(state, name)))) / Math.max(1, records.length)
  let total = sum(records) + share * records.length

  records.sort((a, b) => Number(a.isPrized) - Number(b.isPrized) || a.used - b.used)
  for (const { path, lock, bytes, used, isSpared } of records) {
    if (total <= target) break
    if (isSpared) continue
    yield* Effect.gen(function* () {
      if (lock && !(yield* storage.tryLock(lock))) return
      if ((yield* measure(path)).used !== used) return
      yield* discard(path)
      total -= bytes + share
    }).pipe(Effect.scoped, Effect.ignore)
  }
  // This goes by what is on disk, so it also finishes for a pruning that was killed.
  for (const { retain, pathOf } of indexes) yield* retain((id) => exists(pathOf(id)))
})
