import { copyFileSync, rmSync, statSync, utimesSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { onDisk } from "../disk.ts"
import { git, joinNul, splitNul } from "../git.ts"
import { commonGitFolder, type WorkspaceValue } from "../Workspace.ts"
import { statOf } from "./restore.ts"
import { MAX_FILE_BYTES, type StoreGit } from "./scan.ts"
import { storeOf } from "./store.ts"

/** An index of about a thousand files. Fewer are read sooner than they are copied. */
const LARGE_INDEX_BYTES = 64_000

/**
 * For a large repository, the variables with which the store's git reads its objects.
 * The user's own git would fetch what a partial clone lacks.
 */
export const borrowObjects = (root: string) => {
  const gitFolder = commonGitFolder(root)
  if (!gitFolder || (statOf(join(gitFolder, "index"))?.size ?? 0) < LARGE_INDEX_BYTES) return undefined
  return { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(gitFolder, "objects")) }
}

const listedEntry = /(\d+) (\w+) \d\t([^\0]*)\0(?: {2}.*\n){4} {2}size: (\d+)\tflags: (\w+)\n/g

/**
 * Starts a project's first snapshot from the user's index, which spares reading the files that git knows to be unchanged.
 * An entry counts only if its object is the very bytes on disk: no filter or encoding applies to it, no flag hides
 * its changes, and the sizes match, as they do not after a change of line endings. If this fails, every file is read.
 */
export const seedIndex = (workspace: WorkspaceValue, storeGit: StoreGit, index: string) =>
  Effect.gen(function* () {
    const { root, origin } = workspace
    const env = origin ? undefined : borrowObjects(root)
    if (!env) return
    const own = resolve(root, (yield* git(["rev-parse", "--git-path", "index"], { cwd: root })).trim())
    yield* onDisk("Could not copy git's index", () => {
      // By the index's own time, git spots the files that changed in the instant when it was written.
      const { atime, mtime } = statSync(own)
      copyFileSync(own, index)
      utimesSync(index, atime, new Date(Math.floor(mtime.getTime() / 1000) * 1000))
    })
    const listing = yield* storeGit(["ls-files", "-z", "--stage", "--debug"], { env })
    const entries = [...listing.matchAll(listedEntry)]
    if (entries.length !== listing.split("\0").length - 1) return yield* Effect.fail("git lists its index in a new way")
    const input = entries.map(([, , hash]) => hash).join("\n")
    const sizes = (yield* storeGit(["cat-file", "--buffer", "--batch-check=%(objectsize)"], { env, input })).split("\n")
    const converted = new Set(
      splitNul(yield* git(["ls-files", "-z", ":(exclude,attr:!filter !working-tree-encoding)"], { cwd: root })),
    )

    const objects: Array<string> = []
    const doubtful: Array<string> = []
    for (const [at, [, mode, hash = "", path = "", size, flags]] of entries.entries()) {
      const isPlain = mode !== "160000" && flags === "0" && !converted.has(path)
      if (isPlain && size === sizes[at] && Number(size) <= MAX_FILE_BYTES) objects.push(hash)
      else doubtful.push(path)
    }
    // With its trees at hand, git need not write one for each folder.
    const head = (yield* git(["rev-parse", "--verify", "HEAD"], { cwd: root })).trim()
    const trees =
      (yield* storeGit(["ls-tree", "-r", "-d", "-z", head], { env })).match(/(?<=(^|\0)040000 tree )\w+/g) ?? []
    const pack = ["pack-objects", "--quiet", "--window=0", join(storeOf(workspace), "objects/pack/pack")]
    yield* storeGit(pack, { env, input: `${[...objects, ...trees].join("\n")}\n` })
    const remove = ["update-index", "-z", "--clear-resolve-undo", "--no-untracked-cache", "--force-remove", "--stdin"]
    yield* storeGit(remove, { env, input: joinNul(doubtful) })
  }).pipe(Effect.catchAll(() => Effect.sync(() => rmSync(index, { force: true }))))
