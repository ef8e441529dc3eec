import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Environment } from "../domain/Environment.ts"
import { SetupError } from "../domain/errors.ts"
import { randomName } from "../domain/id.ts"
import { loopFolders } from "./folders.ts"

// The keys and tokens that `loop` keeps for the user. Each is a file of its own, so two processes never lose each
// other's. They are not beside the config, as people share that folder in repositories of dotfiles.

export const credentialsFolder = Effect.map(Environment, (env) => join(loopFolders(env).state, "credentials"))

const inFolder = <A, E extends Error>(use: (fs: FileSystem, folder: string) => Effect.Effect<A, E>) =>
  Effect.flatMap(Effect.zip(FileSystem, credentialsFolder), ([fs, folder]) =>
    Effect.mapError(
      use(fs, folder),
      ({ message }) => new SetupError({ message: `Could not use ${folder}: ${message}` }),
    ),
  )

/** A folder that cannot be listed holds none: commands that need no key still have to work. */
export const credentialNames = inFolder((fs, folder) =>
  Effect.orElseSucceed(fs.readDirectory(folder), (): Array<string> => []),
)

export const readCredential = Effect.fnUntraced(function* (name: string) {
  if (!(yield* credentialNames).includes(name)) return undefined
  return yield* inFolder((fs, folder) => fs.readFileString(join(folder, name)))
})

export const writeCredential = (name: string, text: string) =>
  inFolder((fs, folder) => {
    const temp = join(folder, `.${randomName()}`)
    return fs.makeDirectory(folder, { recursive: true, mode: 0o700 }).pipe(
      Effect.andThen(fs.writeFileString(temp, text, { mode: 0o600 })),
      Effect.andThen(fs.rename(temp, join(folder, name))),
      Effect.onError(() => Effect.ignore(fs.remove(temp))),
    )
  })

/** Says whether there was one. */
export const removeCredential = Effect.fnUntraced(function* (name: string) {
  const wasThere = (yield* credentialNames).includes(name)
  if (wasThere) yield* inFolder((fs, folder) => fs.remove(join(folder, name)))
  return wasThere
})
