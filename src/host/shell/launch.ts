import { mkdirSync, realpathSync, rmSync } from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { makeBuildCheck, overlaidBuildFolders } from "../buildOutput.ts"
import { lendDependencies } from "../dependencies.ts"
import { onDisk } from "../disk.ts"
import { Scratch } from "../Scratch.ts"
import { Secrets, withoutProviderKeys } from "../Secrets.ts"
import { bubblewrapArguments } from "../sandbox/bubblewrap.ts"
import { isIsolated } from "../sandbox/gitRules.ts"
import { openNamespaces } from "../sandbox/namespaces.ts"
import { makeNetwork } from "../sandbox/network/network.ts"
import { openOverlays } from "../sandbox/overlays.ts"
import { makePolicy } from "../sandbox/policy.ts"
import { absentPointers, findNested } from "../sandbox/protected.ts"
import { Sandbox } from "../sandbox/Sandbox.ts"
import { seatbeltArguments } from "../sandbox/seatbelt.ts"
import { TEMP } from "../sandbox/temp.ts"
import { findHidden, type Hidden } from "../secrets/hidden.ts"
import { variablesForTests } from "../secrets/providerKeys.ts"
import { projectPath } from "../tests/detect.ts"
import { realHomeFolder, Workspace } from "../Workspace.ts"
import { type ShellProcess, startShellProcess } from "./ShellProcess.ts"

/**
 * - `agent`: in the sandbox, with secrets hidden.
 * - `readonly`: the same, but it can change nothing that lasts and has no network.
 * - `tests`: the user's own command, in the sandbox. It may read `.env` files, as test suites do.
 * - `approved`: outside the sandbox.
 *
 * Where there is no sandbox `readonly` fails and the others run bare, so the caller must have the user's consent.
 */
export type ShellMode = "agent" | "readonly" | "tests" | "approved"

export interface LaunchedShell extends Omit<ShellProcess, "run"> {
  readonly run: (command: string, onOutput: (chunk: Buffer) => void) => Effect.Effect<number>
  readonly hidden?: Hidden
  readonly isSandboxed: boolean
  /** Whether its servers are out of the reach of the user's own programs. */
  readonly hasOwnNetwork: boolean
  /** Removes protected files that a command has created. A path that does not exist cannot be mounted read-only. */
  readonly guard: Effect.Effect<void>
  /** Runs `guard` after a command, and gives notes to add to its output. */
  readonly afterCommand: Effect.Effect<ReadonlyArray<string>>
}

/** Git and apt must not wait for a user. Colours and pagers are off already, as the output is a pipe. */
const unattended = {
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GIT_OPTIONAL_LOCKS: "0",
  DEBIAN_FRONTEND: "noninteractive",
}

/** Installers take a refused host for a passing fault, and npm would try again for over a minute. */
const noRetries = {
  npm_config_fetch_retries: "0",
  pnpm_config_fetch_retries: "0",
  PIP_RETRIES: "0",
  UV_HTTP_RETRIES: "0",
  CARGO_NET_RETRY: "0",
}

/** Otherwise every `npm test` would ask the user for npm's registry. */
const noUpdateCheck = { npm_config_update_notifier: "false" }

/** Where no overlay can be had, as on macOS, the common tools are sent to caches of `loop`'s own. */
const redirectedCaches = (folder: string): Variables => ({
  GOCACHE: join(folder, "go"),
  npm_config_cache: join(folder, "npm"),
  YARN_CACHE_FOLDER: join(folder, "yarn"),
  UV_CACHE_DIR: join(folder, "uv"),
  PIP_CACHE_DIR: join(folder, "pip"),
})

const FAILED = "Could not set up the sandbox"

