import { realpathSync, rmSync } from "node:fs"
import { join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Environment } from "../../domain/Environment.ts"
import { messageOf, SetupError } from "../../domain/errors.ts"
import { randomName } from "../../domain/id.ts"
import { Settings } from "../../domain/Settings.ts"
import { Scratch } from "../Scratch.ts"
import { learnEnvFile, Secrets, withoutProviderKeys } from "../Secrets.ts"
import { findGuarded } from "../sandbox/findGuarded.ts"
import { makePolicy } from "../sandbox/policy.ts"
import { absentPointers } from "../sandbox/protected.ts"
import { Sandbox } from "../sandbox/Sandbox.ts"
import { Workspace } from "../Workspace.ts"
import { WriteLog } from "../WriteLog.ts"
import { makeCapture } from "./capture.ts"
import { type ShellProcess, startShellProcess } from "./ShellProcess.ts"

/**
 * - `agent`: in the sandbox, with `.env` files hidden.
 * - `tests`: the user's own command, in the sandbox. It may read `.env` files, as test suites do.
 * - `approved`: outside the sandbox.
 *
 * Where there is no sandbox all three run bare, so the caller must have the user's consent.
 */
export type ShellMode = "agent" | "tests" | "approved"

export interface CommandResult {
  readonly exitCode: number
  /** Standard output and error as they were interleaved, cut to a head and a tail, with secrets masked. */
  readonly output: string
}

export interface ShellService {
  readonly run: (
    command: string,
    options: {
      readonly mode: ShellMode
      readonly timeoutSeconds: number
      /** Hears the output as it comes, uncut and unmasked. */
      readonly onOutput?: (chunk: Buffer) => void
    },
  ) => Effect.Effect<CommandResult, SetupError>
  /** Ends background jobs and anything else that commands left running. */
  readonly stopAll: Effect.Effect<void>
}

const TIMED_OUT = 124

/** Nothing may wait for a user. */
const unattended = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GIT_OPTIONAL_LOCKS: "0",
  DEBIAN_FRONTEND: "noninteractive",
  BASH_ENV: undefined,
}

const make = Effect.gen(function* () {
  const workspace = yield* Workspace
  const sandbox = yield* Sandbox
  const scratch = yield* Scratch
  const secrets = yield* Secrets
  const writeLog = yield* WriteLog
  const settings = (yield* Settings).sandbox
  const env = yield* Environment
  const shells = new Map<ShellMode, ShellProcess>()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  /** Protected paths that did not exist, and so could not be mounted read-only. */
  let unguarded: Array<string> = []

  const start = Effect.fnUntraced(function* (mode: ShellMode) {
    const [state, { envFiles, nested }] = yield* Effect.all([sandbox.state, findGuarded(workspace.root)], {
      concurrency: 2,
    })
    for (const path of envFiles) yield* learnEnvFile(secrets, path)
    const variables = { ...withoutProviderKeys(env), ...unattended }
    if (!state.on || mode === "approved") return startShellProcess([], workspace.directory, variables)
    const policy = yield* Effect.try({
      try: () =>
        makePolicy({
          workspace,
          settings,
          env,
          temp: scratch.folder("tmp"),
          readable: [scratch.folder("output")],
          hidden: mode === "agent" ? envFiles : [],
          nested,
        }),
      catch: (error) => new SetupError({ message: `Could not set up the sandbox: ${messageOf(error)}` }),
    })
    unguarded = absentPointers(workspace.root, nested)
    // The sandbox mounts the real folder, and may hide a link that leads to it.
    const cache = realpathSync(workspace.cache)
    const caches = { GOCACHE: join(cache, "go"), npm_config_cache: join(cache, "npm") }
    return startShellProcess(state.wrap(policy), workspace.directory, {
      ...variables,
      ...caches,
      npm_config_update_notifier: "false",
    })
  })

  const stop = (mode: ShellMode) =>
    Effect.suspend(() => {
      const shell = shells.get(mode)
      shells.delete(mode)
      return shell?.stop ?? Effect.void
    })

  const shellFor = Effect.fnUntraced(function* (mode: ShellMode) {
    const running = shells.get(mode)
    if (running?.isAlive()) return running
    yield* stop(mode)
    const shell = yield* start(mode)
    shells.set(mode, shell)
    return shell
  }, Effect.uninterruptible)

  const removePlanted = Effect.sync(() => {
    for (const path of unguarded) rmSync(path, { force: true, recursive: true })
  })

  const run: ShellService["run"] = Effect.fnUntraced(
    function* (command, { mode, timeoutSeconds, onOutput }) {
      const shell = yield* shellFor(mode)
      const capture = makeCapture(() => join(scratch.folder("output"), `${randomName()}.log`))
      const hear = (chunk: Buffer) => {
        capture.add(chunk)
        onOutput?.(chunk)
      }
      const exitCode = yield* shell.run(command, hear).pipe(
        Effect.onInterrupt(() => stop(mode)),
        Effect.timeoutOption(timeoutSeconds * 1000),
        Effect.ensuring(removePlanted),
      )
      const note = Option.isNone(exitCode) ? `\n[timed out after ${timeoutSeconds} s]` : ""
      return { exitCode: Option.getOrElse(exitCode, () => TIMED_OUT), output: secrets.mask(capture.text()) + note }
    },
    writeLog.during,
    oneAtATime,
  )

  const stopAll = Effect.suspend(() => Effect.forEach([...shells.keys()], stop)).pipe(Effect.zipRight(removePlanted))
  yield* Effect.addFinalizer(() => stopAll)
  return { run, stopAll }
})

export class Shell extends Context.Tag("loop/Shell")<Shell, ShellService>() {
  static readonly layer = Layer.scoped(Shell, make)
}
