import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import type { SetupError } from "../../domain/errors.ts"
import { joinNul } from "../git.ts"
import type { StoreGit } from "./scan.ts"

/** From here on, a file of its own for each object is too slow. */
const MANY_FILES = 1000
/** Git takes quadratic time over the objects that it adds to one pack. */
const FILES_PER_PACK = 10_000

/** Tries again, as git gives up when a file shrinks or goes away while it is being read. */
export const whileFilesChange = <A, R>(effect: Effect.Effect<A, SetupError, R>) =>
  Effect.retry(effect, { times: 5, while: ({ message }) => message.startsWith("git ") })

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
