import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import { git, splitNul } from "../../host/git.ts"
import { hiddenAmong } from "../../host/secrets/hidden.ts"
import { Workspace } from "../../host/Workspace.ts"

/** A model is shown far less than this. */
const MAX_FILES = 200
const MAX_PATCH_BYTES = 200_000

/** Whatever the user's config says, so that a patch reads the same everywhere and runs no program. */
const DIFF = [
  "-c",
  "diff.suppressBlankEmpty=false",
  "diff",
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--src-prefix=a/",
  "--dst-prefix=b/",
]

/**
 * How the commit `to`, or else the working tree with its untracked files, differs from `base`. It writes nothing.
 * Files that the agent may not read are only named, as `withheld`.
 */
export const changesSince = Effect.fn("changesSince")(function* (base: string, to?: string) {
  const { root } = yield* Workspace
  const inRoot = (args: ReadonlyArray<string>, maxBytes?: number) =>
    git(["--literal-pathspecs", ...args], { cwd: root, accept: [0, 1], maxBytes })
  const from = (yield* git(["rev-parse", "--verify", "--end-of-options", `${base}^{tree}`], { cwd: root })).trim()
  const ends = to ? [from, to] : [from]

  // Each entry is a status and a path, or two paths for a rename.
  const listing = yield* inRoot([...DIFF, "-z", "--name-status", "--find-renames", ...ends, "--"])
  const tracked = [...listing.matchAll(/R\d*\0([^\0]+)\0([^\0]+)\0|[A-Z]\d*\0([^\0]+)\0/g)].map(([, ...groups]) => {
    const paths = groups.filter((path) => path !== undefined)
    return { paths, compare: ["--find-renames", ...ends, "--", ...paths] }
  })
  const others = to ? "" : yield* inRoot(["ls-files", "-z", "--others", "--exclude-standard"])
  const untracked = splitNul(others).map((path) => ({
    paths: [path],
    compare: ["--no-index", "--", "/dev/null", path],
  }))

  const all = [...tracked, ...untracked]
  const hidden = yield* hiddenAmong(all.flatMap(({ paths }) => paths.map((path) => join(root, path))))
  const isHidden = ({ paths }: (typeof all)[number]) => paths.some((path) => hidden.has(join(root, path)))
  const shown = all.filter((file) => !isHidden(file))
  // One patch a file, so that a huge one cannot push the others out.
  const patches = yield* Effect.forEach(
    shown.slice(0, MAX_FILES),
    ({ compare }) => inRoot([...DIFF, "--unified=8", ...compare], MAX_PATCH_BYTES),
    { concurrency: 4 },
  )
  return {
    diff: patches.map((patch) => patch.replace(/[^\n]$/, "$&\n[… the rest is left out …]\n")).join(""),
    changedFiles: shown.flatMap(({ paths }) => paths),
    withheld: all.filter(isHidden).flatMap(({ paths }) => paths),
  }
})
