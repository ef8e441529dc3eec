import { join } from "node:path"
import { stripVTControlCharacters } from "node:util"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { SetupError } from "../../domain/errors.ts"
import { randomName } from "../../domain/id.ts"
import { Settings } from "../../domain/Settings.ts"
import { Scratch } from "../Scratch.ts"
import { Secrets } from "../Secrets.ts"
import { diagnose, refusedPorts } from "../sandbox/diagnose.ts"
import { type NetworkAccess, newTraffic, type Traffic } from "../sandbox/network/permits.ts"
import { removeStandInCopies } from "../sandbox/standIns.ts"
import { unkeptPaths } from "../snapshots/unkept.ts"
import { Workspace } from "../Workspace.ts"
import { WriteLog } from "../WriteLog.ts"
import { makeCapture } from "./capture.ts"
import { type Jobs, makeJobs } from "./jobs.ts"
import { type LaunchedShell, makeLauncher, type ShellMode } from "./launch.ts"

export type { ShellMode }

export interface CommandResult {
  readonly exitCode: number
  /** Standard output and error as they were interleaved, cut to a head and a tail, with no colour codes or secrets. */
  readonly output: string
  /** Set if the command failed and the sandbox seems to be why: the cause and the fix. */
  readonly sandboxProblem?: string
  /** Set if it failed for want of a port that the user has now opened, so that it is worth running again. */
  readonly openedPort?: true
  /** Set if the user built in a borrowed folder while these tests ran, so that they may have run on stale output. */
  readonly mayBeStale?: true
  /** Set if it reached a host, or a port of this machine, which a replay could not. */
  readonly usedNetwork?: true
}

export interface RunOptions {
  readonly mode: ShellMode
  readonly timeoutSeconds: number
  /** Gets the output as it comes, uncut and unmasked. */
  readonly onOutput?: (chunk: Buffer) => void
  /** Without it, the command reaches only what is allowed already. */
  readonly network?: NetworkAccess
}

export interface ShellService {
  readonly run: (command: string, options: RunOptions) => Effect.Effect<CommandResult, SetupError>
  /** Ends whatever commands left running, but for jobs. */
  readonly stopAll: Effect.Effect<void>
  readonly jobs: Jobs
}

const TIMED_OUT = 124
const TICK_MS = 250

/** Waits out a timeout in short ticks, so that neither a suspension of `loop` nor an open question to the user counts. */
const timeUp = Effect.fnUntraced(function* (seconds: number, traffic: Traffic) {
  for (let left = seconds * 1000; left > 0; left -= traffic.questions > 0 ? 0 : TICK_MS)
    yield* Effect.sleep(Math.min(left, TICK_MS))
  // Output that came meanwhile is read before the next timer.
  yield* Effect.sleep(1)
})

const startsBackgroundProcess = /(?<![&|<>])&(?=[\s)]|$)/

