import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { decodeText } from "../domain/text.ts"
import { exists, listFolder, reasonOf } from "../host/files.ts"

// Reading the small files and folders that people set `loop` up with. A failure is a sentence for them.

const MAX_BYTES = 1_000_000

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

/** Undefined where the file is missing or does not fit the schema. */
export const readJsonFile = Effect.fnUntraced(
  function* <A, I>(path: string, schema: Schema.Schema<A, I>) {
    if (!(yield* exists(path))) return undefined
    return yield* Schema.decode(Schema.parseJson(schema))(decodeText(yield* readTextFile(path)))
  },
  Effect.orElseSucceed(() => undefined),
)

/** The names in a folder, in order, but for hidden ones. */
export const visibleNames = (folder: string) =>
  Effect.map(listFolder(folder), (names) => names.filter((name) => !name.startsWith(".")))

/** As `visibleNames`, but a folder that links lead to again is empty the second time, so that a walk ends soon. */
export const namesOnce = (): typeof visibleNames => {
  const seen = new Set<string>()
  return Effect.fnUntraced(function* (folder: string) {
    const names = yield* visibleNames(folder)
    const real = names.length > 0 && (yield* Effect.orElseSucceed(realPath(folder), () => undefined))
    if (!real || seen.has(real)) return []
    seen.add(real)
    return names
  })
}
