import * as fs from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import { isInside } from "../paths.ts"

/** For each ignored file or folder. What is larger is a build folder or a data set, and would be slow to copy. */
const MAX_BYTES = 50_000_000
const MAX_FILES = 2000

const isCache = (name: string) => /^(__pycache__|\.\w+_cache|\.git|\.loop)$/.test(name)

/** The files at or below a path, or nothing if they are too many or too large. */
export const filesOf = (root: string, start: string): Array<readonly [string, fs.Stats]> => {
  const files: Array<readonly [string, fs.Stats]> = []
  const paths = [start]
  let bytes = 0
  for (const path of paths) {
    const stats = fs.lstatSync(join(root, path), { throwIfNoEntry: false })
    if (!stats || isCache(basename(path))) continue
    if (stats.isDirectory()) for (const name of fs.readdirSync(join(root, path))) paths.push(join(path, name))
    else if (stats.isFile() || stats.isSymbolicLink()) files.push([path, stats])
    bytes += stats.size
    if (bytes > MAX_BYTES || paths.length > MAX_FILES) return []
  }
  return files
}

interface Options {
  /** Files that changed at this time or later are left out. */
  readonly before?: number | undefined
  /** Whether commands see the copy at the original's path. */
  readonly isMirrored: boolean
}

/**
 * Gives a copy the ignored files that tests may need: generated code, local settings, small builds. They keep their
 * times, so that a build tool takes the copy's fresh sources for newer. The copy's own files are never replaced.
 */
export const copyIgnored = (from: string, to: string, ignored: ReadonlyArray<string>, options: Options): void => {
  const copyFile = (path: string, stats: fs.Stats) => {
    const [source, target] = [join(from, path), join(to, path)]
    fs.mkdirSync(dirname(target), { recursive: true })
    if (!isInside(to, fs.realpathSync(dirname(target)))) return
    if (stats.isSymbolicLink()) {
      const link = fs.readlinkSync(source)
      return fs.symlinkSync(link.startsWith(`${from}/`) ? join(to, relative(from, link)) : link, target)
    }
    fs.copyFileSync(source, target, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE)
    fs.utimesSync(target, stats.atime, stats.mtime)
  }
  for (const entry of ignored) {
    // CMake's build folder names the original by its absolute path, and would build there.
    if (!options.isMirrored && fs.existsSync(join(from, entry, "CMakeCache.txt"))) continue
    try {
      for (const [path, stats] of filesOf(from, entry))
        if (stats.ctimeMs < (options.before ?? Number.POSITIVE_INFINITY) && !fs.existsSync(join(to, path)))
          copyFile(path, stats)
    } catch {
      // What cannot be read here cannot be read by the tests either.
    }
  }
}
