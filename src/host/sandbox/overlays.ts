import * as fs from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { randomName } from "../../domain/id.ts"
import { onDisk, removeFolder } from "../disk.ts"
import { shortHash } from "../hash.ts"
import { isInside, namesIn } from "../paths.ts"
import { isRunning, processMark } from "../processMark.ts"
import { realHomeFolder, Workspace, type WorkspaceValue } from "../Workspace.ts"
import { isIsolated } from "./gitRules.ts"
import type { Namespaces } from "./namespaces.ts"

// Tools write to their caches and to the home folder. An overlay shows them the real folder and sends their writes to
// a layer of `loop`'s, so no list of tools is needed and the real folder never changes.

/** For each real folder, where its overlay is mounted. */
export type Overlaid = ReadonlyMap<string, string>

const FAILED = "Could not set up the sandbox's view of your caches"

/**
 * How the names of idle layers start. A cache may hold build output, and what was built from a copy's files would pass
 * for up to date beside the user's older ones. So copies have their own layers, and a worktree's are never kept.
 */
const IDLE = { inPlace: "idle-own-", copy: "idle-copy-" }
const idleNameFor = (workspace: WorkspaceValue): string | undefined => {
  if (!workspace.origin) return IDLE.inPlace
  return isIsolated(workspace) ? undefined : IDLE.copy
}

export const layersFolder = (workspace: WorkspaceValue): string => join(workspace.cache, "layers")

const attempt = <A>(read: () => A): A | undefined => Either.getOrUndefined(Either.try(read))
const entriesOf = (folder: string) => attempt(() => fs.readdirSync(folder, { withFileTypes: true })) ?? []
const statOf = (path: string) => attempt(() => fs.lstatSync(path, { throwIfNoEntry: false }))

/** The folder that a path leads to, if the user may write to it. */
const writableFolder = (path: string): Array<string> =>
  attempt(() => {
    fs.accessSync(`${path}/`, fs.constants.W_OK)
    return [fs.realpathSync(path)]
  }) ?? []

/** Folders that variables such as GOCACHE and CARGO_HOME name. */
const namedFolders = (env: Variables, names = /CACHE|_HOME$|^GOPATH$|_STORE_DIR$/): Array<string> =>
  Object.entries(env).flatMap(([name, value = ""]) =>
    names.test(name) && name !== "LOOP_HOME" && isAbsolute(value) ? writableFolder(value) : [],
  )

/** Of the home folder's entries, those of tools: dot folders, Go's, and what `PATH` or a variable leads into. */
const isToolFolder = (name: string, { root, origin }: WorkspaceValue, env: Variables): boolean => {
  const path = join(realHomeFolder(env), name)
  if (name.startsWith(".") || name === "go") return true
  const used = [...(env.PATH ?? "").split(delimiter), ...namedFolders(env)]
  return !isInside(path, origin?.root ?? root) && used.some((each) => isAbsolute(each) && isInside(path, each))
}

/** The rest of the home folder's folders. They stay read-only, as a write to them must not seem to have worked. */
export const documentFolders = (workspace: WorkspaceValue, env: Variables): Array<string> =>
  entriesOf(realHomeFolder(env))
    .filter((entry) => entry.isDirectory() && !isToolFolder(entry.name, workspace, env))
    .map(({ name }) => join(realHomeFolder(env), name))
    .filter((path) => !isInside(workspace.origin?.root ?? workspace.root, path))

/** The home folder's tool folders, where they really are: a cache is often a link to another disk. */
const toolFoldersAtHome = (workspace: WorkspaceValue, env: Variables): Array<string> =>
  entriesOf(realHomeFolder(env))
    .filter((entry) => !entry.isFile() && isToolFolder(entry.name, workspace, env))
    .flatMap(({ name }) => writableFolder(join(realHomeFolder(env), name)))

