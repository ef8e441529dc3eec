import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { isRunning } from "../../host/processMark.ts"
import { statOf } from "../../host/snapshots/restore.ts"
import { Workspace } from "../../host/Workspace.ts"
import { UNFINISHED } from "../changes.ts"
import { namesIn, TEMP_SUFFIX } from "../files.ts"
import { clearLock, LOCKS } from "../lock.ts"
import { removeTree } from "./discard.ts"

/** What is younger than this may be in the making. */
const HOUR_MS = 3_600_000

const withTempFiles = [
  ...["", "episodes", "sessions", "generations", "optimizer", UNFINISHED],
  ...["evals/runs", "evals/results", "evals/sources"],
]

/** The user's own entries in a folder that have not changed for an hour. */
const staleIn = (folder: string, isWanted: (name: string) => boolean) =>
  namesIn(folder)
    .filter(isWanted)
    .map((name) => join(folder, name))
    .filter((path) => {
      const stats = statOf(path)
      return stats && stats.uid === process.getuid?.() && Date.now() - stats.mtimeMs > HOUR_MS
    })

/** `Scratch` names its folder after its process. */
const isAbandonedScratch = (name: string) => /^loop-\d+-\d*-\w{6}$/.test(name) && !isRunning(name.slice("loop-".length))

/** Removes the temp files, locks and temp folders of processes that were killed. */
export const sweepLeftovers = Effect.gen(function* () {
  const { state } = yield* Workspace
  const locks = [join(state, LOCKS, "sessions"), join(state, LOCKS)].flatMap((folder) =>
    staleIn(folder, (name) => name !== "sessions"),
  )
  for (const lock of locks) yield* Effect.ignore(Effect.try(() => clearLock(lock)))
  const tempFiles = withTempFiles.flatMap((folder) =>
    staleIn(join(state, folder), (name) => name.endsWith(TEMP_SUFFIX)),
  )
  yield* Effect.forEach(tempFiles, removeTree)
  yield* Effect.forEach(staleIn(tmpdir(), isAbandonedScratch), removeTree)
})
