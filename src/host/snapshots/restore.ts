import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { fromBytes, toBytes } from "../fileNames.ts"
import { shortHash } from "../hash.ts"
import { isInside } from "../paths.ts"
import type { WorkspaceValue } from "../Workspace.ts"

/** A file in a snapshot, as git writes it: `mode hash`. */
export type Entry = string

export const hashOf = (entry: Entry): string => entry.slice(7)

export interface Change {
  readonly path: string
  readonly before: Entry | null
  readonly after: Entry | null
}

export const reversed = <C extends Change>(change: C): C => ({ ...change, before: change.after, after: change.before })

export const statOf = (path: string): fs.Stats | undefined => {
  try {
    return fs.lstatSync(toBytes(path), { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** The folders that lead to a relative path, deepest first. */
export const foldersOf = (path: string): Array<string> =>
  dirname(path) === "." ? [] : [dirname(path), ...foldersOf(dirname(path))]

/** Whether a file or link is at a path. One that is reached through a link is somewhere else. */
export const holdsFile = (root: string, path: string): boolean => {
  const stats = statOf(join(root, path))
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return false
  return foldersOf(path).every((folder) => statOf(join(root, folder))?.isDirectory())
}

/** What a folder holds. One that is gone or cannot be read holds nothing. */
export const itemsIn = (folder: string): Array<{ name: string; isFolder: boolean }> => {
  try {
    const items = fs.readdirSync(toBytes(folder), { withFileTypes: true })
    if (!items.some(({ name }) => name.includes("\ufffd")))
      return items.map((item) => ({ name: item.name, isFolder: item.isDirectory() }))
    return fs
      .readdirSync(toBytes(folder), "buffer")
      .map(fromBytes)
      .map((name) => ({ name, isFolder: statOf(join(folder, name))?.isDirectory() ?? false }))
  } catch {
    return []
  }
}

export const filesBelow = (root: string, folder: string): Array<string> =>
  itemsIn(join(root, folder)).flatMap(({ name, isFolder }) =>
    isFolder ? filesBelow(root, join(folder, name)) : join(folder, name),
  )

/** The changes that would destroy something else: a file where they need a folder, or a folder that is not empty. */
export const blockedChanges = (root: string, changes: ReadonlyArray<Change>): Array<Change> => {
  const removed = new Set(changes.filter(({ after }) => after === null).map(({ path }) => path))
  return changes.filter(({ path, after }) => {
    if (after === null) return false
    const file = foldersOf(path).findLast((folder) => statOf(join(root, folder))?.isDirectory() === false)
    if (file !== undefined) return !removed.has(file)
    return statOf(join(root, path))?.isDirectory() && filesBelow(root, path).some((each) => !removed.has(each))
  })
}

/** A file is written here first, so that a kill never leaves half of it. The name is fixed, so it can be found again. */
export const tempPathOf = (root: string, path: string): string => join(root, dirname(path), `.loop-${shortHash(path)}`)

/** Git knows only whether a file is executable. A private file has to stay private. */
const carriedMode = (mode: number, isExecutable: boolean): number => {
  if (isExecutable === Boolean(mode & 0o100)) return mode
  return isExecutable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111
}

const replaceFile = (staged: string, root: string, path: string) => {
  const source = toBytes(join(staged, path))
  const target = toBytes(join(root, path))
  const temp = toBytes(tempPathOf(root, path))
  const [next, previous] = [fs.lstatSync(source), statOf(join(root, path))]
  fs.mkdirSync(toBytes(join(root, dirname(path))), { recursive: true })
  fs.rmSync(temp, { force: true })
  if (next.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source, "buffer"), temp)
  else {
    if (previous?.isFile()) fs.chmodSync(source, carriedMode(previous.mode, Boolean(next.mode & 0o100)))
    fs.copyFileSync(source, temp, fs.constants.COPYFILE_FICLONE)
  }
  if (previous && process.getuid?.() === 0) fs.lchownSync(temp, previous.uid, previous.gid)
  if (previous?.isDirectory()) fs.rmSync(target, { recursive: true })
  fs.renameSync(temp, target)
}

type Target = Pick<WorkspaceValue, "root" | "directory">

const removeEmptyFolders = ({ root, directory }: Target, path: string) => {
  for (const folder of foldersOf(path).map((each) => join(root, each))) {
    if (isInside(folder, directory)) return
    try {
      fs.rmdirSync(toBytes(folder))
    } catch {
      return
    }
  }
}

/** Gives each path its `after` state, from the files that are ready in `staged`. Each file changes in one step. */
export const moveIntoPlace = (workspace: Target, staged: string, changes: ReadonlyArray<Change>): void => {
  const { root } = workspace
  const [blocked] = blockedChanges(root, changes)
  if (blocked) throw new Error(`other files are in the way of ${blocked.path}`)
  const removed = changes.filter(({ path, after }) => after === null && holdsFile(root, path))
  for (const { path } of removed) fs.unlinkSync(toBytes(join(root, path)))
  for (const { path, after } of changes) {
    if (after !== null) replaceFile(staged, root, path)
  }
  for (const { path } of removed) removeEmptyFolders(workspace, path)
}
