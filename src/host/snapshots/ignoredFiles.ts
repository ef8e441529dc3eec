import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { loopFolders } from "../folders.ts"
import { holdsSecrets } from "../sensitive.ts"
import { Workspace } from "../Workspace.ts"
import { type Budget, type ExtraFile, type Group, treeOfFiles, withinBudget } from "./extraFiles.ts"
import { foldersOf, itemsIn, statOf } from "./restore.ts"

const BUDGET: Budget = { files: 10_000, bytes: 256 * 2 ** 20 }
const MAX_LOG_BYTES = 8 * 2 ** 20

/** Dependencies, build output and caches, which the project's tools make again. */
const rebuildableFolder = new RegExp(
  `^(${[
    "node_modules|bower_components|jspm_packages|\\.pnpm-store|\\.yarn|vendor|\\.bundle|deps|Pods|Carthage|elm-stuff",
    "\\.?venv|\\.tox|\\.nox|\\.eggs|.*\\.egg-info|__pycache__|__pypackages__|\\.pixi|\\.hypothesis|\\.terraform",
    "dist|dist-newstyle|[._]?build|build-.*|cmake-build-.*|target|obj|\\.output|zig-out|DerivedData|_site|_opam",
    "\\.(next|nuxt|svelte-kit|astro|angular|docusaurus|expo|turbo|nx|vite|gradle|kotlin|cxx|dart_tool|stack-work)",
    "(.*[._-])?caches?|coverage|htmlcov|\\.nyc_output",
  ].join("|")})$`,
)
/** A file by which a folder of any name shows that it is one of those. */
const marker = /^(CACHEDIR\.TAG|pyvenv\.cfg|CMakeCache\.txt|conda-meta)$/
const rebuildableFile = /(\.(py[co]|o|class|tsbuildinfo|sw[op])|^\.(DS_Store|coverage|eslintcache))$/

/** Whether an ignored file is left out for its name, or for a folder's. */
export const isRebuildable = (path: string): boolean =>
  rebuildableFile.test(basename(path)) || foldersOf(path).some((folder) => rebuildableFolder.test(basename(folder)))

/** Stores the ignored files that cannot be made again. `unkept` and `rebuildable` are the absolute paths of the rest. */
export const keepIgnored = Effect.fnUntraced(function* (ignored: ReadonlyArray<string>) {
  const { root } = yield* Workspace
  const env = yield* Environment
  const own = new Set(Object.values(loopFolders(env)))
  const secrets: Array<string> = []
  const rebuildable: Array<string> = []

  /** Adds the files at a path to a list. Gives false once they are too many. */
  const collect = (path: string, name: string, isFolder: boolean, files: Array<string>): boolean => {
    const full = `${root}/${path}`
    if (name === ".git") return true
    if (!isFolder) {
      const isLongLog = name.endsWith(".log") && (statOf(full)?.size ?? 0) > MAX_LOG_BYTES
      return isLongLog || rebuildableFile.test(name) || files.push(path) <= BUDGET.files
    }
    if (!own.has(full) && holdsSecrets(full, root, env)) return secrets.push(full) > 0
    const items = own.has(full) || rebuildableFolder.test(name) ? undefined : itemsIn(full)
    if (!items || items.some((item) => marker.test(item.name))) return rebuildable.push(full) > 0
    return items.every((item) => collect(`${path}/${item.name}`, item.name, item.isFolder, files))
  }

  const listed = new Set(ignored)
  const groups = ignored
    .filter((path) => !foldersOf(path).some((folder) => listed.has(folder)))
    .map((path): Group => {
      const files: Array<string> = []
      const isWhole = collect(path, basename(path), statOf(join(root, path))?.isDirectory() ?? false, files)
      return { base: root, path, files: isWhole ? files : undefined }
    })
  const { kept, unkept } = withinBudget(groups, BUDGET)
  const files: Array<ExtraFile> = []
  for (const file of kept.get(root) ?? []) {
    const full = `${root}/${file.path}`
    if (holdsSecrets(full, root, env)) secrets.push(full)
    else files.push(file)
  }
  return { tree: yield* treeOfFiles(root, files), unkept: [...unkept, ...secrets], rebuildable }
})
