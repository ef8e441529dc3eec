import { existsSync, readFileSync } from "node:fs"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { exec } from "../exec.ts"
import { bubblewrapArguments } from "./bubblewrap.ts"
import { openNamespaces } from "./namespaces.ts"
import type { Policy } from "./Rule.ts"
import { seatbeltArguments } from "./seatbelt.ts"
import { whyNoSandbox } from "./whyNone.ts"

/** With `container`, there is no sandbox of `loop`'s, and the user has declared the container to be the boundary. */
export type SandboxState =
  | { readonly on: true; readonly name: "bwrap" | "sandbox-exec" | "container" }
  | { readonly on: false; readonly why: string }

const trial: Policy = { rules: [], links: [], network: "own", closedPorts: [], cwd: "/", temp: "/tmp" }
const name = process.platform === "darwin" ? "sandbox-exec" : "bwrap"

/** Being installed is not enough: containers and AppArmor often forbid the namespaces. */
const probe = Effect.gen(function* () {
  const [program = name, ...args] =
    name === "bwrap"
      ? [...(yield* openNamespaces({ ownNetwork: true })).enter, name, ...bubblewrapArguments(trial)]
      : [name, ...seatbeltArguments(trial)]
  const { exitCode, stderr } = yield* exec(program, [...args, "/bin/sh", "-c", ":"], { cwd: "/" })
  if (exitCode !== 0) return yield* new SetupError({ message: stderr.trim() })
}).pipe(Effect.scoped)

const readSystemFile = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : undefined)

/** The operating system's sandbox. Whether it works is found out once, when first asked. */
export class Sandbox extends Context.Tag("loop/Sandbox")<Sandbox, { readonly state: Effect.Effect<SandboxState> }>() {
  static readonly layer = Layer.effect(
    Sandbox,
    Effect.gen(function* () {
      const { enabled, container } = (yield* Settings).sandbox
      if (!enabled) return { state: Effect.succeed({ on: false, why: "The sandbox is off." }) }
      const env = yield* Environment
      const checked = Effect.match(Effect.provideService(probe, Environment, env), {
        onSuccess: (): SandboxState => ({ on: true, name }),
        onFailure: (error): SandboxState =>
          container
            ? { on: true, name: "container" }
            : { on: false, why: whyNoSandbox(error, { platform: process.platform, env, read: readSystemFile }) },
      })
      return { state: Effect.uninterruptible(yield* Effect.cached(checked)) }
    }),
  )
}

const warned = new WeakSet<SandboxState>()

/** Says once why a sandbox that is wanted could not start, with the commands that fix it. */
export const warnOfNoSandbox = Effect.gen(function* () {
  const state = yield* (yield* Sandbox).state
  if (state.on || !(yield* Settings).sandbox.enabled || warned.has(state)) return
  warned.add(state)
  yield* notice(state.why)
})
