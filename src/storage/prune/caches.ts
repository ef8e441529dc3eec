import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { join } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import { exec } from "../../host/exec.ts"
import { exists, listFolder, TEMP_SUFFIX } from "../../host/files.ts"
import { loopFolders } from "../../host/folders.ts"
import { statOf } from "../../host/snapshots/restore.ts"
import { isHeld, LOCKS } from "../lock.ts"
import { discard, removeTree } from "./discard.ts"

/** Commands run under one of these locks: in a task, in a replay, in a task's worktree, or to set up a worker. */
const mayRunCommands = /^(task|replay|isolated|setup)-/

/** These lie in the state, where no agent can read or poison them. */
const isHiddenCache = (name: string) => /^(scoring|setup)-cache/.test(name)

/**
 * Holds all projects' build caches together to `state.cache_mb`. A cache goes whole, as only its tool knows which
 * files belong together, and that of the project which has been idle for longest goes first.
 */
export const pruneCaches = Effect.gen(function* () {
  const { state, cache } = loopFolders(yield* Environment)
  const projects = new Set([
    ...(yield* listFolder(join(cache, "projects"))),
    ...(yield* listFolder(join(state, "projects"))),
  ])
  const caches = []
  for (const owner of ["worker", ...[...projects].map((name) => join("projects", name))]) {
    const locks = join(state, owner, LOCKS)
    const hidden = (yield* listFolder(join(state, owner))).filter(isHiddenCache)
    for (const path of [join(cache, owner), ...hidden.map((name) => join(state, owner, name))]) {
      if (path.endsWith(TEMP_SUFFIX)) yield* removeTree(path)
      // Every task takes a lock, so that folder's time is when the project was last used.
      else if (yield* exists(path)) caches.push({ path, locks, used: statOf(locks)?.mtimeMs ?? 0 })
    }
  }
  if (caches.length === 0) return

  const { stdout } = yield* exec("du", ["-sk", "--", ...caches.map(({ path }) => path)], { cwd: "/" })
  const lines = [...stdout.toString().matchAll(/^(\d+)\t(.*)$/gm)]
  const kilobytes = new Map(lines.map(([, size, path]) => [path, Number(size)]))
  let excess = [...kilobytes.values()].reduce((sum, size) => sum + size, 0) - (yield* Settings).state.cache_mb * 1024
  for (const { path, locks } of caches.sort((a, b) => a.used - b.used)) {
    if (excess <= 0) return
    const commandLocks = (yield* listFolder(locks)).filter((lock) => mayRunCommands.test(lock))
    if (yield* Effect.exists(commandLocks, (lock) => isHeld(join(locks, lock)))) continue
    yield* discard(path)
    excess -= kilobytes.get(path) ?? 0
  }
})
