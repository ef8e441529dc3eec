import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Environment, type Variables } from "../domain/Environment.ts"
import { SetupError } from "../domain/errors.ts"
import { loopFolders } from "./folders.ts"
import { shortHash } from "./hash.ts"
import { homeFolder } from "./paths.ts"

export interface WorkspaceValue {
  /** The repository's root, or the working folder where there is none. The agent may write anywhere below it. */
  readonly root: string
  /** The working folder: `root` or a folder inside it. */
  readonly directory: string
  /** The project's folder of episodes, lessons and snapshots. */
  readonly state: string
  /** The project's folder for what can be made again, such as build caches. */
  readonly cache: string
  /** Set where this workspace is a copy that stands in for the user's folder. */
  readonly origin?: {
    readonly root: string
    /** Ignored folders, relative to the root, that the copy borrows read-only. */
    readonly dependencies: ReadonlyArray<string>
    /** Real paths that the copy must not see, as they hold a task's solution. */
    readonly withheld?: ReadonlyArray<string>
  }
}

export class Workspace extends Context.Tag("loop/Workspace")<Workspace, WorkspaceValue>() {}

/** The folders from `path` up to the top of the file system. */
export const ancestors = (path: string): Array<string> =>
  dirname(path) === path ? [path] : [path, ...ancestors(dirname(path))]

/** As a working folder would name it: on some systems `/home` is a link. */
export const realHomeFolder = (env: Variables): string => {
  const home = homeFolder(env)
  return existsSync(home) ? realpathSync.native(home) : home
}

export const findWorkspace = Effect.fn("findWorkspace")(function* (folder: string) {
  const env = yield* Environment
  const directory = yield* Effect.try(() => realpathSync(folder)).pipe(
    Effect.filterOrFail((path) => statSync(path).isDirectory()),
    Effect.mapError(() => new SetupError({ message: `${folder} is not a folder. Check --directory.` })),
  )
  // A repository of dotfiles in the home folder must not make every folder below it one project.
  const home = realHomeFolder(env)
  const repository = ancestors(directory).find((path) => path !== home && existsSync(join(path, ".git")))
  const root = repository ?? directory
  const name = `${basename(root)
    .replace(/[^\w.-]/g, "_")
    .slice(0, 40)}-${shortHash(root)}`
  const { state, cache } = loopFolders(env)
  return Workspace.of({ root, directory, state: join(state, "projects", name), cache: join(cache, "projects", name) })
})

/** The git folder that holds a checkout's HEAD and index. In a linked worktree, `.git` is a file that names it. */
export const ownGitFolder = (root: string): string | undefined => {
  const dotGit = join(root, ".git")
  const kind = statSync(dotGit, { throwIfNoEntry: false })
  return kind?.isFile() ? resolve(root, readFileSync(dotGit, "utf8").replace("gitdir:", "").trim()) : kind && dotGit
}

/** The git folder that holds a checkout's objects, config and hooks. A linked worktree shares its parent's. */
export const commonGitFolder = (root: string): string | undefined => {
  const own = ownGitFolder(root)
  if (!own || own === join(root, ".git")) return own
  const pointer = join(own, "commondir")
  const common = existsSync(pointer) ? resolve(own, readFileSync(pointer, "utf8").trim()) : own
  return existsSync(join(common, "HEAD")) && existsSync(join(common, "objects")) ? common : undefined
}
