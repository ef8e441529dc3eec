import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Environment } from "../../domain/Environment.ts"
import { join, relative } from "../../domain/path.ts"
import { dependenciesAmong, findIgnored, linkDependencies } from "../../host/dependencies.ts"
import { onDisk } from "../../host/disk.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { filledCopy } from "../../host/snapshots/filledCopy.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { copyIgnored } from "../../host/tests/ignoredFiles.ts"
import { editablePaths } from "../../host/tests/python.ts"
import { Workspace } from "../../host/Workspace.ts"
import { WriteLog } from "../../host/WriteLog.ts"
import { runSuite, type SuiteOptions } from "./runSuite.ts"

export interface CopyOptions extends SuiteOptions {
  /** When the snapshot was taken. Ignored files that changed later, such as build output, stay out of the copy. */
  readonly takenAt?: number
  /** The folder that commands start in, from the root. By default, the working folder. */
  readonly directory?: string
}

/**
 * Runs an effect with a temporary copy of a snapshot as its `Workspace` and `Shell`, so the user's folder is free meanwhile.
 * The copy borrows the installed dependencies, and gets its own copies of other ignored files.
 */
export const inCopy = Effect.fnUntraced(
  function* <A, E, R>(snapshot: string, effect: Effect.Effect<A, E, R>, options: CopyOptions = {}) {
    const workspace = yield* Workspace
    const env = yield* Environment
    const sandbox = yield* (yield* Sandbox).state
    const scratch = yield* Scratch
    const ignored = yield* findIgnored
    const origin = workspace.origin ?? {
      root: workspace.root,
      dependencies: dependenciesAmong(workspace.root, ignored),
    }
    const directory = options.directory ?? relative(workspace.root, workspace.directory)
    const root = yield* onDisk("Could not make a copy to test in", () => scratch.folder("copy"))
    const copy = Workspace.of({ ...workspace, root, directory: join(root, directory), origin })
    yield* Layer.build(Layer.provide(filledCopy(snapshot), Layer.succeed(Workspace, copy)))

    // Only bubblewrap can show the copy at the original's path, where editable installs and absolute links lead.
    const isMirrored = sandbox.on && sandbox.name === "bwrap"
    const pythonPath = yield* onDisk("Could not make a copy to test in", () => {
      scratch.folder(join("copy", directory))
      const others = ignored.filter((path) => !origin.dependencies.some((each) => `${path}/`.startsWith(`${each}/`)))
      copyIgnored(workspace.root, root, others, { before: options.takenAt, isMirrored })
      if (isMirrored) return []
      linkDependencies(root, origin.root, origin.dependencies)
      return editablePaths(origin, directory, env).map((path) => join(root, path))
    })
    const PYTHONPATH = [...pythonPath, env.PYTHONPATH].filter(Boolean).join(":")

    const shell = Shell.layer.pipe(Layer.provide([Scratch.layer, WriteLog.layer]), Layer.fresh)
    return yield* effect.pipe(
      Effect.provide(shell),
      Effect.provideService(Workspace, copy),
      Effect.provideService(Environment, PYTHONPATH ? { ...env, PYTHONPATH } : env),
    )
  },
  Effect.scoped,
  Effect.provide(Layer.fresh(Scratch.layer)),
)

/** Runs the tests on a snapshot, in a copy. */
export const runInCopy = (snapshot: string, tests: Tests, options: CopyOptions = {}) =>
  inCopy(snapshot, runSuite(tests, options), { ...options, directory: tests.directory })
