import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import type { SetupError } from "../../domain/errors.ts"
import { GitFailed, joinNul } from "../git.ts"
import type { Entry } from "./restore.ts"
import type { StoreGit } from "./scan.ts"

// Moves files into and out of the store, by way of an index.

/** An empty folder, and the store's git with an empty index, for one operation. */
export interface Place {
  readonly folder: string
  readonly git: StoreGit
}

type Entries = ReadonlyMap<string, Entry | null>

export const addToIndex = (git: StoreGit, entries: Entries) =>
  git(["update-index", "-z", "--index-info"], {
    input: joinNul([...entries].flatMap(([path, entry]) => (entry ? `${entry}\t${path}` : []))),
  })

/** Writes stored files into the place's folder. */
export const extract = ({ folder, git }: Place, entries: Entries) =>
  Effect.zipRight(
    addToIndex(git, entries),
    git(["checkout-index", "--all"], { cwd: folder, env: { GIT_WORK_TREE: folder } }),
  )

/** With more files than this, writing each as a loose object is too slow. */
const MANY_FILES = 1000
/** Git takes quadratic time over the objects that it adds to one pack. */
const FILES_PER_PACK = 10_000

/** Tries again, as git gives up when a file shrinks or goes away while it is being read. */
export const whileFilesChange = <A, R>(effect: Effect.Effect<A, SetupError, R>) =>
  Effect.retry(effect, { times: 5, while: (error) => error instanceof GitFailed })

/** Stores files and enters them in the index. */
export const storeFiles = Effect.fnUntraced(function* (storeGit: StoreGit, paths: ReadonlyArray<string>) {
  // Git writes the files that it takes for big straight into a pack.
  const config = paths.length > MANY_FILES ? ["-c", "core.bigFileThreshold=1"] : []
  for (const chunk of Array.chunksOf(paths, FILES_PER_PACK)) {
    yield* storeGit([...config, "update-index", "-z", "--add", "--remove", "--replace", "--stdin"], {
      input: joinNul(chunk),
      // Or glibc hands zlib's memory back to the kernel after every file.
      env: { MALLOC_TRIM_THRESHOLD_: "16777216" },
    })
  }
})
