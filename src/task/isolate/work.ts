import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import { findIgnored } from "../../host/dependencies.ts"
import { exists } from "../../host/files.ts"
import { splitNul } from "../../host/git.ts"
import { isSecretFile } from "../../host/sensitive.ts"
import { statOf } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { untrackedFiles } from "../../host/snapshots/scan.ts"
import { sharedIndexOf } from "../../host/snapshots/store.ts"
import { Workspace } from "../../host/Workspace.ts"
import type { IsolatedRun } from "./IsolatedRun.ts"

/** What has been done in the copy that is the current `Workspace`. */
export const findWork = Effect.fn("findWork")(function* (run: Pick<IsolatedRun, "start" | "readyAt">) {
  const snapshots = yield* Snapshots
  const workspace = yield* Workspace
  // With no index, files that are committed yet ignored would look deleted.
  if (!(yield* exists(sharedIndexOf(workspace)))) yield* snapshots.git(["read-tree", run.start])
  const end = yield* snapshots.take
  const [changes, untracked, outdated, ignored] = yield* Effect.all(
    [
      snapshots.changes(run.start, end),
      untrackedFiles(workspace, snapshots.git),
      Effect.map(snapshots.git(["diff-files", "-z", "--name-only"]), splitNul),
      findIgnored,
    ],
    { concurrency: "unbounded" },
  )
  const isNew = (path: string) => (statOf(join(workspace.root, path))?.ctimeMs ?? 0) > (run.readyAt ?? 0)
  return {
    end,
    changes,
    /** Files that changed but that no snapshot may hold: secret files, and huge or unreadable ones. */
    unsaved: [...untracked, ...outdated, ...ignored.filter((path) => isSecretFile(join(workspace.root, path)))].filter(
      isNew,
    ),
  }
})

export type Work = Effect.Effect.Success<ReturnType<typeof findWork>>
