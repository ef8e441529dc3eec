import * as Effect from "effect/Effect"
import { SetupError } from "../domain/errors.ts"
import { type ExecOptions, exec } from "./exec.ts"
import { fromBytes, toBytes } from "./fileNames.ts"

export interface GitOptions extends ExecOptions {
  /** Exit codes that are answers rather than failures. */
  readonly accept?: ReadonlyArray<number>
}

/** `loop` may be started from a git hook, whose variables point at the user's repository and index. */
const neutral = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  LC_ALL: "C",
}

/** A repository's own config must not get to run a program just because `loop` looked at it. */
const inert = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]

const forGit = ({ env, input, ...rest }: GitOptions): ExecOptions => ({
  ...rest,
  env: { ...neutral, ...env },
  input: typeof input === "string" ? toBytes(input) : input,
})

/** Git ran, and gave an exit code that the caller does not accept. */
export class GitFailed extends SetupError {}

export const git = (args: ReadonlyArray<string>, options: GitOptions): Effect.Effect<string, SetupError> =>
  Effect.flatMap(exec("git", [...inert, ...args], forGit(options)), (result) =>
    result.truncated || (options.accept ?? [0]).includes(result.exitCode)
      ? Effect.succeed(args.includes("-z") || args.includes("--batch") ? fromBytes(result.stdout) : `${result.stdout}`)
      : new GitFailed({
          message: `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith("-"))} failed in ${options.cwd}: ${result.stderr.trim()}`,
        }),
  )

export const splitNul = (output: string): Array<string> => output.split("\0").filter(Boolean)

export const joinNul = (items: ReadonlyArray<string>): string => items.map((item) => `${item}\0`).join("")
