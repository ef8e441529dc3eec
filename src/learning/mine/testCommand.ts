import { relative } from "node:path"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { detectTests, type Tests } from "../../host/tests/detect.ts"
import { Workspace } from "../../host/Workspace.ts"

export type { Tests }

/** The user's command runs in the working folder. Without one, the nearest folder that tells how it is tested serves. */
export const findTests = Effect.gen(function* () {
  const { root, directory } = yield* Workspace
  const { test_command } = yield* Settings
  const tests: Tests | undefined = test_command
    ? { command: test_command, directory: relative(root, directory) }
    : detectTests(root, directory)
  return (
    tests ??
    (yield* new SetupError({ message: 'Could not tell how this project is tested. Say so with --test "CMD".' }))
  )
})
