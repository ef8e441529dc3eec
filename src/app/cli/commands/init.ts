import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { userConfigPath } from "../../../config/load.ts"
import { configTemplate } from "../../../config/template.ts"
import { PROJECT_CONFIG } from "../../../config/trust.ts"
import { Environment } from "../../../domain/Environment.ts"
import { SetupError } from "../../../domain/errors.ts"
import { dirname, join } from "../../../domain/path.ts"
import { detectTests } from "../../../host/tests/detect.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { stateLayer } from "../../../layers.ts"
import type { initFlags, Parsed } from "../flags.ts"
import { print, printJson } from "../output.ts"

export const run = ({ directory, ...flags }: Parsed<typeof initFlags>) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const { root } = yield* Workspace
    const path = flags.global ? userConfigPath(yield* Environment) : join(root, PROJECT_CONFIG)
    const test = flags.global ? undefined : detectTests(root, root)?.command
    const created = yield* fs.makeDirectory(dirname(path), { recursive: true }).pipe(
      Effect.zipRight(
        fs.writeFileString(path, configTemplate(test), { flag: "wx", mode: flags.global ? 0o600 : undefined }),
      ),
      Effect.as(true),
      Effect.catchAll((error) =>
        error._tag === "SystemError" && error.reason === "AlreadyExists" && error.pathOrDescriptor === path
          ? Effect.succeed(false)
          : new SetupError({ message: `Could not write ${path}: ${error.description}` }),
      ),
    )
    yield* flags.json
      ? printJson({ path, created })
      : print(created ? `Wrote ${path}` : `${path} already exists, and is unchanged.`)
  }).pipe(Effect.provide(stateLayer(directory)))
