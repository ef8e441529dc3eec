import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { onDisk } from "../disk.ts"
import { toBytes } from "../fileNames.ts"
import { Workspace } from "../Workspace.ts"
import { EMPTY, entriesOf } from "./entries.ts"
import { type Budget, type Group, treeOfFiles, withinBudget } from "./extraFiles.ts"
import { type Change, filesBelow, hashOf, moveIntoPlace } from "./restore.ts"
import { Snapshots } from "./Snapshots.ts"
import { extract } from "./staging.ts"

// A git folder is stored file by file, so it can be put back however broken it is. Refs are compared one by one,
// as git moves them in and out of `packed-refs` at will.

/** For each git folder, by its path from the workspace's root, the tree that holds its files. */
export type GitTrees = Readonly<Record<string, string>>

/** A change to a file or a ref in a git folder. A ref's `before` and `after` are what it points to. */
export interface GitChange extends Change {
  readonly folder: string
}

const BUDGET: Budget = { files: 100_000, bytes: 256 * 2 ** 20 }
const PACKED = "packed-refs"
const objectCaches = ["objects/info/commit-graph", "objects/info/commit-graphs", "objects/pack/multi-pack-index"]

export const isRef = (path: string): boolean => /^(refs\/|(worktrees\/[^/]+\/)?HEAD$)/.test(path)
const isNamedAfterRef = (path: string) => /(^|\/)refs\//.test(path)
/** Files that git names by their content, such as objects. Extra ones do no harm, so going back never removes one. */
export const isObject = (path: string): boolean =>
  /(^|\/)(objects\/|sharedindex\.)/.test(path) && !isNamedAfterRef(path)
export const isIndex = (path: string): boolean => /(^|\/)index$/.test(path) && !isNamedAfterRef(path)
const isConfig = (path: string) => /(^|\/)config$/.test(path) && !isNamedAfterRef(path)

/** Git's temporary files and caches. */
const passing =
  /\.lock$|(^|\/)info\/refs$|objects\/(info\/(packs|commit-graph)|pack\/multi-pack|.*tmp_)|^lfs\/(?!objects\/)|(^|\/)(FETCH_HEAD|ORIG_HEAD|AUTO_MERGE|COMMIT_EDITMSG|gc\.(log|pid)|fsmonitor--.*|hooks\/.*\.sample)$/

const holdsLogin = (config: string) =>
  /https?:\/\/[^/\s]+@|extraheader|password|token/i.test(readFileSync(config, "utf8"))

const groupsIn = (base: string): Array<Group> => {
  const files = filesBelow(base, "").filter(
    (path) => !passing.test(path) && !(isConfig(path) && holdsLogin(join(base, path))),
  )
  const large = ["lfs/objects", "annex/objects"]
  const isIn = (folder: string, path: string) => path.startsWith(`${folder}/`)
  return [
    ...large.map((folder) => ({ base, path: folder, files: files.filter((path) => isIn(folder, path)) })),
    ...files
      .filter((path) => !large.some((folder) => isIn(folder, path)))
      .map((path) => ({ base, path, files: [path] })),
  ]
}

/** Stores git folders, given from the root. `unkept` are the absolute paths of what is too large, such as a big pack. */
export const keepGitFolders = Effect.fnUntraced(function* (folders: ReadonlyArray<string>) {
  const { root } = yield* Workspace
  const groups = yield* onDisk("Could not read git's files", () =>
    folders.flatMap((folder) => groupsIn(resolve(root, folder))),
  )
  const { kept, unkept } = withinBudget(groups, BUDGET)
  const trees = yield* Effect.forEach(
    kept,
    ([base, files]) => Effect.map(treeOfFiles(base, files), (tree) => [relative(root, base), tree] as const),
    { concurrency: 4 },
  )
  return { trees: Object.fromEntries(trees) as GitTrees, unkept }
})

/** The texts of stored files. */
const readAll = Effect.fnUntraced(function* (entries: ReadonlyArray<string>) {
  if (entries.length === 0) return []
  const input = entries.map((entry) => `${hashOf(entry)}\n`).join("")
  const output = yield* (yield* Snapshots).git(["cat-file", "--batch"], { input })
  return output.split(/^\w{40} (?:blob \d+|missing)\n/m).slice(1)
})

/** A stored git folder: each ref's target, be it packed or not, and each other file's entry. */
export const gitStateOf = Effect.fnUntraced(function* (tree: string = EMPTY) {
  const state = tree === EMPTY ? new Map<string, string>() : yield* entriesOf(tree)
  const refs = [...state].filter(([path]) => isRef(path) || path === PACKED)
  const texts = yield* readAll(refs.map(([, entry]) => entry))
  for (const [index, [path]] of refs.entries()) state.set(path, texts[index]?.trim() ?? "")
  for (const [, target = "", path = ""] of state.get(PACKED)?.matchAll(/^([0-9a-f]{40,64}) (refs\/\S+)$/gm) ?? []) {
    if (!state.has(path) && !path.includes("..")) state.set(path, target)
  }
  state.delete(PACKED)
  return state
})

