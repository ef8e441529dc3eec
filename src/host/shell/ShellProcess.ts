import { spawn } from "node:child_process"
import * as Effect from "effect/Effect"
import type { Variables } from "../../domain/Environment.ts"
import { randomName } from "../../domain/id.ts"

/**
 * Runs each NUL-ended command in a subshell, then prints a marker with its exit code. The marker shares the
 * output's pipe, so all output comes before it, and a background job that holds the pipe open delays nothing.
 */
const dispatcher = (token: string) => `
while IFS= read -r -d '' __path && IFS= read -r -d '' __command; do
  ( PATH=$__path$PATH; eval "$__command" ) </dev/null
  printf '\\036${token}%03d' $?
done
kill -KILL 0`

/** Node gives a child sockets for its output, and `/dev/stderr` cannot be opened on one. `cat` puts a pipe between. */
const throughPipe = 'exec > >(command -p cat) 2>&1; exec "$@"'
const bash = ["bash", "--noprofile", "--norc", "-c"]

export interface ShellProcess {
  readonly pid: number
  readonly isAlive: () => boolean
  /** Gives the exit code. One command runs at a time, with the folders `path` ahead of its `PATH`. */
  readonly run: (
    command: string,
    path: ReadonlyArray<string>,
    onOutput: (chunk: Buffer) => void,
  ) => Effect.Effect<number>
  /** Waits until the shell has ended. */
  readonly ended: Effect.Effect<void>
  /** Ends every process that the shell started. */
  readonly stop: Effect.Effect<void>
}

/** A shell that outlives its commands: the sandbox is set up once, and a server that one starts serves the next. */
export const startShellProcess = (wrapper: ReadonlyArray<string>, cwd: string, env: Variables): ShellProcess => {
  const token = randomName()
  const marker = Buffer.from(`\x1e${token}`)
  const [program = "bash", ...args] = [...bash, throughPipe, "bash", ...wrapper, ...bash, dispatcher(token)]
  // Detached means a session of its own: one group to signal, and no terminal for `sudo` to open.
  const child = spawn(program, args, { cwd, env, detached: true })

  let alive = true
  let held: Buffer = Buffer.alloc(0)
  let current: { output: (chunk: Buffer) => void; finish: (exitCode: number) => void } | undefined

  child.stdout.on("data", (chunk: Buffer) => {
    const data = held.length > 0 ? Buffer.concat([held, chunk]) : chunk
    const at = data.indexOf(marker)
    const end = at + marker.length + 3
    const complete = at >= 0 && data.length >= end
    // A marker may be split between two chunks, so what could be its start is held back.
    const start = at >= 0 ? at : data.indexOf(0x1e, Math.max(0, data.length - marker.length))
    held = complete || start < 0 ? Buffer.alloc(0) : data.subarray(start)
    current?.output(start < 0 ? data : data.subarray(0, start))
    if (complete) current?.finish(Number(data.subarray(end - 3, end).toString()))
  })
  child.stderr.on("data", (chunk: Buffer) => current?.output(chunk))
  child.stdin.on("error", () => {})

  const closed = new Promise<void>((resolve) => child.on("close", resolve))
  const exited = new Promise<void>((resolve) => child.on("exit", () => resolve()).on("error", () => resolve()))
  const drained = Effect.promise(() => {
    const patience = new Promise<void>((resolve) => setTimeout(resolve, 500).unref())
    return Promise.race([closed, patience])
  })
  const signalGroup = (signal: NodeJS.Signals) =>
    Effect.ignore(Effect.try(() => child.pid && process.kill(-child.pid, signal)))

  child.on("error", (error) => {
    alive = false
    current?.output(Buffer.from(`Could not start ${program}: ${error.message}`))
    current?.finish(127)
  })
  child.on("exit", (code) => {
    alive = false
    const running = current
    // The shell died, or the sandbox did not start. Wait briefly for the error that it printed.
    if (running) setTimeout(() => running.finish(code ?? 137), 50)
  })

  return {
    pid: child.pid ?? 0,
    isAlive: () => alive,
    ended: Effect.promise(() => exited),
    run: (command, path, output) =>
      Effect.async<number>((resume) => {
        const running = {
          output,
          finish: (exitCode: number) => {
            if (current === running) current = undefined
            resume(Effect.succeed(exitCode))
          },
        }
        current = running
        child.stdin.write(`${path.map((folder) => `${folder}:`).join("")}\0${command.replaceAll("\0", "")}\0`)
      }),
    stop: Effect.gen(function* () {
      alive = false
      yield* signalGroup("SIGTERM")
      yield* drained
      yield* signalGroup("SIGKILL")
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy()
    }),
  }
}
