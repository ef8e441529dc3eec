import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"

// Reading the small files and folders that people set `loop` up with. A failure is a sentence for them.

const MAX_BYTES = 1_000_000

export const reasonOf = ({ description, message }: PlatformError): string => description ?? message

export const exists = (path: string) =>
  Effect.flatMap(FileSystem, (fs) => Effect.orElseSucceed(fs.exists(path), () => false))

export const realPath = (path: string) =>
  Effect.flatMap(FileSystem, (fs) => Effect.mapError(fs.realPath(path), reasonOf))

/** A file's bytes, or why they are not the text of a settings file. A pipe or a device is never opened. */
export const readTextFile = Effect.fnUntraced(
  function* (path: string) {
    const fs = yield* FileSystem
    const { type, size } = yield* fs.stat(path)
    if (type !== "File") return yield* Effect.fail("this is not a file.")
    if (size > MAX_BYTES) return yield* Effect.fail("the file is over 1 MB.")
    const bytes = yield* fs.readFile(path)
    if (bytes.includes(0)) return yield* Effect.fail("this is not UTF-8 text. Save it as UTF-8.")
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  },
  (read, path) => Effect.mapError(read, (why) => `${path}: ${typeof why === "string" ? why : reasonOf(why)}`),
)

/** Most paths that are tried are not there, and asking that first spares making an error for each. */
export const isA = Effect.fnUntraced(
  function* (type: "File" | "Directory", path: string) {
    const fs = yield* FileSystem
    return (yield* fs.exists(path)) && (yield* fs.stat(path)).type === type
  },
  Effect.orElseSucceed(() => false),
)

/** The names in a folder, in order, but for hidden ones. What is not a readable folder has none. */
export const namesIn = Effect.fnUntraced(
  function* (folder: string) {
    const names = (yield* isA("Directory", folder)) ? yield* (yield* FileSystem).readDirectory(folder) : []
    return names.filter((name) => !name.startsWith(".")).sort()
  },
  Effect.orElseSucceed((): Array<string> => []),
)

/** As `namesIn`, but a folder that links lead to again is empty the second time, so that a walk ends soon. */
export const namesOnce = (): typeof namesIn => {
  const seen = new Set<string>()
  return Effect.fnUntraced(function* (folder: string) {
    const names = yield* namesIn(folder)
    const real = names.length > 0 && (yield* Effect.orElseSucceed(realPath(folder), () => undefined))
    if (!real || seen.has(real)) return []
    seen.add(real)
    return names
  })
}
