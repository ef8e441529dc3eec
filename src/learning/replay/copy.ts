import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SetupError } from "../../domain/errors.ts"
import { join } from "../../domain/path.ts"
import { findDependencies } from "../../host/dependencies.ts"
import { removeFolder } from "../../host/disk.ts"
import { orSetupError } from "../../host/files.ts"
import { isInside } from "../../host/paths.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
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
  const scratch = (yield* FileSystem).readLink(join(folder, SCRATCH_LINK))
  const empty = Effect.zipRight(Effect.ignore(Effect.flatMap(scratch, removeFolder)), removeFolder(folder))
  yield* Effect.acquireRelease(empty, () => Effect.ignore(empty))
  return folder
})

/** Removes the copies that a killed process left behind. */
export const sweepCopies = Effect.gen(function* () {
  for (const slot of yield* (yield* Storage).list(COPIES)) yield* Effect.scoped(claimSlot(slot))
})

export const onProjectStore = Effect.provide(Layer.fresh(Snapshots.layer))

/** Those of the snapshots that the store's cap has not pushed out. */
export const keptSnapshots = (snapshots: ReadonlyArray<string>) =>
  Effect.flatMap(Snapshots, (store) => store.git(["cat-file", "--batch-check"], { input: snapshots.join("\n") })).pipe(
    Effect.map((listing) => new Set(listing.match(/^\w+(?= tree )/gm))),
    onProjectStore,
  )

/** The user's folder, with the dependencies that a copy of it borrows. */
export const findOrigin = Effect.gen(function* () {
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
  if (!isInside(folder, join(folder, directory)))
    return yield* new SetupError({ message: `${COPY_FAILED}: ${directory} is outside the project` })
  const fs = yield* FileSystem
  return yield* Effect.gen(function* () {
    // The copy's store reads the project's and never writes to it, so replays do not crowd out real snapshots.
    const info = join(folder, "snapshots/objects/info")
    yield* fs.makeDirectory(info, { recursive: true, mode: 0o700 })
    yield* fs.writeFileString(join(info, "alternates"), `${join(state, "snapshots/objects")}\n`)
    const root = join(yield* fs.realPath(folder), "repo")
    yield* fs.makeDirectory(join(root, directory), { recursive: true })
    return Workspace.of({ root, directory: join(root, directory), state: folder, cache, origin })
  }).pipe(orSetupError(COPY_FAILED))
})

/** Ties the temp folder of the copy's commands to its slot, so that the two are swept together. */
export const noteScratch = Effect.gen(function* () {
  const { state } = yield* Workspace
  const { folder } = yield* Scratch
  yield* (yield* FileSystem).symlink(folder(""), join(state, SCRATCH_LINK)).pipe(orSetupError(COPY_FAILED))
})
