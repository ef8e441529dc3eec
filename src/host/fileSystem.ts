import { existsSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs"
import type { PlatformError } from "@effect/platform/Error"
import { type File, FileSystem, make, Size } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"

const SMALL_BYTES = 1_000_000

const infoOf = (stats: Stats, type: File.Type): File.Info => ({
  type,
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

const plainInfo = (path: string) => {
  const stats = statSync(path)
  return stats.isFile() ? infoOf(stats, "File") : stats.isDirectory() ? infoOf(stats, "Directory") : undefined
}

/** Never a pipe or a device, which could hold the whole process up. */
const smallFile = (path: string) => {
  const stats = statSync(path)
  return stats.isFile() && stats.size <= SMALL_BYTES ? readFileSync(path) : undefined
}

/** What `quick` cannot answer, errors too, is left to `usual`. */
const atOnce = <A, E>(quick: () => A | undefined, usual: () => Effect.Effect<A, E>) =>
  Effect.suspend(() =>
    Option.match(
      Option.flatMapNullable(Option.liftThrowable(quick)(), (answer) => answer),
      {
        onSome: Effect.succeed,
        onNone: usual,
      },
    ),
  )

/**
 * The real disk. Start-up looks at a hundred paths or more, one after another, and a trip through the thread pool
 * costs many times what such a look does. So the small reads are synchronous.
 */
export const diskFileSystem = Layer.effect(
  FileSystem,
  Effect.map(FileSystem, (fs) => ({
    ...make({
      ...fs,
      stat: (path) =>
        atOnce(
          () => plainInfo(path),
          () => fs.stat(path),
        ),
      realPath: (path) =>
        atOnce(
          () => realpathSync(path),
          () => fs.realPath(path),
        ),
      readFile: (path) =>
        atOnce<Uint8Array, PlatformError>(
          () => smallFile(path),
          () => fs.readFile(path),
        ),
      readDirectory: (path, options) =>
        atOnce(
          () => (options ? undefined : readdirSync(path)),
          () => fs.readDirectory(path, options),
        ),
    }),
    exists: (path) => Effect.sync(() => existsSync(path)),
  })),
).pipe(Layer.provide(NodeFileSystem.layer))
