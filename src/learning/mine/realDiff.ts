import * as Effect from "effect/Effect"
import { git } from "../../host/git.ts"
import { envFileGlobs } from "../../host/sensitive.ts"
import { storeOf } from "../../host/snapshots/store.ts"
import { Workspace } from "../../host/Workspace.ts"
import type { MinedTask } from "./store.ts"

const MAX_BYTES = 1_000_000

/** The patch that really solved a mined task, with its tests and docs. It is empty if the commit is gone. */
export const realDiff = Effect.fnUntraced(function* (task: Pick<MinedTask, "commit" | "snapshot" | "fixed">) {
  const workspace = yield* Workspace
  // Earlier releases did not keep the files after the commit.
  const [cwd, from, to] = task.fixed
    ? [storeOf(workspace), task.snapshot, task.fixed]
    : [workspace.root, `${task.commit}^`, task.commit]
  const withoutEnvFiles = envFileGlobs.map((name) => `:(exclude,glob)**/${name}`)
  const patch = git(["diff-tree", "--patch", "--find-renames", "--no-ext-diff", from, to, "--", ...withoutEnvFiles], {
    cwd,
    env: task.fixed ? { GIT_DIR: cwd } : {},
    maxBytes: MAX_BYTES,
  })
  return yield* Effect.orElseSucceed(patch, () => "")
})
