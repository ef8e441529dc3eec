import { tmpdir } from "node:os"
import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import { listFolder, TEMP_SUFFIX } from "../../host/files.ts"
import { isRunning } from "../../host/processMark.ts"
import { statOf } from "../../host/snapshots/restore.ts"
import { Workspace } from "../../host/Workspace.ts"
import { UNFINISHED } from "../changes.ts"
import { LOCKS, tryLock } from "../lock.ts"
import { removeTree } from "./discard.ts"

/** What is younger than this may be in the making. */
const HOUR_MS = 3_600_000

const withTempFiles = [
  ...["", "episodes", "sessions", "generations", "optimizer", UNFINISHED],
  ...["evals/runs", "evals/results", "evals/sources"],
]

const isStale = (path: string) => {
  const stats = statOf(path)
  return stats && stats.uid === process.getuid?.() && Date.now() - stats.mtimeMs > HOUR_MS
}

/** The user's own entries in these folders that have not changed for an hour. */
const staleIn = Effect.fnUntraced(function* (folders: ReadonlyArray<string>, isWanted: (name: string) => boolean) {
  const paths: Array<string> = []
  for (const folder of folders)
    for (const name of (yield* listFolder(folder)).filter(isWanted)) paths.push(join(folder, name))
  return paths.filter(isStale)
})

/** `Scratch` names its folder after its process. */
const isAbandonedScratch = (name: string) => /^loop-\d+-\d*-\w{6}$/.test(name) && !isRunning(name.slice("loop-".length))

/** Removes the temp files, locks and temp folders of processes that were killed. */
export const sweepLeftovers = Effect.gen(function* () {
  const { state } = yield* Workspace
  const locks = yield* staleIn([join(state, LOCKS, "sessions"), join(state, LOCKS)], (name) => name !== "sessions")
  // A lock that is taken and released is gone.
  for (const lock of locks) yield* Effect.ignore(Effect.scoped(tryLock(lock)))
  const folders = withTempFiles.map((folder) => join(state, folder))
  yield* Effect.forEach(yield* staleIn(folders, (name) => name.endsWith(TEMP_SUFFIX)), removeTree)
  yield* Effect.forEach(yield* staleIn([tmpdir()], isAbandonedScratch), removeTree)
})
