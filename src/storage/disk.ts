import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { dirname, join } from "../domain/path.ts"
import { orSetupError, replaceFile, TEMP_SUFFIX, unlessMissing } from "../host/files.ts"
import { Workspace } from "../host/Workspace.ts"
import { LOCKS, tryLock } from "./lock.ts"
import { Storage } from "./Storage.ts"

export const STATE_FAILURE = "Could not use loop's state folder"
export const STATE_ADVICE = "Free some space, or set LOOP_HOME to a writable folder."

/** State as private files, in the project's state folder on the `FileSystem`. */
export const diskStorage = Layer.effect(
  Storage,
  Effect.zipWith(Workspace, FileSystem, ({ state }, fs) => {
    const at = <A, R>(name: string, operation: (path: string) => Effect.Effect<A, PlatformError, R>) =>
      operation(join(state, name)).pipe(
        orSetupError(STATE_FAILURE, STATE_ADVICE),
        Effect.provideService(FileSystem, fs),
      )
    const writeAt = (name: string, write: (path: string) => Effect.Effect<void, PlatformError, FileSystem>) =>
      at(name, (path) =>
        Effect.zipRight(fs.makeDirectory(dirname(path), { recursive: true, mode: 0o700 }), write(path)),
      )
    return Storage.of({
      read: (name) => at(name, (path) => unlessMissing(fs.readFileString(path))),
      write: (name, text) => writeAt(name, (path) => replaceFile(path, text, 0o600)),
      // The line brings its own line break in front, which closes a torn line, even one that is being torn right now.
      appendLine: (name, line) =>
        writeAt(name, (path) =>
          Effect.uninterruptible(fs.writeFileString(path, `\n${line}`, { flag: "a", mode: 0o600 })),
        ),
      list: (folder) =>
        at(folder, (path) => unlessMissing(fs.readDirectory(path))).pipe(
          Effect.map((names = []) => names.filter((name) => !name.endsWith(TEMP_SUFFIX)).sort()),
        ),
      remove: (name) => at(name, (path) => Effect.uninterruptible(fs.remove(path, { force: true, recursive: true }))),
      tryLock: (name) => at(`${LOCKS}/${name}`, tryLock),
    })
  }),
)
