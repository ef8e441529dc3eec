import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs"
import { hostname } from "node:os"
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { Environment, type Variables } from "../../../domain/Environment.ts"
import type { SetupError } from "../../../domain/errors.ts"
import { Settings } from "../../../domain/Settings.ts"
import { onDisk } from "../../disk.ts"
import { Scratch } from "../../Scratch.ts"
import type { Namespaces } from "../namespaces.ts"
import type { Policy, Rule } from "../Rule.ts"
import { makePermits, type NetworkAccess, type Traffic } from "./permits.ts"
import { portsInUse } from "./ports.ts"

const FAILED = "Could not set up the sandbox's network"

/**
 * The files by which programs look up names. With no name server, a look-up fails at once and for good, so that no
 * tool tries again for minutes. With one, it waits as long as it can, as the user is being asked.
 */
const resolverFiles = (hasServer: boolean): Record<string, (real: string) => string> => ({
  "/etc/resolv.conf": () =>
    `nameserver 127.0.0.1\noptions ${hasServer ? "timeout:30 attempts:5" : "timeout:1 attempts:1"}\n`,
  "/etc/nsswitch.conf": (real) => `${real.replace(/^hosts:.*/m, "")}\nhosts: files${hasServer ? " dns" : ""}\n`,
  // Other addresses cannot be reached, so their names are left to the name server.
  "/etc/hosts": (real) =>
    [...(real.match(/^\s*(127\.|::1\s).*/gm) ?? []), `127.0.0.1 localhost ${hostname()}\n`].join("\n"),
})

const isProxyVariable = (name: string) => /^(npm_config_)?((https?|all)_)?proxy$/i.test(name)

/** The network of one workspace's sandboxed commands: its own loopback, and the hosts and ports that they may reach. */
export const makeNetwork = Effect.fnUntraced(function* (linux: Effect.Effect<Namespaces, SetupError>) {
  const env = yield* Environment
  const scratch = yield* Scratch
  const scope = yield* Effect.scope
  const permits = makePermits((yield* Settings).sandbox, env)
  const isMac = process.platform === "darwin"
  const granted = new Set<number>()
  const openPorts = () => [...permits.ports(), ...granted]
  const once = <A>(start: Effect.Effect<A, SetupError, Scope.Scope>) =>
    Effect.map(
      Effect.cached(Scope.extend(Effect.provideService(start, Environment, env), scope)),
      Effect.uninterruptible,
    )

  /** Written in place, so that a running shell sees the change. */
  const writeResolverFiles = (hasServer: boolean) =>
    onDisk(FAILED, () =>
      Object.entries(resolverFiles(hasServer))
        .filter(([path]) => existsSync(path))
        .map(([path, textFrom]): Rule => {
          const from = join(scratch.folder("network"), basename(path))
          writeFileSync(from, textFrom(readFileSync(path, "utf8")), { mode: 0o644 })
          return { access: "read", path: realpathSync(path), from }
        }),
    )
  const resolverRules = yield* once(writeResolverFiles(false))

  let hasGateway = false
  const gateway = yield* once(
    Effect.gen(function* () {
      const { openGateway } = yield* Effect.promise(() => import("./gateway.ts"))
      const opened = yield* openGateway(yield* linux, permits)
      yield* Effect.zipRight(resolverRules, writeResolverFiles(true))
      hasGateway = true
      return opened
    }),
  )
  const proxy = yield* once(
    Effect.flatMap(
      Effect.promise(() => import("./httpProxy.ts")),
      ({ openHttpProxy }) => openHttpProxy(permits),
    ),
  )
  // Taken before any command has run, so that the servers of commands are not among them.
  const usersPorts = yield* once(portsInUse)

  const open = Effect.fnUntraced(function* (mayAsk: boolean) {
    if (isMac || (!mayAsk && permits.hosts().length + openPorts().length === 0)) return
    yield* Effect.forEach(openPorts(), (yield* gateway).openPort, { concurrency: "unbounded" })
  })

  return {
    /** Opens what is allowed already, for a job. */
    ready: open(false),

    /** What a new shell needs: for its policy, and its variables. `loop` itself goes through the user's proxy. */
    forShell: Effect.gen(function* () {
      const unset: Variables = Object.fromEntries(
        Object.keys(env)
          .filter(isProxyVariable)
          .map((name) => [name, undefined]),
      )
      if (!isMac) return { rules: yield* resolverRules, closedPorts: [] as Policy["closedPorts"], variables: unset }
      const closedPorts = (yield* usersPorts).filter((port) => !openPorts().includes(port))
      const address = `http://127.0.0.1:${yield* proxy}`
      const set = { http_proxy: address, https_proxy: address, no_proxy: "localhost,127.0.0.1,::1" }
      const bothCases = Object.entries(set).flatMap(([name, value]) => [
        [name, value],
        [name.toUpperCase(), value],
      ])
      return { rules: [], closedPorts, variables: { ...unset, ...Object.fromEntries(bothCases) } as Variables }
    }),

    /** Opens the gateway for a command that runs while the scope lasts, unless nothing is allowed and nobody can be asked. */
    during: Effect.fnUntraced(function* (access: NetworkAccess | undefined, traffic: Traffic, isTest: boolean) {
      yield* permits.during(access, traffic, isTest)
      yield* open(access?.ask !== undefined)
    }),

    /** Whether `loop` is the name server, and so knows of each refused host. */
    seesLookUps: () => hasGateway,

    /** Of these ports, those that the user's machine listens on and commands cannot reach. */
    closedAmong: (ports: ReadonlyArray<number>) =>
      Effect.map(ports.length > 0 ? portsInUse : Effect.succeed<ReadonlyArray<number>>([]), (used) =>
        ports.filter((port) => used.includes(port) && !openPorts().includes(port)),
      ),
    /** Opens a port from the next command on, and on macOS from the next shell on. */
    grant: (port: number) => granted.add(port),
    /** Connects to a server inside the sandbox. */
    connect: (host: string, port: number) => Effect.flatMap(gateway, ({ connect }) => connect(host, port)),
  }
})

export type Network = Effect.Effect.Success<ReturnType<typeof makeNetwork>>
