import { existsSync, readFileSync, type Stats } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { onDisk } from "../disk.ts"
import { joinNul, splitNul } from "../git.ts"
import { sha256, shortHash } from "../hash.ts"
import { Workspace } from "../Workspace.ts"
import { EMPTY } from "./entries.ts"
import { statOf } from "./restore.ts"
import { Snapshots } from "./Snapshots.ts"
import { canBeKept, type StoreGit } from "./scan.ts"
import { storeFiles, whileFilesChange } from "./staging.ts"
import { linkIndex, putFile, storeOf } from "./store.ts"

// Ignored files and git's own files: what a checkpoint holds beside a snapshot, as far as a budget goes.

export interface ExtraFile {
  /** From the folder that its tree stands for. */
  readonly path: string
  readonly stats: Stats
}

/** A file or a folder that is kept whole or not at all. It has no `files` if they were too many to list. */
export interface Group {
  readonly base: string
  readonly path: string
  readonly files: ReadonlyArray<string> | undefined
}

export interface Budget {
  readonly files: number
  readonly bytes: number
}

/** A folder with more huge files than this is left out whole, so that the sandbox needs one rule for it. */
const MAX_SINGLED_OUT = 20

/** Gives up as soon as the group is over the budget, so a huge folder costs no more than one that fits. */
const measure = (group: Group, budget: Budget) => {
  if (!group.files) return undefined
  const measured = { ...group, kept: [] as Array<ExtraFile>, unkept: [] as Array<string>, bytes: 0 }
  for (const path of group.files) {
    const full = `${group.base}/${path}`
    const stats = statOf(full)
    if (stats && canBeKept(full, stats)) {
      measured.kept.push({ path, stats })
      measured.bytes += stats.size
    } else if (stats?.isFile()) measured.unkept.push(full)
    if (measured.bytes > budget.bytes || measured.unkept.length > MAX_SINGLED_OUT) return undefined
  }
  return measured
}

/** Takes the smallest groups first. Gives the files to keep, by their base, and the absolute paths of the rest. */
export const withinBudget = (groups: ReadonlyArray<Group>, budget: Budget) => {
  const kept = new Map<string, Array<ExtraFile>>(groups.map(({ base }) => [base, []]))
  const unkept: Array<string> = []
  const left = { ...budget }
  const all = groups.map((group) => ({ group, measured: measure(group, budget) }))
  for (const { group, measured } of all.sort((a, b) => (a.measured?.bytes ?? 0) - (b.measured?.bytes ?? 0))) {
    if (measured && measured.bytes <= left.bytes && measured.kept.length <= left.files) {
      left.bytes -= measured.bytes
      left.files -= measured.kept.length
      for (const file of measured.kept) kept.get(group.base)?.push(file)
      unkept.push(...measured.unkept)
    } else unkept.push(join(group.base, group.path))
  }
  return { kept, unkept }
}

/** A file that changed this recently could change again and keep its time stamps. */
const RECENT_MS = 20

/** Stores the files of a folder as a tree. If none has changed since the last time, it starts no process. */
export const treeOfFiles = Effect.fnUntraced(function* (base: string, files: ReadonlyArray<ExtraFile>) {
  if (files.length === 0) return EMPTY
  const workspace = yield* Workspace
  const { aside, keep } = yield* Snapshots
  const name = shortHash(base)
  const memo = join(storeOf(workspace), "folders", name)
  const inStore = <A>(operation: () => A) => onDisk(`Could not write a checkpoint to ${memo}`, operation)
  const stamps = sha256(
    files.map(({ path, stats }) => `${path} ${stats.ino} ${stats.size} ${stats.ctimeMs}`).join("\0"),
  )
  const isSettled = files.every(({ stats }) => stats.ctimeMs < Date.now() - RECENT_MS)
  const [lastStamps, lastTree] = (yield* inStore(() => (existsSync(memo) ? readFileSync(memo, "utf8") : ""))).split(" ")
  if (lastTree && lastStamps === stamps) return yield* Effect.as(keep(lastTree), lastTree)

  const tree = yield* aside(
    Effect.fnUntraced(function* (place) {
      const [index, lastIndex] = [join(place.folder, "index"), `${memo}.index`]
      const git: StoreGit = (args, options) =>
        place.git(args, { ...options, cwd: base, env: { ...options?.env, GIT_WORK_TREE: base, GIT_INDEX_FILE: index } })
      const paths = new Set(files.map(({ path }) => path))
      if (existsSync(lastIndex)) {
        yield* inStore(() => linkIndex(lastIndex, index))
        const gone = splitNul(yield* git(["ls-files", "-z"])).filter((path) => !paths.has(path))
        if (gone.length > 0) yield* git(["update-index", "-z", "--force-remove", "--stdin"], { input: joinNul(gone) })
      }
      yield* storeFiles(git, [...paths])
      const tree = (yield* git(["write-tree", "--missing-ok"])).trim()
      // The index takes the files that it names for stored, so they are exempt from the store's cap.
      yield* keep(tree, `folder-${name}`)
      yield* inStore(() => {
        linkIndex(index, lastIndex)
        putFile(memo, isSettled ? `${stamps} ${tree}` : "")
      })
      return tree
    }),
  ).pipe(whileFilesChange)
  return yield* Effect.as(keep(tree), tree)
})
