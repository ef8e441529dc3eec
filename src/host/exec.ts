import { spawn } from "node:child_process"
import * as Effect from "effect/Effect"
import { Environment, type Variables } from "../domain/Environment.ts"
import { SetupError } from "../domain/errors.ts"
import { withoutProviderKeys } from "./secrets/providerKeys.ts"

export interface ExecOptions {
  readonly cwd: string
  /** Laid over the environment. `undefined` removes a variable. */
  readonly env?: Variables
  readonly input?: string | Uint8Array
  /** The program is stopped once it has printed this much. */
  readonly maxBytes?: number
}

export interface ExecResult {
  readonly exitCode: number
  readonly stdout: Buffer
  readonly stderr: string
  readonly truncated: boolean
}

/** A program could not be started at all. */
export class ProgramMissing extends SetupError {}

/** Runs one of `loop`'s own helpers, such as git, with no shell. The agent's commands go through `Shell`. */
export const exec = (program: string, args: ReadonlyArray<string>, options: ExecOptions) =>
  Effect.flatMap(Environment, (env) =>
    Effect.async<ExecResult, SetupError>((resume) => {
      // Detached, so that Ctrl-C reaches `loop` alone and it decides what may finish.
      const child = spawn(program, args, {
        cwd: options.cwd,
        env: { ...withoutProviderKeys(env), ...options.env },
        detached: true,
      })
      const stdout: Array<Buffer> = []
      let size = 0
      let stderr = ""
      const isFull = () => size > (options.maxBytes ?? Number.POSITIVE_INFINITY)
      child.stdout.on("data", (chunk: Buffer) => {
        stdout.push(chunk)
        size += chunk.length
        if (isFull()) child.kill()
      })
      child.stderr.on("data", (chunk: Buffer) => {
        stderr = (stderr + chunk).slice(-4000)
      })
      // A program may exit without reading its input; its exit code tells the story.
      child.stdin.on("error", () => {}).end(options.input)
      child.on("error", (error) =>
        resume(new ProgramMissing({ message: `Could not run ${program} (${error.message}). Is it installed?` })),
      )
      child.on("close", (code) =>
        resume(Effect.succeed({ exitCode: code ?? 1, stdout: Buffer.concat(stdout), stderr, truncated: isFull() })),
      )
      return Effect.sync(() => child.kill())
    }),
  )
