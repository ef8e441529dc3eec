import { mkdirSync, readlinkSync, realpathSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { findDependencies } from "../../host/dependencies.ts"
import { onDisk, removeFolder } from "../../host/disk.ts"
import { isInside } from "../../host/paths.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { putFile } from "../../host/snapshots/store.ts"
import { Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { Storage } from "../../storage/Storage.ts"

/** Inside the state folder, which the sandbox hides, so that no copy can look into another. */
const COPIES = "replays"
const SCRATCH_LINK = "scratch"

export const COPY_FAILED = "Could not prepare a copy to replay in"

/**
 * Copies live in numbered slots, each under a lock that dies with its process. Gives the slot's folder, emptied
 * now and again when the scope ends, or nothing if it is in use.
 */
const claimSlot = Effect.fnUntraced(function* (slot: string) {
  if (!(yield* (yield* Storage).tryLock(`replay-${slot}`))) return undefined
  const folder = join((yield* Workspace).state, COPIES, slot)
  const scratch = onDisk(COPY_FAILED, () => readlinkSync(join(folder, SCRATCH_LINK)))
  const empty = Effect.zipRight(Effect.ignore(Effect.flatMap(scratch, removeFolder)), removeFolder(folder))
  yield* Effect.acquireRelease(empty, () => Effect.ignore(empty))
  return folder
})

/** Removes the copies that a killed process left behind. */
export const sweepCopies = Effect.gen(function* () {
  for (const slot of yield* (yield* Storage).list(COPIES)) yield* Effect.scoped(claimSlot(slot))
})

const onProjectStore = Effect.provide(Layer.fresh(Snapshots.layer))

/** Those of the snapshots that the store's cap has not pushed out. */
export const keptSnapshots = (snapshots: ReadonlyArray<string>) =>
  Effect.flatMap(Snapshots, (store) => store.git(["cat-file", "--batch-check"], { input: snapshots.join("\n") })).pipe(
    Effect.map((listing) => new Set(listing.match(/^\w+(?= tree )/gm))),
    onProjectStore,
  )

const findOrigin = Effect.gen(function* () {
  const { root, origin } = yield* Workspace
  return origin ?? { root, dependencies: yield* onProjectStore(findDependencies) }
})

/** An empty stand-in for the workspace, or for the folder `source`, which lasts as long as the scope. */
export const emptyCopy = Effect.fnUntraced(function* (directory: string, source?: WorkspaceValue["origin"]) {
  const { state, cache } = yield* Workspace
  let claimed: string | undefined
  for (let slot = 0; claimed === undefined; slot++) claimed = yield* claimSlot(String(slot))
  const folder = claimed
  const origin = source ?? (yield* findOrigin)
  return yield* onDisk(COPY_FAILED, () => {
    // The copy's store reads the project's and never writes to it, so replays do not crowd out real snapshots.
    putFile(join(folder, "snapshots/objects/info/alternates"), `${join(state, "snapshots/objects")}\n`)
    const root = join(realpathSync(folder), "repo")
    if (!isInside(root, join(root, directory))) throw new Error(`${directory} is outside the project`)
    mkdirSync(join(root, directory), { recursive: true })
    return Workspace.of({ root, directory: join(root, directory), state: folder, cache, origin })
  })
})

/** Ties the temp folder of the copy's commands to its slot, so that the two are swept together. */
export const noteScratch = Effect.gen(function* () {
  const { state } = yield* Workspace
  const { folder } = yield* Scratch
  yield* onDisk(COPY_FAILED, () => symlinkSync(folder(""), join(state, SCRATCH_LINK)))
})
