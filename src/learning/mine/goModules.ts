import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { join } from "../../domain/path.ts"
import { exec } from "../../host/exec.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import type { SuiteResult } from "../../task/tests/runSuite.ts"

// Go takes the exact versions that a commit's go.mod names, where other tools take whatever is installed.

export const goManifests = (directory: string): Array<string> =>
  ["go.mod", "go.sum"].map((name) => join(directory, name))

export const lacksModules = ({ output }: SuiteResult): boolean =>
  /^go: downloading |module lookup disabled|^go: .*@v\d.*: (Get|open|mkdir|reading) /m.test(output)

/** Downloads a tree's modules into Go's cache. Only the manifests are used, so none of the tree's code runs. */
export const fetchModules = Effect.fnUntraced(
  function* (tree: string, directory: string) {
    const fs = yield* FileSystem
    const { git } = yield* Snapshots
    const cwd = yield* fs.makeTempDirectoryScoped()
    for (const name of goManifests("")) {
      const text = yield* git(["cat-file", "blob", `${tree}:${join(directory, name)}`], { accept: [0, 128] })
      yield* fs.writeFileString(join(cwd, name), text)
    }
    const { exitCode, stderr } = yield* exec("go", ["mod", "download"], {
      cwd,
      env: { GOTOOLCHAIN: "local", GOWORK: "off" },
    })
    if (exitCode !== 0) yield* notice(`Could not fetch Go modules: ${stderr.trim()}`)
  },
  Effect.scoped,
  Effect.catchAll(({ message }) => notice(`Could not fetch Go modules: ${message}`)),
)
