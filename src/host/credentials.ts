import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Environment } from "../domain/Environment.ts"
import { listFolder, orSetupError, replaceFile, TEMP_SUFFIX } from "./files.ts"
import { loopFolders } from "./folders.ts"

// The keys and tokens that `loop` keeps for the user. Each is a file of its own, so two processes never lose each
// other's. They are not beside the config, as people share that folder in repositories of dotfiles.

export const credentialsFolder = Effect.map(Environment, (env) => join(loopFolders(env).state, "credentials"))

const inFolder = <A>(use: (fs: FileSystem, folder: string) => Effect.Effect<A, PlatformError, FileSystem>) =>
  Effect.flatMap(Effect.zip(FileSystem, credentialsFolder), ([fs, folder]) =>
    use(fs, folder).pipe(orSetupError(`Could not use ${folder}`)),
  )

/** A folder that cannot be listed holds none: commands that need no key still have to work. */
export const credentialNames = Effect.flatMap(credentialsFolder, listFolder).pipe(
  Effect.map((names) => names.filter((name) => !name.endsWith(TEMP_SUFFIX))),
)

export const readCredential = Effect.fnUntraced(function* (name: string) {
  if (!(yield* credentialNames).includes(name)) return undefined
  return yield* inFolder((fs, folder) => fs.readFileString(join(folder, name)))
})

export const writeCredential = (name: string, text: string) =>
  inFolder((fs, folder) =>
    Effect.zipRight(
      fs.makeDirectory(folder, { recursive: true, mode: 0o700 }),
      replaceFile(join(folder, name), text, 0o600),
    ),
  )

/** Says whether there was one. */
export const removeCredential = Effect.fnUntraced(function* (name: string) {
  const wasThere = (yield* credentialNames).includes(name)
  if (wasThere) yield* inFolder((fs, folder) => fs.remove(join(folder, name)))
  return wasThere
})
