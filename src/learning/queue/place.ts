import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { join } from "../../domain/path.ts"
import { orSetupError } from "../../host/files.ts"
import { loopFolders } from "../../host/folders.ts"
import { Workspace } from "../../host/Workspace.ts"

/** A worker has no project. Its workspace is an empty folder, so no project's config or files come into play. */
export const workerPlace = Effect.gen(function* () {
  const fs = yield* FileSystem
  const folders = loopFolders(yield* Environment)
  yield* fs.makeDirectory(join(folders.state, "worker/empty"), { recursive: true, mode: 0o700 })
  const state = yield* fs.realPath(join(folders.state, "worker"))
  const root = join(state, "empty")
  return Workspace.of({ root, directory: root, state, cache: join(folders.cache, "worker") })
}).pipe(orSetupError("Could not make the worker's folder", "Set LOOP_HOME to a writable folder."))