/** Leaves out the system's own folders, what lies in the project, and what lies in another of them. */
const outermost = (folders: ReadonlyArray<string>, { root, origin }: WorkspaceValue): Array<string> => {
  const usable = [...new Set(folders)].filter(
    (path) => !/^\/(tmp|usr|(run|dev|proc|sys)(\/.*)?)?$/.test(path) && !isInside(origin?.root ?? root, path),
  )
  return usable.filter((path) => !usable.some((other) => other !== path && isInside(other, path)))
}

/** Removes each file of a layer whose real counterpart changed later, so that the user's version shows again. */
const dropOutdated = (layer: string, real: string): void => {
  for (const name of namesIn(layer)) {
    const [own, theirs] = [join(layer, name), join(real, name)]
    const current = statOf(theirs)
    const written = current && statOf(own)
    if (!current || !written) continue
    if (written.isDirectory() && current.isDirectory()) dropOutdated(own, theirs)
    else if (current.ctimeMs > written.ctimeMs) attempt(() => fs.rmSync(own, { recursive: true }))
  }
}

/** Takes layers that an earlier run left idle, or makes new ones. The rename lets only one process have them. */
const claimLayers = (parent: string, idle: string | undefined): string => {
  fs.mkdirSync(parent, { recursive: true, mode: 0o700 })
  const own = join(fs.realpathSync(parent), `${processMark()}-${randomName()}`)
  const take = (name: string) => Either.isRight(Either.try(() => fs.renameSync(join(parent, name), own)))
  // The latest first: a run most likely needs what the run just before it has built.
  const names = namesIn(parent).sort().reverse()
  if (!names.some((name) => idle && name.startsWith(idle) && take(name))) fs.mkdirSync(own, { mode: 0o700 })
  return own
}

/** Overlayfs (as in Docker), NFS, FUSE, 9p and eCryptfs cannot hold a layer, so there it is kept in memory. */
const unfitFileSystems = [0x794c7630, 0x6969, 0x65735546, 0x01021997, 0xf15f]

/**
 * Takes pairs of a layer and a folder, and prints each layer that it has mounted. The folder goes by descriptor, as a
 * comma in its name would end the option. Without `volatile`, unmounting would flush the whole disk.
 */
const mountScript = `options=userxattr,volatile,index=off,xino=off,lowerdir=/proc/self/fd/3,upperdir=upper,workdir=work
while [ $# -gt 0 ]; do
  ( cd "$1" || exit
    [ -d work/work ] && { umount -n -l view; rm -rf work/work; }
    mount -n -t overlay -o $options overlay view 3<"$2" && echo "$1" ) &
  shift 2
done; wait`

const removeScript = 'for layer in "$0"/*; do umount -n -l "$layer/view"; done; rm -rf -- "$@"'

/**
 * The overlays of one workspace. What commands write to them lasts as long as the scope. Only what they add to a cache
 * folder is kept for the project's next run, as that is safe to keep and slow to make again.
 */
