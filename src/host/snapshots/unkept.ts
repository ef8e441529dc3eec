import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { joinNul, splitNul } from "../git.ts"
import type { WorkspaceValue } from "../Workspace.ts"
import { putFile, storeOf } from "./store.ts"

/** A list of absolute paths that a task's first checkpoint leaves in the store. A copy has none. */
const pathList = (name: string) => {
  const fileOf = (workspace: WorkspaceValue) => join(storeOf(workspace), name)
  const read = (workspace: WorkspaceValue): Array<string> =>
    !workspace.origin && existsSync(fileOf(workspace)) ? splitNul(readFileSync(fileOf(workspace), "utf8")) : []
  const write = (workspace: WorkspaceValue, paths: ReadonlyArray<string>): void => {
    if (joinNul(paths) !== joinNul(read(workspace))) putFile(fileOf(workspace), joinNul(paths))
  }
  return { read, write }
}

/** Paths that are too large or secret for a checkpoint and cannot be rebuilt. Changing one needs approval. */
export const { read: unkeptPaths, write: noteUnkeptPaths } = pathList("unkept")

/** Ignored dependencies and build output. */
export const { read: rebuildablePaths, write: noteRebuildablePaths } = pathList("rebuildable")
