import { existsSync, realpathSync, statSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { Settings, type SettingsValue } from "../../domain/Settings.ts"
import { expandHome, isInside } from "../paths.ts"
import type { SecretsService } from "../Secrets.ts"
import { holdsSecrets, isEnvFile, isEnvSample, isRegistryConfig, keyStores, smallText } from "../sensitive.ts"
import { realHomeFolder, Workspace, type WorkspaceValue } from "../Workspace.ts"
import { findDenied, makeDenied } from "./denied.ts"
import { neighbouringSecretFiles, trackedAmong } from "./find.ts"
import { privateDotfiles, toolConfigs } from "./home.ts"
import { configStandIn, envStandIn } from "./standInText.ts"

// What is kept from the agent. The file tools ask about single paths, and the sandbox for a list of them all.

/** Each is a mount in the sandbox. Past this, the deepest files have only their values masked. */
const MAX_FILES = 300

/** The paths of `files.allow_read` and `sandbox.writable`, which the user has opened to the agent. */
const openedPaths = ({ files, sandbox }: SettingsValue, { root }: WorkspaceValue, env: Variables) => {
  const resolveAll = (paths: ReadonlyArray<string>) =>
    paths
      .map((path) => resolve(root, expandHome(path, env)))
      .flatMap((path) => (existsSync(path) ? [path, realpathSync(path)] : path))
  const [readable, writable] = [resolveAll(files.allow_read), resolveAll(sandbox.writable)]
  const isOpened = (path: string) =>
    readable.some((each) => isInside(each, path)) ||
    // Making a folder writable opens a private folder, but not the secret files in an ordinary one.
    writable.some((each) => isInside(each, path) && holdsSecrets(each, root, env))
  return { readable, isOpened }
}

/** Those of the absolute paths that the agent may not read unasked: secrets that git does not track, and denied paths. */
export const hiddenAmong = Effect.fnUntraced(function* (paths: ReadonlyArray<string>) {
  const [workspace, settings, env] = [yield* Workspace, yield* Settings, yield* Environment]
  const { root, origin } = workspace
  const { isOpened } = openedPaths(settings, workspace, env)
  const rootOf = (path: string) => (origin && isInside(origin.root, path) ? origin.root : root)
  const secret = [...new Set(paths)].filter((path) => holdsSecrets(path, rootOf(path), env) && !isOpened(path))
  const tracked = yield* trackedAmong(secret, root)
  const denied = paths.filter(makeDenied(settings.files.deny_read, workspace, env))
  const withheld = paths.filter((path) => origin?.withheld?.some((each) => isInside(each, path)))
  return new Set([...denied, ...withheld, ...secret.filter((path) => !tracked.has(path))])
})

export interface HiddenFile {
  readonly path: string
  /** What a command reads in its place. With none, it cannot be read. */
  readonly text: string | undefined
}

/** All that a sandbox keeps from its commands, by real path. */
export interface Hidden {
  readonly root: string
  /** Files of variables, keys and logins. */
  readonly files: ReadonlyArray<HiddenFile>
  /** The home folder's private dotfiles and folders. */
  readonly dotfiles: ReadonlyArray<string>
  /** What deny rules name. */
  readonly unreadable: ReadonlyArray<string>
  readonly readOnly: ReadonlyArray<string>
  /** The secret and denied files that git tracks. */
  readonly tracked: ReadonlySet<string>
  /** What the user has opened, outside the workspace. */
  readonly opened: ReadonlyArray<string>
}

const realPaths = (paths: ReadonlyArray<string>) => [
  ...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path))),
]

/** A dotfile may be a link into the system or into the project, and those must stay in view. */
const hiddenDotfiles = ({ root, origin }: WorkspaceValue, env: Variables, isOpened: (path: string) => boolean) => {
  const home = realHomeFolder(env)
  const isSystem = (path: string) =>
    !isInside(home, path) && /^\/(dev|proc|sys|usr|etc|opt|nix|run|tmp|var)(\/|$)/.test(path)
  const isProject = (path: string) =>
    [root, origin?.root ?? root].some((project) => isInside(project, path) && !isInside(project, home))
  const stores = keyStores(env)
  return realPaths(privateDotfiles(home, env).filter((path) => !isOpened(path) && !stores.includes(path))).filter(
    (path) => !isSystem(path) && !isProject(path) && !isInside(path, home),
  )
}

/** The user's tests get the project's own files as they are. The home folder is hidden from them too. */
export const findHidden = Effect.fnUntraced(function* (options: {
  readonly workspace: WorkspaceValue
  readonly settings: SettingsValue
  readonly secrets: SecretsService
  readonly forTests: boolean
}) {
  const { workspace, settings, secrets, forTests } = options
  const env = yield* Environment
  const { root, origin } = workspace
  const { deny_read, deny_write } = forTests ? { deny_read: [], deny_write: [] } : settings.files
  const [found, denied, readOnly] = yield* Effect.all(
    [secrets.scan(workspace), findDenied(deny_read, workspace), findDenied(deny_write, workspace)],
    { concurrency: "unbounded" },
  )
  const { readable, isOpened } = openedPaths(settings, workspace, env)
  const configs = toolConfigs.map((name) => join(realHomeFolder(env), name))
  // The sandbox has a /tmp of its own.
  const neighbours = neighbouringSecretFiles(workspace, env).filter(
    (path) => !isInside("/tmp", path) || isInside(realHomeFolder(env), path),
  )
  const nearby = forTests ? [] : [...found.toSorted((a, b) => a.length - b.length), ...neighbours]
  const secret = [...new Set([...configs, ...nearby])]
    .filter((path) => existsSync(path) && statSync(path).isFile() && holdsSecrets(path, root, env) && !isOpened(path))
    .slice(0, MAX_FILES)
  // A tracked link may lead to an untracked file. It is the file that counts.
  const tracked = yield* trackedAmong(realPaths([...secret, ...denied]), root)
  const deniedReal = realPaths(denied)
  const dotfiles = hiddenDotfiles(workspace, env, isOpened)

  const sampleLines = new Set(
    found.filter(isEnvSample).flatMap((path) =>
      smallText(path)
        .trim()
        .split(/\s*\n\s*/),
    ),
  )
  const textOf = (path: string) => {
    // Many tools stop at a `.env` file that they cannot read, so a denied one is empty.
    if (isEnvFile(path)) return deniedReal.includes(realpathSync(path)) ? "" : envStandIn(smallText(path), sampleLines)
    return configs.includes(path) || isRegistryConfig(path) ? configStandIn(path) : undefined
  }
  const isCovered = (path: string) => [...deniedReal, ...dotfiles].some((each) => path.startsWith(`${each}/`))
  const files = Array.dedupeWith(
    secret.map((path): HiddenFile => ({ path: realpathSync(path), text: textOf(path) })),
    (a, b) => a.path === b.path,
  ).filter(({ path }) => !tracked.has(path) && !isEnvSample(path) && !isCovered(path))

  const hidden: Hidden = {
    root,
    files,
    dotfiles: dotfiles.filter((path) => !isCovered(path)),
    unreadable: deniedReal.filter(
      (path) =>
        !isCovered(path) &&
        !files.some((file) => file.path === path) &&
        !keyStores(env).some((store) => isInside(store, path) && !isInside(root, path)),
    ),
    readOnly: realPaths(readOnly).filter((path) => isInside(root, path) && !isCovered(path)),
    tracked,
    opened: realPaths(readable).filter((path) => ![root, origin?.root ?? root].some((each) => isInside(each, path))),
  }
  return hidden
})
