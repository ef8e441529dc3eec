import { join } from "node:path"
import * as Effect from "effect/Effect"
import { Workspace } from "../Workspace.ts"
import { isOlderThan } from "../WriteLog.ts"
import { ignoredBy, isIgnoreFile } from "./entries.ts"
import type { Change } from "./restore.ts"

/**
 * The paths that look new but may only have come into view, as when an ignore rule goes away. What they held
 * at the start is in no snapshot, so going back must not delete them.
 */
export const cameIntoView = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>, start: string, since: number) {
  const { root } = yield* Workspace
  const added = changes.filter(({ before }) => before === null)
  const rulesChanged = added.length > 0 && changes.some(({ path }) => isIgnoreFile(path))
  const paths = added.map(({ path }) => path)
  const wereIgnored = rulesChanged ? yield* ignoredBy(start, paths) : []
  // A file that moved along with its folder is old too, but its content has left another path.
  const moved = new Set(changes.map(({ before }) => before))
  const old = added.filter(({ path, after }) => !moved.has(after) && isOlderThan(join(root, path), since))
  return new Set([...wereIgnored, ...old.map(({ path }) => path)])
})