/** Starts the shells of one workspace, each in the sandbox that its mode calls for. */
export const makeLauncher = Effect.gen(function* () {
  const workspace = yield* Workspace
  const sandbox = yield* Sandbox
  const scratch = yield* Scratch
  const secrets = yield* Secrets
  const allSettings = yield* Settings
  const settings = allSettings.sandbox
  const env = yield* Environment
  const { root, directory, origin } = workspace
  // A replay gets no build output, which could give the solution away.
  const builds = process.platform === "linux" && isIsolated(workspace) ? overlaidBuildFolders(workspace) : []
  const mounted = { ...workspace, origin: origin && { ...origin, dependencies: [...origin.dependencies, ...builds] } }
  /** Bubblewrap shows a copy at the original's path too, which is the one that environments and caches know. */
  const original = origin?.root ?? root
  const originalDirectory = join(original, relative(root, directory))
  // Forked now, so that it closes after the shells that run in it.
  const scope = yield* Effect.scopeWith((outer) => Scope.fork(outer, outer.strategy))
  const sandboxed = new Set<ShellProcess>()

  const linux = yield* Effect.gen(function* () {
    const namespaces = yield* openNamespaces({ ownNetwork: !settings.network })
    return { namespaces, overlays: yield* openOverlays(namespaces) }
  }).pipe(
    Effect.provideService(Workspace, mounted),
    Effect.provideService(Environment, env),
    Scope.extend(scope),
    Effect.cached,
  )

  const network = yield* Scope.extend(makeNetwork(Effect.map(linux, ({ namespaces }) => namespaces)), scope)
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const sharedNamespaces = Effect.tap(linux, ({ overlays }) => {
    for (const shell of sandboxed) if (!shell.isAlive()) sandboxed.delete(shell)
    return sandboxed.size === 0 ? overlays.mount : Effect.void
  })

  const ownPrograms = () => projectPath(root, directory)
  /** What a copy borrows is only there in the sandbox, so it is looked for in the original. */
  const mirroredPrograms = () => [
    ...projectPath(original, originalDirectory),
    ...(original === root ? [] : ownPrograms()),
  ]

  /** The folders are looked up for each command, as the last one may have made a virtual environment. */
  const withPath = (shell: ShellProcess, folders: () => ReadonlyArray<string>) => ({
    ...shell,
    run: (command: string, onOutput: (chunk: Buffer) => void) => shell.run(command, folders(), onOutput),
  })

  const launch = Effect.fnUntraced(
    function* (mode: ShellMode) {
      const state = yield* sandbox.state
      const backend = state.on && state.name !== "container" ? state.name : undefined
      if (!backend && mode === "readonly")
        return yield* new SetupError({ message: "Read-only commands need a sandbox, and there is none." })
      const [shared, hidden, nested] = yield* Effect.all(
        [
          backend === "bwrap" && mode !== "approved" ? sharedNamespaces : Effect.succeed(undefined),
          findHidden({ workspace, settings: allSettings, secrets, forTests: mode === "tests" }),
          findNested(root),
        ],
        { concurrency: "unbounded" },
      )
      if (backend !== "bwrap") yield* onDisk(FAILED, () => lendDependencies(workspace))
      // The user's tests get the user's variables and no others.
      const variables = {
        ...(mode === "tests" ? variablesForTests(env) : { ...withoutProviderKeys(env), ...unattended }),
        BASH_ENV: undefined,
      }

      if (!backend || mode === "approved") {
        // A sandboxed command could plant a `git` in the project for an approved one to run.
        const shell = withPath(startShellProcess([], directory, variables), backend ? () => [] : ownPrograms)
        const bare: LaunchedShell = {
          ...shell,
          isSandboxed: false,
          hasOwnNetwork: false,
          guard: Effect.void,
          afterCommand: Effect.succeed([]),
        }
        return bare
      }

      const net = settings.network ? { rules: [], closedPorts: [], variables: {} } : yield* network.forShell
      const overlays = shared?.overlays.mounted ?? new Map<string, string>()
      const home = realHomeFolder(env)
      const { policy, caches } = yield* onDisk(FAILED, () => {
        const tools = join(workspace.cache, "tools")
        const needsCaches = !overlays.has(home) && !overlays.has(join(home, ".cache"))
        if (needsCaches) mkdirSync(tools, { recursive: true, mode: 0o700 })
        const policy = makePolicy({
          workspace: mounted,
          cwd: shared && mode === "tests" ? originalDirectory : directory,
          settings,
          env,
          canMount: shared !== undefined,
          overlays,
          network: net,
          temp: scratch.folder(TEMP),
          readable: [scratch.folder("output")],
          writable: needsCaches ? [tools] : [],
          readOnly: mode === "readonly",
          hidden,
          nested,
        })
        // The sandbox mounts the real folder, and may hide a link that leads to it.
        return { policy, caches: needsCaches ? redirectedCaches(realpathSync(tools)) : {} }
      })
      const wrapper = shared
        ? [...shared.namespaces.enter, "bwrap", ...bubblewrapArguments(policy)]
        : ["sandbox-exec", ...seatbeltArguments(policy)]
      // uv would take a copy's new files for a change, and build the project again, for which it needs the network.
      const borrowed = workspace.origin?.dependencies.some((path) => path.endsWith(".venv")) ? { UV_NO_SYNC: "1" } : {}
      const temp = shared && env.TMPDIR ? { TMPDIR: "/tmp" } : {}
      const shell = startShellProcess(wrapper, directory, {
        ...(mode === "tests" || settings.network ? {} : noRetries),
        ...variables,
        ...net.variables,
        ...noUpdateCheck,
        ...borrowed,
        ...caches,
        ...temp,
      })
      sandboxed.add(shell)

      /** Protected paths that do not exist, and so cannot be mounted read-only. */
      const unguarded = absentPointers(root, nested)
      const guard = Effect.sync(() => {
        for (const path of unguarded) rmSync(path, { force: true, recursive: true })
      })
      const afterCommand = Effect.map(guard, () => {
        const strays = shared?.overlays.strayWrites().map((name) => `~/${name}`) ?? []
        if (strays.length === 0 || mode === "tests") return []
        return [`${strays.join(", ")} changed only inside the sandbox; the user's home folder is as it was`]
      })
      const hasOwnNetwork = shared !== undefined && !settings.network
      const launched: LaunchedShell = {
        ...withPath(shell, shared ? mirroredPrograms : ownPrograms),
        isSandboxed: true,
        hasOwnNetwork,
        hidden,
        guard,
        afterCommand,
      }
      return launched
    },
    Effect.provideService(Environment, env),
    Effect.uninterruptible,
    oneAtATime,
  )
  const outdateBuildIfChanged = Effect.provideService(makeBuildCheck(workspace, builds), Environment, env)
  return { launch, network, outdateBuildIfChanged }
})

export type Launcher = Effect.Effect.Success<typeof makeLauncher>
