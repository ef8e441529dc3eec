import { type File, FileSystem, make, makeNoop, Size } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { basename, dirname, relative, resolve } from "../../domain/path.ts"
import { systemError } from "../../host/fileSystem.ts"
import { isInside } from "../../host/paths.ts"
import { ancestors } from "../../host/Workspace.ts"

/** A file, or with no `bytes` a folder. */
interface Entry {
  readonly bytes?: Uint8Array
  readonly mode: number
  readonly time: Date
}

const fail = (code: string): never => {
  throw Object.assign(new Error(code), { code })
}

const infoOf = ({ bytes, mode, time }: Entry): File.Info => {
  const [none, when] = [Option.none(), Option.some(time)]
  const unknown = { dev: 0, ino: none, nlink: none, uid: none, gid: none, rdev: none, blksize: none, blocks: none }
  const type = bytes ? "File" : "Directory"
  return { type, mode, size: Size(bytes?.length ?? 0), mtime: when, atime: when, birthtime: when, ...unknown }
}

const makeMemoryFileSystem = (files: Readonly<Record<string, string>>): FileSystem => {
  const entries = new Map<string, Entry>([["/", { mode: 0o755, time: new Date() }]])
  const find = (path: string) => entries.get(path) ?? fail("ENOENT")
  const bytesOf = (path: string) => find(path).bytes ?? fail("EISDIR")
  const requireFolder = (path: string) => find(path).bytes && fail("ENOTDIR")
  const below = (folder: string) => [...entries.keys()].filter((path) => path !== folder && isInside(folder, path))

  const put = (path: string, mode: number, bytes?: Uint8Array) => {
    requireFolder(dirname(path))
    entries.set(path, { bytes, mode, time: new Date() })
  }
  const makeFolders = (path: string, mode = 0o755) => {
    for (const folder of ancestors(path).reverse()) entries.has(folder) ? requireFolder(folder) : put(folder, mode)
  }
  const write = (path: string, bytes: Uint8Array, flag = "w", mode = 0o644) => {
    const old = entries.has(path) || flag.startsWith("r") ? bytesOf(path) : undefined
    if (old && flag.includes("x")) fail("EEXIST")
    const before = old && flag.startsWith("a") ? [old] : []
    const after = old && flag.startsWith("r") ? [old.subarray(bytes.length)] : []
    put(path, entries.get(path)?.mode ?? mode, Buffer.concat([...before, bytes, ...after]))
  }
  const rename = (from: string, to: string) => {
    const isFolder = !find(from).bytes
    requireFolder(dirname(to))
    if (from === to) return
    if (isInside(from, to)) fail("EINVAL")
    if (entries.has(to)) isFolder ? requireFolder(to) : bytesOf(to)
    if (below(to).length > 0) fail("ENOTEMPTY")
    for (const path of [from, ...below(from)]) {
      entries.set(resolve(to, relative(from, path)), find(path))
      entries.delete(path)
    }
  }

  const at = <A>(method: string, given: string, operation: (path: string) => A) =>
    Effect.try({
      try: () => operation(resolve(given)),
      catch: (error) => systemError(method, given, error as NodeJS.ErrnoException),
    })

  for (const [path, text] of Object.entries(files)) {
    makeFolders(dirname(resolve(path)))
    write(resolve(path), Buffer.from(text))
  }
  return make({
    ...makeNoop({}),
    access: (path) => at("access", path, find),
    stat: (path) => at("stat", path, (path) => infoOf(find(path))),
    realPath: (path) => at("realPath", path, (path) => find(path) && path),
    readFile: (path) => at("readFile", path, (path) => Buffer.from(bytesOf(path))),
    writeFile: (path, bytes, { flag, mode } = {}) => at("writeFile", path, (path) => write(path, bytes, flag, mode)),
    chmod: (path, mode) => at("chmod", path, (path) => entries.set(path, { ...find(path), mode })),
    rename: (from, to) => at("rename", from, (from) => rename(from, resolve(to))),
    // A file is opened only to flush it, and there is nothing to flush.
    open: (path) => at("open", path, (path) => find(path) && ({ sync: Effect.void } as unknown as File)),
    makeDirectory: (path, { recursive, mode = 0o755 } = {}) =>
      at("makeDirectory", path, (path) => {
        if (recursive) return makeFolders(path, mode)
        return entries.has(path) ? fail("EEXIST") : put(path, mode)
      }),
    readDirectory: (path, { recursive } = {}) =>
      at("readDirectory", path, (folder) => {
        requireFolder(folder)
        const paths = below(folder).map((path) => relative(folder, path))
        return recursive ? paths : paths.filter((path) => path === basename(path))
      }),
    remove: (path, { recursive, force } = {}) =>
      at("remove", path, (path) => {
        if (force && !entries.has(path)) return
        if (!find(path).bytes && !recursive) fail("EISDIR")
        for (const each of [path, ...below(path)]) entries.delete(each)
      }),
  })
}

/** Files and folders that end with the layer, starting with these, by their full paths. It has no links or streams. */
export const memoryFileSystem = (files: Readonly<Record<string, string>> = {}) =>
  Layer.sync(FileSystem, () => makeMemoryFileSystem(files))