export const openOverlays = Effect.fnUntraced(function* (namespaces: Namespaces) {
  const workspace = yield* Workspace
  const env = yield* Environment
  const home = realHomeFolder(env)
  const parent = layersFolder(workspace)
  const inside = namespaces.run
  /** How this process reaches a path as the namespaces have it. */
  const seen = (path: string) => join(`/proc/${namespaces.pid}/root`, path)

  const idle = idleNameFor(workspace)
  const isIdle = (name: string) => Object.values(IDLE).some((start) => name.startsWith(start))
  const abandoned = namesIn(parent).filter((name) => !isIdle(name) && !isRunning(name))
  for (const name of abandoned) yield* Effect.ignore(removeFolder(join(parent, name)))
  const layers = yield* onDisk(FAILED, () => claimLayers(parent, idle))
  const layerOf = (folder: string) => join(layers, shortHash(folder))
  if (unfitFileSystems.includes(fs.statfsSync(layers).type))
    yield* inside("mount", "-n", "-t", "tmpfs", "tmpfs", layers)
  const mounted = new Map<string, string>()

  const mountAll = Effect.fnUntraced(function* (folders: ReadonlyArray<string>) {
    yield* onDisk(FAILED, () => {
      for (const folder of folders) {
        for (const part of ["upper", "work", "view"])
          fs.mkdirSync(seen(join(layerOf(folder), part)), { recursive: true, mode: 0o700 })
        dropOutdated(seen(join(layerOf(folder), "upper")), folder)
      }
    })
    const { stdout } = yield* inside(
      "/bin/sh",
      "-c",
      mountScript,
      "sh",
      ...folders.flatMap((each) => [layerOf(each), each]),
    )
    for (const folder of folders) {
      if (stdout.includes(`${layerOf(folder)}\n`)) mounted.set(folder, join(layerOf(folder), "view"))
    }
  })

  /** The paths in a folder's layer that are not to be kept. A cache from which a command deleted is among them. */
  const unkept = (folder: string, view: string, caches: ReadonlyArray<string>, path = ""): Array<string> => {
    const [real, upper] = [join(folder, path), join(layerOf(folder), "upper", path)]
    // A link is never followed: a command may have planted it.
    if (!statOf(seen(upper))?.isDirectory()) return [upper]
    const leadsToCache = caches.some((cache) => isInside(real, cache))
    if (!leadsToCache && !caches.some((cache) => isInside(cache, real))) return [upper]
    const written = leadsToCache ? namesIn(seen(upper)) : []
    const shown = new Set([...namesIn(seen(join(view, path))), ...written])
    if (path && !namesIn(real).every((name) => shown.has(name))) return [upper]
    return written.flatMap((name) => unkept(folder, view, caches, join(path, name)))
  }

  const release = Effect.gen(function* () {
    const cacheAtHome = join(home, ".cache")
    const caches = [cacheAtHome, ...writableFolder(cacheAtHome), ...namedFolders(env, /CACHE/)]
    const used = new Set([...mounted.keys()].map(layerOf))
    const waste = [
      ...[...mounted].flatMap(([folder, view]) => [join(layerOf(folder), "work"), ...unkept(folder, view, caches)]),
      ...namesIn(layers)
        .map((name) => join(layers, name))
        .filter((layer) => !used.has(layer)),
    ]
    const { exitCode } = yield* inside("/bin/sh", "-c", removeScript, layers, ...waste)
    if (exitCode !== 0 || !idle) return yield* removeFolder(layers)
    yield* onDisk(FAILED, () => fs.renameSync(layers, join(parent, `${idle}${Date.now()}-${randomName()}`)))
  })
  yield* Effect.addFinalizer(() => Effect.ignore(release))

  const told = new Set<string>()
  return {
    mounted: mounted as Overlaid,
    /** Mounts them anew, which shows what the user has changed meanwhile. No shell may be running. */
    mount: Effect.gen(function* () {
      const { origin } = workspace
      const borrowed = origin?.dependencies.map((path) => join(origin.root, path)).filter(fs.existsSync) ?? []
      const tools = [...toolFoldersAtHome(workspace, env), ...namedFolders(env)]
      const first = outermost([...writableFolder(home), ...tools], workspace)
      mounted.clear()
      yield* mountAll([...first, ...borrowed])
      // The kernel refuses a folder that has a mount below it, as a container's home often has.
      if (first.includes(home) && !mounted.has(home))
        yield* mountAll(outermost(tools, workspace).filter((folder) => !first.includes(folder)))
    }),
    /** Names in the home folder that commands have newly written, and that are no tool's folder. */
    strayWrites: (): Array<string> => {
      const strays = entriesOf(seen(join(layerOf(home), "upper")))
        .filter((entry) => !told.has(entry.name) && !(entry.isDirectory() && isToolFolder(entry.name, workspace, env)))
        .map(({ name }) => name)
      for (const name of strays) told.add(name)
      return strays
    },
  }
})
