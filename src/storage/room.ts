// biome-ignore lint/style/noRestrictedImports: FileSystem has no statfs
import { accessSync, constants, existsSync, statfsSync } from "node:fs"
import { tmpdir } from "node:os"
import * as Effect from "effect/Effect"
import { offersShell, Settings } from "../domain/Settings.ts"
import { onDisk } from "../host/disk.ts"
import { ancestors, Workspace } from "../host/Workspace.ts"
import { STATE_ADVICE, STATE_FAILURE } from "./disk.ts"

/** The share of the state's cap that pruning leaves free, and that tasks may fill before it runs again. */
export const HEADROOM = 0.1

const MIN_FREE_BYTES = 2 ** 20

const demandRoom = (folder: string) => {
  accessSync(folder, constants.W_OK)
  const { blocks, bsize, bfree, bavail } = statfsSync(folder)
  const free = bsize * (process.getuid?.() === 0 ? bfree : bavail)
  // Some file systems give no figures at all.
  if (blocks > 0 && free < MIN_FREE_BYTES) throw new Error(`no space left on the disk that holds ${folder}`)
}

export const checkStateRoom = Effect.flatMap(Workspace, ({ state }) =>
  onDisk(STATE_FAILURE, () => demandRoom(ancestors(state).find(existsSync) ?? state), STATE_ADVICE),
)

/** Fails where a task could not be recorded, or its commands could not work, so that it is not paid for first. */
export const checkRoom = Effect.gen(function* () {
  yield* checkStateRoom
  if (!offersShell(yield* Settings)) return
  const advice = "Free some space, or set TMPDIR to a writable folder."
  yield* onDisk("Could not use the temp folder", () => demandRoom(tmpdir()), advice)
})
