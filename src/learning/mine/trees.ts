import { join } from "node:path"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { git } from "../../host/git.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { commonGitFolder, Workspace } from "../../host/Workspace.ts"
import { harnessAmong } from "../replay/hiddenTests.ts"
import { runnerFiles } from "./runnerFiles.ts"
import type { Tests } from "./testCommand.ts"

/** Copies a revision's files, and no history, from a repository into the store. `known` is a tree that is there. */
export const importTree = Effect.fnUntraced(function* (repository: string, revision: string, known?: string) {
  const snapshots = yield* Snapshots
  const { state } = yield* Workspace
  const named = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{tree}`]
  const tree = (yield* git(named, { cwd: repository, accept: [0, 1] })).trim()
  if (!tree)
    return yield* new SetupError({
      message: `${repository} has no revision ${revision}. Fetch it; a shallow clone needs \`git fetch --unshallow\`.`,
    })
  const objects = join(commonGitFolder(repository) ?? repository, "objects")
  const pack = [
    "pack-objects",
    "--quiet",
    "--revs",
    "--non-empty",
    "--window=0",
    join(state, "snapshots/objects/pack/pack"),
  ]
  const isThere = yield* Effect.isSuccess(snapshots.git(["rev-list", "--objects", "--quiet", tree]))
  if (!isThere) {
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) }
    yield* snapshots.git(pack, { env, input: `${tree}\n${known ? `^${known}\n` : ""}` })
  }
  yield* snapshots.keep(tree)
  return tree
})

/** A commit as trees in the store. */
export interface CommitTrees {
  /** The files before it. */
  readonly snapshot: string
  /** The files after it. */
  readonly fixed: string
  /** Its tests, with all that decides how they run. */
  readonly hiddenTests: string
}

/** Gives a function that imports a commit of the project. Each import leaves out what the one before it brought. */
export const makeCommitImporter = () => {
  let known: string | undefined
  return Effect.fnUntraced(function* (commit: string, tests: Tests) {
    const { root } = yield* Workspace
    const snapshot = yield* importTree(root, `${commit}^`, known)
    known = snapshot
    const fixed = yield* importTree(root, commit, snapshot)
    const files = yield* entriesOf(fixed)
    const harness = new Set([...harnessAmong([...files.keys()], tests.command), ...(yield* runnerFiles(files, tests))])
    const hiddenTests = yield* treeOf(new Map([...files].filter(([path]) => harness.has(path))))
    return { snapshot, fixed, hiddenTests } satisfies CommitTrees
  })
}
