import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Environment } from "../../../domain/Environment.ts"
import { basename, dirname, join, relative, resolve } from "../../../domain/path.ts"
import { Settings } from "../../../domain/Settings.ts"
import { expandHome, isInside } from "../../../host/paths.ts"
import { protectedPaths } from "../../../host/sandbox/protected.ts"
import { inSharedTemp } from "../../../host/sandbox/temp.ts"
import { makeDenied } from "../../../host/secrets/denied.ts"
import { hiddenAmong } from "../../../host/secrets/hidden.ts"
import { unkeptPaths } from "../../../host/snapshots/unkept.ts"
import { Workspace, type WorkspaceValue } from "../../../host/Workspace.ts"
import { requireApproval } from "../permission.ts"
import { ToolError } from "../Tool.ts"

const MAX_LINKS = 40

export const explainFileErrors = <A, E, R>(effect: Effect.Effect<A, E | PlatformError, R>) =>
  Effect.mapError(effect, (error) => {
    const { _tag, description, message } = error as PlatformError
    return _tag === "SystemError" || _tag === "BadArgument"
      ? new ToolError({ message: description ?? message })
      : (error as Exclude<E, PlatformError>)
  })

/** Follows every link, also to a file that does not exist yet: that is where a write would land. */
const realPath = (path: string, links = 0): Effect.Effect<string, ToolError, FileSystem> =>
  Effect.flatMap(FileSystem, (fs) =>
    Effect.catchAll(fs.realPath(path), () =>
      Effect.gen(function* () {
        if (links > MAX_LINKS) return yield* new ToolError({ message: `${path} is a loop of links.` })
        const parent = yield* realPath(dirname(path), links)
        const own = join(parent, basename(path))
        const target = yield* Effect.orElseSucceed(fs.readLink(own), () => undefined)
        return target === undefined ? own : yield* realPath(resolve(parent, target), links + 1)
      }),
    ),
  )

/** In a copy, paths mean what they do in its sandbox: the original's lead here, and dependencies lead there. */
export const redirect = ({ root, origin }: WorkspaceValue, path: string): string => {
  const base = origin && [root, origin.root].find((folder) => isInside(folder, path))
  if (!origin || !base) return path
  const inner = relative(base, path)
  return join(origin.dependencies.some((folder) => isInside(folder, inner)) ? origin.root : root, inner)
}

/** The one policy for every path that a model names. Gives the real path, once the access is allowed. */
export const allowedPath = Effect.fnUntraced(function* (given: string, action: "read" | "write") {
  const workspace = yield* Workspace
  const env = yield* Environment
  const { root, directory } = workspace
  const temp = yield* inSharedTemp(given)
  const named = temp?.path ?? redirect(workspace, resolve(directory, expandHome(given, env)))
  const path = redirect(workspace, yield* realPath(named))
  const ask = (reason: string) => requireApproval({ action, subject: path, reason: `${given} ${reason}.` })

  const { deny_read, deny_write } = (yield* Settings).files
  if ([named, path].some(makeDenied(action === "read" ? deny_read : [...deny_read, ...deny_write], workspace, env))) {
    const message = `Denied: the user's deny rules do not let you ${action} ${given}. Do not work around it.`
    return yield* new ToolError({ message, denied: true })
  }
  if ((yield* hiddenAmong([named, path])).size > 0) yield* ask("may hold secrets")
  else if (action === "write" && !isInside(temp?.folder ?? root, path)) yield* ask("is outside the workspace")
  else if (
    action === "write" &&
    (/(^|\/)\.git(\/|$)/i.test(relative(root, path)) ||
      protectedPaths(root, env).some((each) => isInside(each.toLowerCase(), path.toLowerCase())))
  ) {
    yield* ask("can make git, loop or a shell run something later")
  } else if (action === "write" && unkeptPaths(workspace).some((each) => isInside(each, path))) {
    yield* ask("is in no checkpoint, so a change could not be undone")
  }
  return path
})
