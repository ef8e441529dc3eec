import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SetupError } from "../domain/errors.ts"
import { randomName } from "../domain/id.ts"
import { dirname } from "../domain/path.ts"

// What several folders do with the `FileSystem` service.

/** Ends the name of a file that is being written, or of a folder that is being removed. Nothing reads these. */
export const TEMP_SUFFIX = ".draft"

export const reasonOf = ({ description, message }: PlatformError): string => description ?? message

/** Whether a call failed with one of these codes of the system's, such as `ENOSPC`. */
export const hasCode = ({ cause }: { readonly cause?: unknown }, ...codes: ReadonlyArray<string>): boolean =>
  codes.includes((cause as NodeJS.ErrnoException | undefined)?.code ?? "")

/** Gives undefined for what is not there. Another process may remove it at any moment, so asking first settles nothing. */
export const unlessMissing = <A, R>(call: Effect.Effect<A, PlatformError, R>) =>
  Effect.catchIf(
    call,
    (error) => error._tag === "SystemError" && error.reason === "NotFound",
    () => Effect.succeed(undefined),
  )

/** Turns a failure of the file system into an error that says `failure`, then the cause, then the `advice`. */
export const orSetupError = (failure: string, advice?: string) =>
  Effect.mapError(
    (error: PlatformError) =>
      new SetupError({ message: `${failure}: ${reasonOf(error)}${advice ? `. ${advice}` : ""}` }),
  )

export const exists = (path: string) =>
  Effect.flatMap(FileSystem, (fs) => Effect.orElseSucceed(fs.exists(path), () => false))

/** Most paths that are tried are not there, and asking that first spares making an error for each. */
export const isA = Effect.fnUntraced(
  function* (type: "File" | "Directory", path: string) {
    const fs = yield* FileSystem
    return (yield* fs.exists(path)) && (yield* fs.stat(path)).type === type
  },
  Effect.orElseSucceed(() => false),
)

/** The names in a folder, in order. What is not a readable folder has none. */
export const listFolder = Effect.fnUntraced(
  function* (folder: string) {
    const fs = yield* FileSystem
    return (yield* fs.exists(folder)) ? (yield* fs.readDirectory(folder)).sort() : []
  },
  Effect.orElseSucceed((): Array<string> => []),
)

/** Writes a file whole or not at all, even through a power cut, and makes its folder. `mode` is the new file's. */
export const replaceFile = Effect.fnUntraced(function* (path: string, content: string | Uint8Array, mode?: number) {
  const fs = yield* FileSystem
  const temp = `${path}.${randomName()}${TEMP_SUFFIX}`
  yield* fs.makeDirectory(dirname(path), { recursive: true })
  yield* fs.writeFile(temp, typeof content === "string" ? Buffer.from(content) : content, { mode }).pipe(
    Effect.andThen(Effect.scoped(Effect.flatMap(fs.open(temp), (file) => file.sync))),
    Effect.andThen(fs.rename(temp, path)),
    Effect.onError(() => Effect.ignore(fs.remove(temp))),
  )
}, Effect.uninterruptible)
