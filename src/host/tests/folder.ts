import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import * as Either from "effect/Either"
import { decodeText } from "../../domain/text.ts"
import { isInside } from "../paths.ts"
import { ancestors } from "../Workspace.ts"

const MAX_BYTES = 1_000_000

const orElse = <A>(fallback: A, read: () => A): A => Either.getOrElse(Either.try(read), () => fallback)

/** A folder as detection sees it. What cannot be read counts as empty, as a guess must never stop a task. */
export const folderAt = (path: string) => ({
  path,
  has: (...names: Array<string>) => names.some((name) => existsSync(join(path, name))),
  entries: (name = "") => orElse([], () => readdirSync(join(path, name), { withFileTypes: true })),
  text: (name: string) =>
    orElse("", () => {
      const stats = statSync(join(path, name), { throwIfNoEntry: false })
      return stats?.isFile() && stats.size <= MAX_BYTES ? decodeText(readFileSync(join(path, name))) : ""
    }),
})

export type Folder = ReturnType<typeof folderAt>

/** The folders from `path` up to the project's root, nearest first. */
export const foldersUp = (root: string, path: string): Array<Folder> =>
  ancestors(path)
    .filter((each) => isInside(root, each))
    .map(folderAt)

/** One word of a shell command, quoted only where it has to be, as users read these commands. */
export const shellWord = (text: string): string =>
  /^[\w./:=@+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
