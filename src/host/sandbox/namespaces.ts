import { spawn } from "node:child_process"
import type { Socket } from "node:net"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { type ExecResult, exec, ProgramMissing } from "../exec.ts"

/** What all the sandboxed shells of one workspace share on Linux: their overlays and their network. */
export interface Namespaces {
  /** The process that keeps them open. */
  readonly pid: number
  /** The start of a command line that runs the rest in them, with the right to mount. Only `loop` uses it bare. */
  readonly enter: ReadonlyArray<string>
  /** Runs one of the system's programs in them. */
  readonly run: (...command: Array<string>) => Effect.Effect<ExecResult, SetupError>
}

/**
 * Bubblewrap makes them, and not `unshare`, as it is the one program that the user has allowed to. Any version will
 * do: overlays are mounted from inside. They end with the scope, or with this process.
 */
export const openNamespaces = Effect.fnUntraced(function* (options: { readonly ownNetwork: boolean }) {
  const { PATH } = yield* Environment
  const args = [
    ["--unshare-user", "--uid", "0", "--gid", "0", "--dev-bind", "/", "/"],
    options.ownNetwork ? ["--unshare-net"] : [],
    ["/bin/sh", "-c", "echo $$; read until_closed"],
  ].flat()
  const holder = yield* Effect.acquireRelease(
    Effect.sync(() => spawn("bwrap", args, { cwd: "/", env: { PATH }, detached: true })),
    (child) => Effect.sync(() => child.stdin.destroy()),
  )
  const pid = yield* Effect.async<number, SetupError>((resume) => {
    let said = ""
    holder.stderr.on("data", (chunk: Buffer) => {
      said += chunk
    })
    holder.stdout.once("data", (line: Buffer) => resume(Effect.succeed(Number(line))))
    holder.on("error", () => resume(new ProgramMissing({ message: "bwrap was not found." })))
    holder.on("close", () => resume(new SetupError({ message: said.trim() })))
  })
  // An embedder may never close the scope, and its process must still end.
  for (const handle of [holder, holder.stdin, holder.stdout, holder.stderr]) (handle as Socket).unref()
  const kinds = ["-U", "-m", ...(options.ownNetwork ? ["-n"] : [])]
  const entry = ["-t", String(pid), ...kinds, "--preserve-credentials", "--"]
  const namespaces: Namespaces = {
    pid,
    enter: ["nsenter", ...entry],
    run: (...command) => exec("nsenter", [...entry, ...command], { cwd: "/" }),
  }
  return namespaces
})
