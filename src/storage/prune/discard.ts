import { renameSync } from "node:fs"
import { rm } from "node:fs/promises"
import * as Effect from "effect/Effect"
import { randomName } from "../../domain/id.ts"
import { TEMP_SUFFIX } from "../files.ts"

export const removeTree = (path: string) =>
  Effect.ignore(Effect.tryPromise(() => rm(path, { recursive: true, force: true })))

/** A folder gives up its name in one step, so that a kill never leaves half of it in use. */
export const discard = (path: string) =>
  Effect.suspend(() => {
    const temp = `${path}.${randomName()}${TEMP_SUFFIX}`
    return Effect.zipRight(
      Effect.try(() => renameSync(path, temp)),
      removeTree(temp),
    )
  })
