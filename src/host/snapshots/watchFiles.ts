import { type FSWatcher, watch } from "node:fs"
import { basename, relative } from "node:path"
import * as Effect from "effect/Effect"
import { fromBytes, toBytes } from "../fileNames.ts"
import { isInside } from "../paths.ts"
import { commonGitFolder, Workspace } from "../Workspace.ts"
import { itemsIn, statOf } from "./restore.ts"
import { rebuildablePaths, unkeptPaths } from "./unkept.ts"

const MAX_FOLDERS = 20_000
const neverWatched = new Set(["node_modules", ".venv", "__pycache__"])

const nextTurn = Effect.async<void>((resume) => void setImmediate(() => resume(Effect.void)))

/**
 * Watches the workspace until the scope ends, so that a step which changes nothing costs no checkpoint.
 * Only Linux reports a change before the process that made it has ended. Elsewhere, anything may always have changed.
 */
export const watchFiles = Effect.gen(function* () {
  const workspace = yield* Workspace
  const { root } = workspace
  const skipped = new Set([workspace.state, ...rebuildablePaths(workspace), ...unkeptPaths(workspace)])
  const watchers = new Map<string, FSWatcher>()
  const gitFolders = new Set<string>()
  const changed = new Set<string>()
  let isBlind = process.platform !== "linux"

  const closeAll = () => {
    isBlind = true
    for (const watcher of watchers.values()) watcher.close()
    watchers.clear()
  }
  const listen = (folder: string) => {
    const watcher = watch(toBytes(folder), { persistent: false, encoding: "buffer" }, (event, name) => {
      const path = `${folder}/${name ? fromBytes(name) : ""}`
      changed.add(path)
      if (event === "rename" && statOf(path)?.isDirectory()) follow(path)
    })
    watchers.get(folder)?.close()
    watchers.set(folder, watcher.on("error", closeAll))
  }
  const follow = (folder: string) => {
    if (skipped.has(folder) || neverWatched.has(basename(folder))) return
    if (basename(folder) === ".git") gitFolders.add(relative(root, folder))
    try {
      if (watchers.size >= MAX_FOLDERS) closeAll()
      if (!isBlind) listen(folder)
    } catch (error) {
      // The system has no watches left.
      if (/ENOSPC|EMFILE/.test(String(error))) closeAll()
    }
    for (const { name, isFolder } of itemsIn(folder)) if (isFolder) follow(`${folder}/${name}`)
  }

  yield* Effect.addFinalizer(() => Effect.sync(closeAll))
  follow(root)
  const shared = commonGitFolder(root)
  if (shared && !isInside(root, shared)) follow(shared)

  return {
    /** The git folders that it has come across, from the root. */
    gitFolders: gitFolders as ReadonlySet<string>,
    /** The absolute paths that have changed since this was last run, or undefined if that is not known. */
    takeChanged: Effect.map(Effect.zipRight(nextTurn, nextTurn), () => {
      const paths = [...changed]
      changed.clear()
      return isBlind ? undefined : paths
    }),
  }
})

export type Watcher = Effect.Effect.Success<typeof watchFiles>
