import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import { deniedToRead } from "../../host/secrets/denied.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"

const generated =
  /(^|\/)([\w.-]*[.-]lock(\.\w+|b)?|go\.sum|npm-shrinkwrap\.json)$|\.(min\.(js|css)|map|snap|pb\.go)$|(^|\/)(dist|vendor|generated)\//

/** Past this many files, a judge could not read them all anyway. */
const MAX_FILES = 100
const MAX_FILE_BYTES = 60_000
/** A patch under this size fits any judge's evidence, and was not cut. */
const SMALL_PATCH = 20_000

/** What changed between two snapshots, for a model to read: every file by name, and source before generated files. */
export const changesForReview = Effect.fnUntraced(function* (from: string, to: string) {
  const snapshots = yield* Snapshots
  const [whole, changes] = yield* Effect.all([snapshots.diff(from, to), snapshots.changes(from, to)], {
    concurrency: 2,
  })
  const paths = changes.map(({ path }) => path)
  const changedFiles = [
    ...paths.filter((path) => !generated.test(path)),
    ...paths.filter((path) => generated.test(path)),
  ]
  const [{ root }, isDenied] = [yield* Workspace, yield* deniedToRead]
  const readable = changedFiles.filter((path) => !isDenied(join(root, path)))
  const hasDenied = readable.length < changedFiles.length
  if (whole.length < SMALL_PATCH && !hasDenied) return { changedFiles, diff: whole }

  // One huge file may have used up the whole patch, so those that it lacks are fetched one by one.
  // A patch may hold a denied file under its old name.
  const patches = (hasDenied ? "" : whole).split(/^(?=diff --git )/m)
  const patchOf = (path: string) => {
    const known = patches.find((patch) => patch.slice(0, patch.indexOf("\n")).endsWith(` b/${path}`))
    if (known || patches.some((patch) => patch.includes(`\nrename from ${path}\n`))) return Effect.succeed(known ?? "")
    return snapshots.git(["diff-tree", "-r", "--patch", "--no-ext-diff", from, to, "--", `:(top,literal)${path}`], {
      maxBytes: MAX_FILE_BYTES,
    })
  }
  const shown = yield* Effect.forEach(
    readable.slice(0, MAX_FILES),
    (path) =>
      Effect.map(patchOf(path), (patch) =>
        (generated.test(path) ? patch.slice(0, 1000) : patch).replace(/[^\n]$/, "$&\n"),
      ),
    { concurrency: 4 },
  )
  return { changedFiles, diff: shown.join("") }
})
