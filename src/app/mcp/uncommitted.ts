import { join } from "node:path"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { git, splitNul } from "../../host/git.ts"
import { isSensitive } from "../../host/sensitive.ts"
import { Workspace } from "../../host/Workspace.ts"

/** A judge is shown far less than this. */
const MAX_FILES = 200
const MAX_BYTES = 500_000

/** How the working tree differs from a commit, untracked files included and secret ones left out. It writes nothing. */
export const changesSince = Effect.fn("changesSince")(function* (base: string) {
  const { root } = yield* Workspace
  const env = yield* Environment
  const inRoot = (...args: Array<string>) =>
    git(["--literal-pathspecs", ...args], { cwd: root, accept: [0, 1], maxBytes: MAX_BYTES })
  const list = (...args: Array<string>) =>
    Effect.map(inRoot(...args), (paths) => splitNul(paths).filter((path) => !isSensitive(join(root, path), root, env)))
  const patch = (...args: Array<string>) => inRoot("diff", "--no-ext-diff", "--no-textconv", "--no-color", ...args)

  const commit = (yield* git(["rev-parse", "--verify", "--end-of-options", `${base}^{commit}`], { cwd: root })).trim()
  const tracked = yield* list("diff", "-z", "--name-only", "--no-renames", commit, "--")
  const untracked = yield* list("ls-files", "-z", "--others", "--exclude-standard")
  const patches = yield* Effect.all(
    [
      ...(tracked.length > 0 ? [patch(commit, "--", ...tracked.slice(0, MAX_FILES))] : []),
      ...untracked.slice(0, MAX_FILES).map((path) => patch("--no-index", "--", "/dev/null", path)),
    ],
    { concurrency: 4 },
  )
  return { diff: patches.join(""), changedFiles: [...tracked, ...untracked] }
})