const make = Effect.gen(function* () {
  const scratch = yield* Scratch
  const secrets = yield* Secrets
  const writeLog = yield* WriteLog
  const scope = yield* Effect.scope
  const workspace = yield* Workspace
  const isNetworkOpen = (yield* Settings).sandbox.network
  const launcher = yield* makeLauncher
  const { launch, network, outdateBuildIfChanged } = launcher
  const jobs = yield* makeJobs(launcher)
  const shells = new Map<ShellMode, LaunchedShell>()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const stop = (mode: ShellMode) =>
    Effect.suspend(() => {
      const shell = shells.get(mode)
      shells.delete(mode)
      return shell ? Effect.zipLeft(shell.stop, shell.afterCommand) : Effect.void
    })

  const shellFor = Effect.fnUntraced(function* (mode: ShellMode) {
    const running = shells.get(mode)
    if (running?.isAlive()) return running
    yield* stop(mode)
    const shell = yield* launch(mode)
    shells.set(mode, shell)
    return shell
  }, Effect.uninterruptible)

  const execute = Effect.fnUntraced(function* (command: string, options: RunOptions, traffic: Traffic) {
    const { mode, timeoutSeconds, onOutput } = options
    const shell = yield* shellFor(mode)
    if (shell.isSandboxed) yield* outdateBuildIfChanged
    const capture = makeCapture(() => join(scratch.folder("output"), `${randomName()}.log`))
    const hear = (chunk: Buffer) => {
      capture.add(chunk)
      onOutput?.(chunk)
    }
    if (shell.isSandboxed && mode !== "readonly" && !isNetworkOpen)
      yield* network.during(options.network, traffic, mode === "tests")
    if (mode !== "readonly" && startsBackgroundProcess.test(command))
      yield* Effect.forkIn(Effect.interruptible(writeLog.running(shell.ended, { kind: "job", command })), scope)
    const since = Date.now()
    const exitCode = yield* shell.run(command, hear).pipe(
      Effect.onInterrupt(() => stop(mode)),
      Effect.asSome,
      Effect.raceFirst(Effect.as(timeUp(timeoutSeconds, traffic), Option.none())),
    )
    const notes = [
      ...(yield* shell.afterCommand),
      ...(shell.hidden ? yield* removeStandInCopies(shell.hidden, command, since) : []),
      ...(Option.isNone(exitCode) ? [`timed out after ${timeoutSeconds} s`] : []),
    ]
    // Colour codes go first, as one in the middle of a secret would keep it from being masked.
    const output = yield* secrets.screen(stripVTControlCharacters(capture.text()))
    return { exitCode: Option.getOrElse(exitCode, () => TIMED_OUT), output, notes, isSandboxed: shell.isSandboxed }
  }, Effect.scoped)

  /** Asks for each port, and gives those that the user has opened. */
  const offer = (ports: ReadonlyArray<number>, { network: access }: RunOptions, traffic: Traffic) =>
    Effect.filter(ports, (port) => {
      const reason = "A command could not connect to this port, which is in use outside the sandbox."
      return Effect.map(
        access?.ask?.({ action: "connect", subject: `localhost:${port}`, reason }) ?? Effect.succeed(undefined),
        (answer) => {
          if (answer?.words) traffic.words.push(answer.words)
          if (answer?.allowed) network.grant(port)
          return answer?.allowed === true
        },
      )
    })

  /** Runs a command, and if it fails, finds out whether the sandbox is why. */
  const explained: ShellService["run"] = Effect.fnUntraced(function* (command, options) {
    const traffic = newTraffic()
    const { exitCode, output, notes, isSandboxed } = yield* execute(command, options, traffic)
    const mayBeStale = isSandboxed && options.mode === "tests" && (yield* outdateBuildIfChanged)
    const mayBeSandbox = exitCode !== 0 && isSandboxed && options.mode !== "readonly"
    const refused = mayBeSandbox && !isNetworkOpen ? yield* network.closedAmong(refusedPorts(output)) : []
    const opened = yield* offer(refused, options, traffic)
    // On macOS the ports are part of a shell's profile.
    if (opened.length > 0 && process.platform === "darwin") yield* stopAll
    if (opened.length > 0) notes.push(`port ${opened.join(", ")} is open now, so try again`)
    const closedPorts = refused.filter((port) => !opened.includes(port))
    const sandboxProblem = mayBeSandbox
      ? diagnose({
          output,
          closedPorts,
          refusedHosts: [...traffic.refused],
          sawLookUps: network.seesLookUps(),
          isTest: options.mode === "tests",
          isNetworkOpen,
          unkept: unkeptPaths(workspace),
        })
      : undefined
    notes.unshift(...traffic.words.map((words) => `The user refused, and said: ${words}`))
    return {
      exitCode,
      output: output + notes.map((note) => `\n[${note}]`).join(""),
      ...(sandboxProblem && { sandboxProblem }),
      ...(opened.length > 0 && { openedPort: true as const }),
      ...(mayBeStale && { mayBeStale }),
      ...(traffic.isUsed && { usedNetwork: true as const }),
    }
  })

  const run: ShellService["run"] = (command, options) => {
    const kind = options.mode === "tests" ? "tests" : "command"
    const running = explained(command, options)
    return oneAtATime(options.mode === "readonly" ? running : writeLog.running(running, { kind, command }))
  }

  const stopAll = Effect.suspend(() => Effect.forEach([...shells.keys()], stop, { discard: true }))
  yield* Effect.addFinalizer(() => stopAll)
  return { run, stopAll, jobs }
})

export class Shell extends Context.Tag("loop/Shell")<Shell, ShellService>() {
  static readonly layer = Layer.scoped(Shell, make)
}
