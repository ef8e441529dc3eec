import * as disk from "node:fs"
import { dirname } from "node:path"
import { SystemError, type SystemErrorReason } from "@effect/platform/Error"
import { type File, FileSystem, make, Size } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"

const SMALL_BYTES = 1_000_000

const reasons: Readonly<Record<string, SystemErrorReason>> = {
  ENOENT: "NotFound",
  EACCES: "PermissionDenied",
  EEXIST: "AlreadyExists",
  EISDIR: "BadResource",
  ENOTDIR: "BadResource",
  ELOOP: "BadResource",
  EBUSY: "Busy",
}

/** The error that Effect's own Node layer makes of one of Node's. */
export const systemError = (method: string, path: string, cause: NodeJS.ErrnoException): SystemError =>
  new SystemError(
    {
      module: "FileSystem",
      method,
      reason: reasons[cause.code ?? ""] ?? "Unknown",
      pathOrDescriptor: path,
      syscall: cause.syscall,
      description: cause.message,
      cause,
    },
    { disableValidation: true },
  )

/** What `stat` tells of a file or a folder, in Effect's terms. */
const infoOf = (stats: disk.Stats): File.Info => ({
  type: stats.isFile() ? "File" : "Directory",
  mtime: Option.some(stats.mtime),
  atime: Option.some(stats.atime),
  birthtime: Option.some(stats.birthtime),
  dev: stats.dev,
  rdev: Option.some(stats.rdev),
  ino: Option.some(stats.ino),
  mode: stats.mode,
  nlink: Option.some(stats.nlink),
  uid: Option.some(stats.uid),
  gid: Option.some(stats.gid),
  size: Size(stats.size),
  blksize: Option.some(Size(stats.blksize)),
  blocks: Option.some(stats.blocks),
})

const statIfThere = (path: string) => disk.statSync(path, { throwIfNoEntry: false })

/** Node's own `recursive` reports a disk that is read-only or full as "no such file". */
const makeFolders = (path: string, mode: number | undefined): void => {
  if (statIfThere(path)?.isDirectory()) return
  makeFolders(dirname(path), mode)
  try {
    disk.mkdirSync(path, { mode })
  } catch (error) {
    if (!statIfThere(path)?.isDirectory()) throw error
  }
}

const LATER = Symbol()

/** Runs a synchronous call. What that leaves for `LATER`, as it could hold the process up, goes to the thread pool. */
const atOnce = <A, E = never>(
  method: string,
  path: string,
  quick: () => A | typeof LATER,
  later?: () => Effect.Effect<A, E>,
) =>
  Effect.suspend((): Effect.Effect<A, E | SystemError> => {
    try {
      const answer = quick()
      return answer === LATER && later ? later() : Effect.succeed(answer as A)
    } catch (error) {
      return Effect.fail(systemError(method, path, error as NodeJS.ErrnoException))
    }
  })

const withQuickCalls = (fs: FileSystem): FileSystem => ({
  ...make({
    ...fs,
    stat: (path) =>
      atOnce(
        "stat",
        path,
        () => {
          const stats = disk.statSync(path)
          return stats.isFile() || stats.isDirectory() ? infoOf(stats) : LATER
        },
        () => fs.stat(path),
      ),
    readFile: (path) =>
      atOnce(
        "readFile",
        path,
        (): Uint8Array | typeof LATER => {
          const stats = disk.statSync(path)
          return stats.isFile() && stats.size <= SMALL_BYTES ? disk.readFileSync(path) : LATER
        },
        () => fs.readFile(path),
      ),
    writeFile: (path, bytes, options) =>
      atOnce(
        "writeFile",
        path,
        () =>
          bytes.length <= SMALL_BYTES && statIfThere(path)?.isFile() !== false
            ? disk.writeFileSync(path, bytes, { flag: options?.flag, mode: options?.mode })
            : LATER,
        () => fs.writeFile(path, bytes, options),
      ),
    remove: (path, options) =>
      atOnce(
        "remove",
        path,
        () => {
          const stats = disk.lstatSync(path, { throwIfNoEntry: !options?.force })
          if (!stats?.isDirectory()) return stats && disk.unlinkSync(path)
          return options?.recursive && disk.readdirSync(path).length === 0 ? disk.rmdirSync(path) : LATER
        },
        () => fs.remove(path, options),
      ).pipe(
        // Another process may have removed it since the look.
        Effect.catchIf(
          (error) => options?.force === true && error._tag === "SystemError" && error.reason === "NotFound",
          () => Effect.void,
        ),
      ),
    readDirectory: (path, options) =>
      options ? fs.readDirectory(path, options) : atOnce("readDirectory", path, () => disk.readdirSync(path)),
    makeDirectory: (path, { recursive, mode } = {}) =>
      atOnce("makeDirectory", path, () => (recursive ? makeFolders(path, mode) : disk.mkdirSync(path, mode))),
    realPath: (path) => atOnce("realPath", path, () => disk.realpathSync(path)),
    rename: (from, to) => atOnce("rename", from, () => disk.renameSync(from, to)),
  }),
  exists: (path) => Effect.sync(() => disk.existsSync(path)),
})

/**
 * The real disk. Start-up looks at a hundred paths or more, one after another, and a trip through the thread pool
 * costs many times what such a look does. So calls on small files are synchronous; on pipes and devices they never are.
 */
export const diskFileSystem = Layer.provide(
  Layer.function(FileSystem, FileSystem, withQuickCalls),
  NodeFileSystem.layer,
)
