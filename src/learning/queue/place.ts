import { mkdirSync, realpathSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { onDisk } from "../../host/disk.ts"
import { loopFolders } from "../../host/folders.ts"
import { Workspace } from "../../host/Workspace.ts"
import { COPY_FAILED } from "../replay/copy.ts"

/** A worker has no project. Its workspace is an empty folder, so no project's config or files come into play. */
export const workerPlace = Effect.flatMap(Environment, (env) =>
  onDisk(COPY_FAILED, () => {
    const folders = loopFolders(env)
    mkdirSync(join(folders.state, "worker/empty"), { recursive: true, mode: 0o700 })
    const state = realpathSync(join(folders.state, "worker"))
    const root = join(state, "empty")
    return Workspace.of({ root, directory: root, state, cache: join(folders.cache, "worker") })
  }),
)
