import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { dirname, join, relative, resolve } from "../../domain/path.ts"
import { onDisk, removeFolder } from "../../host/disk.ts"
import { orSetupError } from "../../host/files.ts"
import { isInside } from "../../host/paths.ts"
import { Scratch } from "../../host/Scratch.ts"
import { isEnvFile } from "../../host/sensitive.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { filledCopy } from "../../host/snapshots/filledCopy.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { copyIgnored } from "../../host/tests/ignoredFiles.ts"
import { findReleases } from "../../host/tests/releases.ts"
import { Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { WriteLog } from "../../host/WriteLog.ts"
import { changedTests } from "../../task/judge/evidence.ts"
import { runSuite, type SuiteOptions } from "../../task/tests/runSuite.ts"
import { COPY_FAILED, emptyCopy, findOrigin, onProjectStore } from "./copy.ts"
import type { ReplayJob } from "./Replay.ts"
import { SCORING_FILE, Scoring } from "./Scoring.ts"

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

/** How a tree of hidden tests scores a task. Trees from earlier releases say nothing, and score by the exit code. */
export const scoringOf = Effect.fnUntraced(function* (hiddenTests: string) {
  const { git } = yield* Snapshots
  const text = yield* git(["cat-file", "blob", `${hiddenTests}:${SCORING_FILE}`], { accept: [0, 128] })
  return yield* Schema.decodeUnknown(Schema.parseJson(Scoring))(text || "{}").pipe(
    Effect.mapError(() => new SetupError({ message: "A task's scoring is damaged. Mine it again." })),
  )
})

/** The origin of a copy that cannot see the project's installed releases. */
export const withoutReleases = Effect.fnUntraced(function* (
  origin: NonNullable<WorkspaceValue["origin"]>,
  directory: string,
) {
  const env = yield* Environment
  return { ...origin, withheld: yield* onDisk(COPY_FAILED, () => findReleases(origin, directory, env)) }
})

/** An empty copy to replay a job in. */
export const copyForJob = Effect.fnUntraced(function* (
  { directory, hiddenTests }: ReplayJob,
  source: WorkspaceValue["origin"],
) {
  const origin = source ?? (yield* findOrigin)
  const { hideReleases }: Scoring = hiddenTests ? yield* onProjectStore(scoringOf(hiddenTests)) : {}
  return yield* emptyCopy(directory, hideReleases ? yield* withoutReleases(origin, directory) : origin)
})

export interface HiddenRunOptions extends SuiteOptions, Pick<Scoring, "borrowed"> {}

/**
 * Tests the snapshot `work` with its whole harness swapped for the tree `hiddenTests`. That happens in a new folder
 * beside the current copy, so that no ignored file or temp file of the agent's counts, and it sees none of the tests.
 */
export const runHiddenTests = Effect.fn("runHiddenTests")(function* (
  work: string,
  hiddenTests: string,
  command: string,
  options: HiddenRunOptions = {},
) {
  const copy = yield* Workspace
  const [files, tests] = yield* Effect.all([entriesOf(work), entriesOf(hiddenTests)], { concurrency: 2 })
  for (const path of harnessAmong([...files.keys()], command)) files.delete(path)
  tests.delete(SCORING_FILE)
  const tree = yield* treeOf(new Map([...files, ...tests]))

  const root = join(dirname(copy.root), "scoring")
  const directory = relative(copy.root, copy.directory)
  // Agents can read and write the usual build cache. This one holds compiled tests, and lies in the hidden state.
  const cache = join(copy.state, "../../scoring-cache")
  yield* Effect.acquireRelease(
    (yield* FileSystem).makeDirectory(join(root, directory), { recursive: true }).pipe(orSetupError(COPY_FAILED)),
    () => Effect.ignore(removeFolder(root)),
  )
  const shell = Shell.layer.pipe(
    Layer.provide([filledCopy(tree), Scratch.layer, WriteLog.layer]),
    Layer.provideMerge(Layer.succeed(Workspace, { ...copy, root, directory: join(root, directory), cache })),
    Layer.fresh,
  )
  // No snapshot holds a `.env` file, so those that the tests need come straight from the project.
  const envFiles = (options.borrowed ?? []).filter((path) => isEnvFile(path) && isInside(root, resolve(root, path)))
  const lendEnvFiles = Effect.sync(() => copyIgnored(copy.origin?.root ?? root, root, envFiles, { isMirrored: true }))
  return yield* Effect.provide(Effect.zipRight(lendEnvFiles, runSuite({ command, directory }, options)), shell)
}, Effect.scoped)
