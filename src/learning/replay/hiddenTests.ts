import { mkdirSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../../domain/Settings.ts"
import { onDisk, removeFolder } from "../../host/disk.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { filledCopy } from "../../host/snapshots/filledCopy.ts"
import { Workspace } from "../../host/Workspace.ts"
import { WriteLog } from "../../host/WriteLog.ts"
import { changedTests } from "../../task/judge/evidence.ts"
import { COPY_FAILED } from "./copy.ts"

/** More that can change what a test run means, beside the tests and the config that the judge is warned of. */
const harness = [
  // Tools read dotfiles of every name: .npmrc, .babelrc, .cargo/config.toml.
  /(^|\/)\./,
  /(^|\/)(node_modules|venv|vendor|__mocks__|__pycache__|[^/]+\.(dist|egg)-info)(\/|$)/,
  /(^|\/)([^/]+\.(config|setup|workspace)\.\w+|[jt]sconfig[^/]*\.json|setupTests\.\w+|bunfig\.toml|deno\.jsonc?)$/,
  /(^|\/)(go\.(mod|sum|work)|build\.rs|Rakefile|Gemfile|mvnw|gradlew|settings\.gradle(\.kts)?|[^/]+\.mk)$/,
  /(^|\/)(setup\.py|noxfile\.py|pytest\.toml|(site|user)customize(\.py|\/.*)|[^/]+\.(pth|pyc))$/,
  // Python would import these from the working folder, in place of the runner.
  /(^|\/)(_?pytest|pluggy|iniconfig|unittest)(\.py$|\/|$)/,
]

/** Those of the paths that are tests, or decide how tests run. */
export const harnessAmong = (paths: ReadonlyArray<string>, command: string): Set<string> =>
  new Set([...changedTests(paths, command), ...paths.filter((path) => harness.some((rule) => rule.test(path)))])

/**
 * Tests the snapshot `work` with its whole harness swapped for the tree `hiddenTests`. That happens in a new folder
 * beside the current copy, so that no ignored file or temp file of the agent's counts, and it sees none of the tests.
 */
export const runHiddenTests = Effect.fn("runHiddenTests")(function* (
  work: string,
  hiddenTests: string,
  command: string,
) {
  const copy = yield* Workspace
  const { test_timeout } = yield* Settings
  const files = yield* entriesOf(work)
  for (const path of harnessAmong([...files.keys()], command)) files.delete(path)
  const tree = yield* treeOf(new Map([...files, ...(yield* entriesOf(hiddenTests))]))

  const root = join(dirname(copy.root), "scoring")
  const directory = join(root, relative(copy.root, copy.directory))
  // Agents can read and write the usual build cache. This one holds compiled tests, and lies in the hidden state.
  const cache = join(copy.state, "../../scoring-cache")
  yield* Effect.acquireRelease(
    onDisk(COPY_FAILED, () => mkdirSync(directory, { recursive: true })),
    () => Effect.ignore(removeFolder(root)),
  )
  const shell = Shell.layer.pipe(
    Layer.provide([filledCopy(tree), Scratch.layer, WriteLog.layer]),
    Layer.provide(Layer.succeed(Workspace, { ...copy, root, directory, cache })),
    Layer.fresh,
  )
  return yield* Effect.provide(
    Effect.flatMap(Shell, ({ run }) => run(command, { mode: "tests", timeoutSeconds: test_timeout })),
    shell,
  )
}, Effect.scoped)
