import { join } from "node:path"
import * as Effect from "effect/Effect"
import { PROJECT_CONFIG } from "../../config/trust.ts"
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { oneLine } from "../../domain/text.ts"
import { isEnvFile, isSensitive } from "../../host/sensitive.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { Workspace } from "../../host/Workspace.ts"
import { isTestFile } from "../../task/judge/evidence.ts"

/** It may hold keys too, but no replay reads it, so none misses it. */
const isLoopConfig = (path: string) => `/${path}`.endsWith(`/${PROJECT_CONFIG}`)

/** Gives a function that takes the files that may hold keys out of a snapshot, be they committed or not. */
export const makeKeyFilter = () => {
  const told = new Set<string>()
  return Effect.fnUntraced(function* (snapshot: string) {
    const { root } = yield* Workspace
    const env = yield* Environment
    // A key file among the tests is a fixture, and they would fail without it.
    const holdsKeys = (path: string) =>
      isEnvFile(path) || (isSensitive(join(root, path), root, env) && !isTestFile(path))
    const files = yield* entriesOf(snapshot)
    const withheld = [...files.keys()].filter((path) => holdsKeys(path) || isLoopConfig(path))
    if (withheld.length === 0) return snapshot

    const untold = withheld.filter((path) => !told.has(path) && !isLoopConfig(path))
    if (untold.length > 0)
      yield* notice(
        `Not sent to workers, as they may hold keys: ${oneLine(untold.join(", "), 300)}. If tests need their variables, set those for \`loop worker\`.`,
      )
    for (const path of withheld) {
      told.add(path)
      files.delete(path)
    }
    return yield* treeOf(files)
  })
}
