import { existsSync, opendirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { git, splitNul } from "./git.ts"
import { commonGitFolder, ownGitFolder } from "./Workspace.ts"

// A quick look at a project. The first request waits for it, so nothing here grows with the project's size.

/** An index of about 1,500 files. Past that, `git status` takes longer than a request should wait. */
const SMALL_INDEX_BYTES = 150_000
const MAX_ENTRIES = 500

const textOf = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "")

/** The branch, or the commit where there is none. Undefined outside a repository. */
export const currentBranch = (root: string): string | undefined => {
  const folder = ownGitFolder(root)
  const head = folder ? textOf(join(folder, "HEAD")).trim() : ""
  // A repository that keeps its refs in tables has this placeholder.
  if (head === "" || head.endsWith("/.invalid")) return undefined
  return head.startsWith("ref:") ? head.replace(/^ref: (refs\/heads\/)?/, "") : `detached at ${head.slice(0, 10)}`
}

/** A folder's first entries, sorted, with a slash after each folder. */
export const topEntries = (folder: string): Array<string> => {
  const listing = opendirSync(folder, { bufferSize: MAX_ENTRIES })
  const names: Array<string> = []
  for (let entry = listing.readSync(); entry && names.length < MAX_ENTRIES; entry = listing.readSync())
    names.push(entry.isDirectory() ? `${entry.name}/` : entry.name)
  listing.closeSync()
  return names.sort()
}

/** The paths with uncommitted changes, from the root. Undefined where they cannot be had quickly and safely. */
export const uncommittedPaths = Effect.fnUntraced(
  function* (root: string) {
    const [own, common] = [ownGitFolder(root), commonGitFolder(root)]
    if (!own || !common) return undefined
    if ((statSync(join(own, "index"), { throwIfNoEntry: false })?.size ?? 0) > SMALL_INDEX_BYTES) return undefined
    // `git status` runs a repository's filters, and this is outside the sandbox.
    if (/\[\s*(filter|include)/i.test(textOf(join(common, "config")) + textOf(join(own, "config.worktree"))))
      return undefined
    const status = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all"]
    return splitNul(yield* git(status, { cwd: root, maxBytes: 100_000 })).map((line) => line.slice(3))
  },
  Effect.timeout("1 second"),
  Effect.catchAllCause(() => Effect.succeed(undefined)),
)