/** Whether two versions of a file or a ref mean the same. Any `git status` may write the index anew. */
export const meansTheSame = Effect.fnUntraced(function* ({ path, before, after }: Change) {
  if (before === after) return true
  if (before === null || after === null || !isIndex(path)) return false
  return yield* (yield* Snapshots).aside(
    Effect.fnUntraced(function* (place) {
      yield* extract(place, new Map(Object.entries({ before, after })))
      const staged = (name: string) =>
        place.git(["ls-files", "-z", "--stage"], { env: { GIT_INDEX_FILE: join(place.folder, name) } })
      const both = Effect.zipWith(staged("before"), staged("after"), (a, b) => a === b, { concurrent: true })
      return yield* Effect.orElseSucceed(both, () => false)
    }),
  )
})

/** What differs between two checkpoints' git folders. New objects count only where the whole repository is new. */
export const gitChangesBetween = Effect.fnUntraced(function* (from: GitTrees, to: GitTrees) {
  const changes: Array<GitChange> = []
  for (const folder of new Set([...Object.keys(from), ...Object.keys(to)])) {
    if (from[folder] === to[folder]) continue
    const [was, is] = yield* Effect.all([gitStateOf(from[folder]), gitStateOf(to[folder])], { concurrency: 2 })
    for (const path of new Set([...was.keys(), ...is.keys()])) {
      const change = { folder, path, before: was.get(path) ?? null, after: is.get(path) ?? null }
      if (change.before === change.after || (change.before === null && isObject(path) && was.size > 0)) continue
      if (!isIndex(path) || !(yield* meansTheSame(change))) changes.push(change)
    }
  }
  return changes
})

/** `packed-refs` without some refs, and without any line that git could not read. */
const packedWithout = (text: string, refs: ReadonlySet<string>): string =>
  [...text.matchAll(/^[0-9a-f]{40,64} (refs\/\S+)\n/gm)]
    .flatMap(([line, path = ""]) => (refs.has(path) ? [] : line))
    .join("")

export const removesRepository = (changes: ReadonlyArray<Change>): boolean =>
  changes.some(({ path, after }) => path === "HEAD" && after === null)

const applyIn = Effect.fnUntraced(function* (base: string, all: ReadonlyArray<Change>) {
  const isRemovedWhole = removesRepository(all)
  const changes = all.filter(
    ({ path, after }) => after !== null || isRemovedWhole || !(isObject(path) || isConfig(path)),
  )
  const refs = changes.filter(({ path }) => isRef(path))
  yield* (yield* Snapshots).aside(
    Effect.fnUntraced(function* (place) {
      yield* extract(place, new Map(changes.flatMap(({ path, after }) => (isRef(path) ? [] : [[path, after]]))))
      const stage = (path: string, text: string | Buffer): Change => {
        mkdirSync(toBytes(dirname(join(place.folder, path))), { recursive: true })
        writeFileSync(toBytes(join(place.folder, path)), text)
        return { path, before: null, after: "" }
      }
      yield* onDisk(`Could not write to ${base}`, () => {
        for (const { path, after } of refs) if (after !== null) stage(path, `${after}\n`)
        const packed = refs.length > 0 && existsSync(join(base, PACKED)) ? readFileSync(join(base, PACKED), "utf8") : ""
        const rest = packedWithout(packed, new Set(refs.flatMap(({ path, after }) => (after === null ? path : []))))
        const lines = (text: string) => text.split("\n").filter((line) => /^[^#^]/.test(line)).length
        const repacked = lines(rest) === lines(packed) ? [] : [stage(PACKED, rest)]
        // Objects go first, so that no ref ever points to one that is missing.
        const ordered = [...changes].sort((a, b) => Number(isObject(b.path)) - Number(isObject(a.path)))
        moveIntoPlace({ root: base, directory: base }, place.folder, [...ordered, ...repacked])

        // Git's caches of the objects may be damaged too. They are removed, as git works without them.
        if (changes.some(({ path }) => isObject(path)))
          for (const cache of objectCaches) rmSync(join(base, cache), { recursive: true, force: true })
        const isEmptied = filesBelow(base, "").every((path) => passing.test(path) || path === PACKED)
        if (isRemovedWhole && isEmptied) rmSync(base, { recursive: true, force: true })
        else for (const name of ["objects", "refs"]) mkdirSync(join(base, name), { recursive: true })
      })
    }),
  )
})

/** Gives each file and ref its `after` state. It runs no git in the user's repository, which may be beyond use. */
export const applyGitChanges = Effect.fnUntraced(function* (changes: ReadonlyArray<GitChange>) {
  const { root } = yield* Workspace
  for (const folder of new Set(changes.map((change) => change.folder))) {
    yield* applyIn(
      resolve(root, folder),
      changes.filter((change) => change.folder === folder),
    )
  }
}, Effect.uninterruptible)
