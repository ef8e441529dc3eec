import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { randomName } from "../../domain/id.ts"
import { TEMP_SUFFIX } from "../../host/files.ts"

export const removeTree = (path: string) =>
  Effect.flatMap(FileSystem, (fs) => Effect.ignore(fs.remove(path, { recursive: true, force: true })))

/** A folder gives up its name in one step, so that a kill never leaves half of it in use. */
export const discard = Effect.fnUntraced(function* (path: string) {
  const temp = `${path}.${randomName()}${TEMP_SUFFIX}`
  yield* (yield* FileSystem).rename(path, temp)
  yield* removeTree(temp)
})
