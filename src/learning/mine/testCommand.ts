import { existsSync, readdirSync } from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { readTextFile } from "../../config/markdownFiles.ts"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { decodeText } from "../../domain/text.ts"
import { isInside } from "../../host/paths.ts"
import { ancestors, Workspace } from "../../host/Workspace.ts"

/** How a project's own files say that it is tested. */
export const detectTestCommand = (folder: string): string | undefined => {
  const has = (...names: Array<string>) => names.some((name) => existsSync(join(folder, name)))
  const says = (name: string, pattern: RegExp) =>
    Either.match(readTextFile(join(folder, name)), {
      onLeft: () => false,
      onRight: (bytes) => pattern.test(decodeText(bytes)),
    })

  // `npm init` writes a test script that only fails.
  if (says("package.json", /"test"\s*:\s*"(?!echo \\"Error)/)) return "npm test"
  // A cached result would hide a flaky test.
  if (has("go.mod")) return "go test -count=1 ./..."
  if (has("Cargo.toml")) return "cargo test --offline"
  if (has("pom.xml")) return "mvn -o -q test"

  const isPython = [folder, join(folder, "tests"), join(folder, "test")].some(
    (each) => existsSync(`${each}/`) && readdirSync(each).some((name) => /^(test_.*|.*_test|conftest)\.py$/.test(name)),
  )
  if (isPython || has("pyproject.toml", "setup.py", "pytest.ini", "tox.ini")) {
    const python = [".venv/bin/python", "venv/bin/python"].find((path) => has(path)) ?? "python3"
    return `${has("src") ? "PYTHONPATH=src " : ""}${python} -m pytest -q`
  }
  return says("Makefile", /^test\s*:/m) ? "make test" : undefined
}

/** A test command, and the folder that it runs in, relative to the project's root. */
export interface Tests {
  readonly command: string
  readonly directory: string
}

/** The user's command runs in the working folder. Without one, the nearest folder that tells how it is tested serves. */
export const findTests = Effect.gen(function* () {
  const { root, directory } = yield* Workspace
  const { test_command } = yield* Settings
  for (const folder of ancestors(directory).filter((each) => isInside(root, each))) {
    const command = test_command ?? detectTestCommand(folder)
    if (command) return { command, directory: relative(root, folder) } satisfies Tests
  }
  return yield* new SetupError({ message: 'Could not tell how this project is tested. Say so with --test "CMD".' })
})
