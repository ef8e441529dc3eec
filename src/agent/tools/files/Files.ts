import { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { SetupError } from "../../../domain/errors.ts"
import { dirname } from "../../../domain/path.ts"
import { hasCode, unlessMissing } from "../../../host/files.ts"
import { sha256 } from "../../../host/hash.ts"
import { MASK } from "../../../host/Secrets.ts"
import { tempPathFor } from "../../../host/tempFiles.ts"
import { WriteLog } from "../../../host/WriteLog.ts"
import { ToolError } from "../Tool.ts"
import { explainFileErrors } from "./access.ts"

const MAX_FILE_BYTES = 256 * 2 ** 20

const isDiskFull = (error: { readonly cause?: unknown }) => hasCode(error, "ENOSPC", "EDQUOT")

const masksIn = (bytes: Buffer | undefined) => (bytes?.toString("latin1") ?? "").split(MASK).length - 1

export interface FilesService {
  /** Undefined if there is no such file. */
  readonly load: (path: string) => Effect.Effect<Buffer | undefined, ToolError>
  readonly save: (path: string, bytes: Buffer) => Effect.Effect<void, ToolError | SetupError>
  /** A hash of what the model last saw of each file, by real path. A conversation keeps it from task to task. */
  readonly known: Map<string, string>
  /** The files whose syntax the model has broken and not yet mended. */
  readonly broken: Set<string>
  /** Notes the content that the model now knows. */
  readonly remember: (path: string, bytes: Buffer) => void
  /** Whether the model knows another content than this. Time stamps play no part. */
  readonly isStale: (path: string, bytes: Buffer) => boolean
}

const make = Effect.gen(function* () {
  const fs = yield* FileSystem
  const writeLog = yield* WriteLog
  const known = new Map<string, string>()
  const statOf = (path: string) => unlessMissing(fs.stat(path))

  const load = Effect.fnUntraced(function* (path: string) {
    const info = yield* statOf(path)
    if (!info) return undefined
    if (info.type !== "File") return yield* new ToolError({ message: `${path} is not a regular file.` })
    if (info.size > MAX_FILE_BYTES)
      return yield* new ToolError({ message: `${path} is over 256 MB. Use search or shell.` })
    const bytes = yield* fs.readFile(path)
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  }, explainFileErrors)

  /** In place. The file grows first, so that a full disk shows before any of its old bytes are gone. */
  const overwrite = Effect.fnUntraced(function* (path: string, bytes: Buffer, size: number) {
    if (bytes.length > size)
      yield* Effect.tapError(fs.writeFile(path, bytes.subarray(size), { flag: "a" }), () => fs.truncate(path, size))
    yield* fs.writeFile(path, bytes, { flag: "r+" })
    yield* fs.truncate(path, bytes.length)
  })

  /** A full disk or a kill must not leave half a file, so the new content takes the old one's place in one step. */
  const replace = Effect.fnUntraced(
    function* (path: string, bytes: Buffer) {
      const info = yield* statOf(path)
      if (info) yield* fs.access(path, { writable: true })
      // A rename would part a file from its other hard links.
      if (info && Option.exists(info.nlink, (links) => links > 1))
        return yield* overwrite(path, bytes, Number(info.size))
      yield* fs.makeDirectory(dirname(path), { recursive: true })
      const temp = tempPathFor(path)
      yield* Effect.addFinalizer(() => Effect.ignore(fs.remove(temp)))
      yield* fs.writeFile(temp, bytes, { mode: info?.mode })
      if (info) {
        yield* Effect.ignore(Effect.flatMap(Option.all([info.uid, info.gid]), ([uid, gid]) => fs.chown(temp, uid, gid)))
        yield* fs.chmod(temp, info.mode)
      }
      yield* fs.rename(temp, path)
    },
    Effect.scoped,
    // That ends the task. Told of it, a model would spend turns on trying again, or delete files to make room.
    (writing, path) =>
      Effect.catchIf(writing, isDiskFull, () =>
        Effect.fail(
          new SetupError({
            message: `There is no space left to write ${path}. Free some space, then go on with --continue.`,
          }),
        ),
      ),
    explainFileErrors,
  )

  const save = Effect.fnUntraced(function* (path: string, bytes: Buffer) {
    if (bytes.includes(MASK) && masksIn(bytes) > masksIn(yield* load(path))) {
      return yield* new ToolError({
        message: `The text has "${MASK}", which would replace a real secret. Edit around it.`,
      })
    }
    yield* writeLog.writing(path, replace(path, bytes))
  }, Effect.uninterruptible)

  return Files.of({
    load,
    save,
    known,
    broken: new Set(),
    remember: (path, bytes) => known.set(path, sha256(bytes)),
    isStale: (path, bytes) => known.has(path) && known.get(path) !== sha256(bytes),
  })
})

/** Files as the file tools use them. Paths must have come from `allowedPath`. */
export class Files extends Context.Tag("loop/Files")<Files, FilesService>() {
  static readonly layer = Layer.effect(Files, make)
}
