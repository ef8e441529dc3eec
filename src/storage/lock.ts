import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { randomName } from "../domain/id.ts"
import { join } from "../domain/path.ts"
import { hasCode, listFolder } from "../host/files.ts"
import { isRunning, processMark } from "../host/processMark.ts"

/** The folder of a project's state that holds its locks. */
export const LOCKS = "locks"

export const isHeld = (path: string) => Effect.map(listFolder(path), (claims) => claims.some(isRunning))

/**
 * Holds a lock until the scope ends. Gives false if another holder has it.
 *
 * A lock is a folder that holds one claim, named after its process. Renaming a folder works only onto one that is
 * missing or empty, so one contender wins, and a dead holder's lock is free at once, with no time-out.
 */
export const tryLock = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem
  const claim = `${processMark()}-${randomName()}`
  const own = `${path}.${claim}`
  const removeOwn = fs
    .remove(join(own, claim), { force: true })
    .pipe(Effect.zipRight(fs.remove(own, { force: true, recursive: true })), Effect.ignore)

  for (const other of yield* listFolder(path))
    if (!isRunning(other)) yield* fs.remove(join(path, other), { force: true })
  yield* fs.makeDirectory(own, { recursive: true, mode: 0o700 })
  const isTaken = yield* fs.writeFileString(join(own, claim), "", { mode: 0o600 }).pipe(
    Effect.zipRight(fs.rename(own, path)),
    Effect.as(true),
    Effect.onError(() => removeOwn),
    Effect.catchIf(
      (error) => hasCode(error, "ENOTEMPTY", "EEXIST"),
      () => Effect.succeed(false),
    ),
  )
  // The folder leaves with the claim still in it, so that the next holder's is never the one that is removed.
  const release = fs.rename(path, own).pipe(
    Effect.zipRight(removeOwn),
    Effect.whenEffect(fs.exists(join(path, claim))),
    // A full disk may have no room for the longer name. An empty folder is a free lock too.
    Effect.orElse(() => fs.remove(join(path, claim))),
  )
  if (isTaken) yield* Effect.addFinalizer(() => Effect.ignore(release))
  return isTaken
}, Effect.uninterruptible)
