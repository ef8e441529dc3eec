import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { basename, join } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import { clipMiddle } from "../../domain/text.ts"
import { findDependencies } from "../../host/dependencies.ts"
import { removeFolder } from "../../host/disk.ts"
import { orSetupError } from "../../host/files.ts"
import { sha256 } from "../../host/hash.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { entriesOf } from "../../host/snapshots/entries.ts"
import { filledCopy } from "../../host/snapshots/filledCopy.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { WriteLog } from "../../host/WriteLog.ts"
import { document, exclusively } from "../../storage/records.ts"
import { Storage } from "../../storage/Storage.ts"
import { COPY_FAILED } from "../replay/copy.ts"

const FOLDER = "dependencies"
const UNUSED_MS = 7 * 24 * 3_600_000

/** The command that last installed something here. */
const lastWorked = document("setup.json", Schema.Struct({ command: Schema.String }))

/** Whether the set-up command has worked here before. If so, its failure says more about the job's files than about this worker. */
export const setUpHasWorked = Effect.zipWith(
  lastWorked.read,
  Settings,
  (last, { worker }) => last !== undefined && last.command === worker.setup,
)

/** The files that say what to install. */
const manifests = [
  /[.-]lock(b|\.\w+)?$|\.(gemspec|patch)$|^(requirements|constraints).*\.(txt|in)$/,
  /^(package\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml|\.npmrc|\.yarnrc(\.yml)?|deno\.jsonc?|composer\.json)$/,
  /^(pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|sum|work)|Cargo\.toml|Gemfile|mix\.exs|pom\.xml|Makefile)$/,
  /\.gradle(\.kts)?$/,
]

/** Snapshots that agree in their manifests, and in the files that the command names, share one installation. */
const installationFor = Effect.fnUntraced(function* (snapshot: string, command: string) {
  const inputs = [...(yield* entriesOf(snapshot))].filter(
    ([path]) => command.includes(path) || manifests.some((rule) => rule.test(basename(path))),
  )
  return sha256(JSON.stringify([command, inputs])).slice(0, 24)
})

/** The command is the worker's, but it may run a job's install scripts. So it has the network, inside the sandbox. */
const install = Effect.fnUntraced(function* (snapshot: string, command: string, root: string) {
  const worker = yield* Workspace
  const settings = yield* Settings
  yield* notice(`Setting up dependencies: ${command}`)
  yield* removeFolder(root)
  yield* (yield* FileSystem).makeDirectory(root, { recursive: true }).pipe(orSetupError(COPY_FAILED))
  // Agents can write to the usual cache, so nothing is installed from that one.
  const cache = join(worker.state, "setup-cache")
  const place = Layer.mergeAll(Shell.layer, Snapshots.layer).pipe(
    Layer.provide([filledCopy(snapshot), Scratch.layer, WriteLog.layer]),
    Layer.provideMerge(
      Layer.succeed(Workspace, {
        ...worker,
        root,
        directory: root,
        cache,
        origin: { root: worker.root, dependencies: [] },
      }),
    ),
    Layer.provide(Layer.succeed(Settings, { ...settings, sandbox: { ...settings.sandbox, network: true } })),
    Layer.fresh,
  )
  return yield* Effect.gen(function* () {
    const timeoutSeconds = settings.worker.setup_timeout
    const { exitCode, output } = yield* (yield* Shell).run(command, { mode: "tests", timeoutSeconds })
    if (exitCode === 0) return yield* findDependencies
    return yield* new SetupError({
      message: `worker.setup ended with exit code ${exitCode}: ${clipMiddle(output.trim(), 600)}`,
    })
  }).pipe(Effect.provide(place))
})

/** The folder that a replay of this snapshot borrows its dependencies from. It is made when first needed. */
export const dependenciesFor = Effect.fnUntraced(function* (snapshot: string) {
  const { root: empty, state } = yield* Workspace
  const { setup } = (yield* Settings).worker
  if (!setup) return { root: empty, dependencies: [] }

  const name = yield* installationFor(snapshot, setup)
  const root = join(state, FOLDER, name, "repo")
  // Written last, so an installation that was cut short is made again.
  const record = document(`${FOLDER}/${name}/done.json`, Schema.Struct({ dependencies: Schema.Array(Schema.String) }))
  return yield* Effect.gen(function* () {
    const known = yield* record.read
    const dependencies = known?.dependencies ?? (yield* install(snapshot, setup, root))
    if (!known) yield* Effect.all([record.write({ dependencies }), lastWorked.write({ command: setup })])
    yield* (yield* FileSystem).utimes(join(state, FOLDER, name), new Date(), new Date()).pipe(orSetupError(COPY_FAILED))
    return { root, dependencies }
  }).pipe(exclusively(`setup-${name}`))
})

/** Removes the installations that no job has used for a week. */
export const sweepDependencies = Effect.gen(function* () {
  const storage = yield* Storage
  for (const name of yield* storage.list(FOLDER)) {
    const folder = join((yield* Workspace).state, FOLDER, name)
    const isUnused = Effect.map((yield* FileSystem).stat(folder), ({ mtime }) =>
      Option.exists(mtime, (time) => Date.now() - time.getTime() > UNUSED_MS),
    )
    const remove = Effect.zipRight(storage.remove(`${FOLDER}/${name}/done.json`), removeFolder(folder))
    yield* remove.pipe(Effect.whenEffect(isUnused), Effect.whenEffect(storage.tryLock(`setup-${name}`)), Effect.scoped)
  }
})
