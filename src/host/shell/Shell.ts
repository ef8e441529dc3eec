import { join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { SetupError } from "../../domain/errors.ts"
import { randomName } from "../../domain/id.ts"
import { Scratch } from "../Scratch.ts"
import { Secrets } from "../Secrets.ts"
import { removeStandInCopies } from "../sandbox/standIns.ts"
import { WriteLog } from "../WriteLog.ts"
import { makeCapture } from "./capture.ts"
import { type LaunchedShell, makeLauncher, type ShellMode } from "./launch.ts"

export type { ShellMode }

export interface CommandResult {
  readonly exitCode: number
  /** Standard output and error as they were interleaved, cut to a head and a tail, with secrets masked. */
  readonly output: string
}

export interface RunOptions {
  readonly mode: ShellMode
  readonly timeoutSeconds: number
  /** Hears the output as it comes, uncut and unmasked. */
  readonly onOutput?: (chunk: Buffer) => void
}

export interface ShellService {
  readonly run: (command: string, options: RunOptions) => Effect.Effect<CommandResult, SetupError>
  /** Ends whatever commands left running. */
  readonly stopAll: Effect.Effect<void>
}

const TIMED_OUT = 124
const TICK_MS = 250

/** Counts ticks and not the clock's time, so that the hours in which `loop` was suspended count as one tick. */
const timeUp = Effect.fnUntraced(function* (seconds: number) {
  for (let left = seconds * 1000; left > 0; left -= TICK_MS) yield* Effect.sleep(Math.min(left, TICK_MS))
  // Output that came meanwhile is read before the next timer.
  yield* Effect.sleep(1)
})

const startsBackgroundProcess = /(?<![&|<>])&(?=[\s)]|$)/

const make = Effect.gen(function* () {
  const scratch = yield* Scratch
  const secrets = yield* Secrets
  const writeLog = yield* WriteLog
  const scope = yield* Effect.scope
  const launch = yield* makeLauncher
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

  const execute = Effect.fnUntraced(function* (command: string, { mode, timeoutSeconds, onOutput }: RunOptions) {
    const shell = yield* shellFor(mode)
    const capture = makeCapture(() => join(scratch.folder("output"), `${randomName()}.log`))
    const hear = (chunk: Buffer) => {
      capture.add(chunk)
      onOutput?.(chunk)
    }
    if (mode !== "readonly" && startsBackgroundProcess.test(command))
      yield* Effect.forkIn(Effect.interruptible(writeLog.running(shell.ended, { kind: "job", command })), scope)
    const since = Date.now()
    const exitCode = yield* shell.run(command, hear).pipe(
      Effect.onInterrupt(() => stop(mode)),
      Effect.asSome,
      Effect.raceFirst(Effect.as(timeUp(timeoutSeconds), Option.none())),
    )
    const notes = [
      ...(yield* shell.afterCommand),
      ...(shell.hidden ? yield* removeStandInCopies(shell.hidden, command, since) : []),
      ...(Option.isNone(exitCode) ? [`timed out after ${timeoutSeconds} s`] : []),
    ]
    return {
      exitCode: Option.getOrElse(exitCode, () => TIMED_OUT),
      output: (yield* secrets.screen(capture.text())) + notes.map((note) => `\n[${note}]`).join(""),
    }
  })

  const run: ShellService["run"] = (command, options) => {
    const kind = options.mode === "tests" ? "tests" : "command"
    const running = execute(command, options)
    return oneAtATime(options.mode === "readonly" ? running : writeLog.running(running, { kind, command }))
  }

  const stopAll = Effect.suspend(() => Effect.forEach([...shells.keys()], stop, { discard: true }))
  yield* Effect.addFinalizer(() => stopAll)
  return { run, stopAll }
})

export class Shell extends Context.Tag("loop/Shell")<Shell, ShellService>() {
  static readonly layer = Layer.scoped(Shell, make)
}
