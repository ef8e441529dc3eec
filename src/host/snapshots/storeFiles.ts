import { join } from "node:path"
import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import { git, joinNul } from "../git.ts"
import { commonGitFolder, type WorkspaceValue } from "../Workspace.ts"
import type { StoreGit } from "./scan.ts"
import { storeOf } from "./store.ts"

/** From here on, a file of its own for each object is too slow. */
const MANY_FILES = 1000
/** Git takes quadratic time over the objects that it adds to one pack. */
const FILES_PER_PACK = 10_000

/**
 * Copies the committed versions of files from the user's repository, still compressed, and gives their paths. Nothing
 * rests on their being right: each file is hashed all the same, and only then found to be in the store already.
 */
const copyCommitted = Effect.fnUntraced(function* (
  workspace: WorkspaceValue,
  storeGit: StoreGit,
  sizes: ReadonlyMap<string, number>,
) {
  const gitFolder = commonGitFolder(workspace.root)
  if (!gitFolder) return new Set<string>()
  const head = (yield* git(["rev-parse", "--verify", "HEAD"], { cwd: workspace.root })).trim()
  // The store's git does the reading, as the user's would fetch what a partial clone lacks.
  const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(gitFolder, "objects")) }
  const listing = yield* storeGit(["ls-tree", "-r", "-t", "-l", "-z", head], { env })
  const paths = new Set<string>()
  let input = ""
  for (const [, type, hash, size, path = ""] of listing.matchAll(/\d+ (\w+) (\w+) +(\S+)\t([^\0]*)/g)) {
    if (type === "blob" && sizes.get(path) === Number(size)) paths.add(path)
    if (type === "tree" || paths.has(path)) input += `${hash}\n`
  }
  yield* storeGit(["pack-objects", "--quiet", "--window=0", join(storeOf(workspace), "objects/pack/pack")], {
    env,
    input,
  })
  return paths
})

/** Stores files, given with their sizes, and enters them in the index. */
export const storeFiles = Effect.fnUntraced(function* (
  workspace: WorkspaceValue,
  storeGit: StoreGit,
  sizes: ReadonlyMap<string, number>,
  isFirstSnapshot: boolean,
) {
  const add = (paths: ReadonlyArray<string>, config: ReadonlyArray<string> = []) =>
    storeGit([...config, "update-index", "-z", "--add", "--remove", "--replace", "--stdin"], {
      input: joinNul(paths),
      // Or glibc hands zlib's memory back to the kernel after every file.
      env: { MALLOC_TRIM_THRESHOLD_: "16777216" },
    })
  const copied =
    isFirstSnapshot && sizes.size > MANY_FILES
      ? yield* Effect.orElseSucceed(copyCommitted(workspace, storeGit, sizes), () => new Set<string>())
      : new Set<string>()
  if (copied.size > 0) yield* add([...copied])

  const rest = [...sizes.keys()].filter((path) => !copied.has(path))
  // Git writes the files that it takes for big straight into a pack.
  const config = rest.length > MANY_FILES ? ["-c", "core.bigFileThreshold=1"] : []
  for (const paths of Array.chunksOf(rest, FILES_PER_PACK)) yield* add(paths, config)
})
