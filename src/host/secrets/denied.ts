import { existsSync, realpathSync } from "node:fs"
import { join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import ignore from "ignore"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { expandHome, isInside } from "../paths.ts"
import { ancestors, Workspace, type WorkspaceValue } from "../Workspace.ts"
import { listFiles, packageFolders } from "./find.ts"

// The patterns of `files.deny_read` and `files.deny_write`. They are those of `.gitignore`, from the project's root,
// but `./a` is at the root alone, and `/a`, `~/a` and `../a` lead outside it.

/** Each is a mount in the sandbox. */
const MAX_PATHS = 1000

const wildcard = /[*?[]/
const escaped = (path: string) => path.replace(/[\\*?[\]]/g, "\\$&")

/** A pattern as the folder or file that it starts at, and the glob below that, if any. */
const split = (pattern: string, root: string, env: Variables) => {
  const steps = (/\/./.test(pattern) ? pattern : `**/${pattern}`).replace(/\/\*\*$/, "").split("/")
  const first = steps.findIndex((step) => wildcard.test(step))
  const plain = first < 0 ? steps : steps.slice(0, first)
  const start = resolve(root, expandHome(plain.join("/") || (pattern.startsWith("/") ? "/" : "."), env))
  return { start, glob: steps.slice(plain.length).join("/") }
}

/** What is said of the user's folder holds for a copy of it, and what is said of a link holds for its target. */
const placesOf = (patterns: ReadonlyArray<string>, { root, origin }: WorkspaceValue, env: Variables) =>
  patterns.flatMap((pattern) => {
    const { start, glob } = split(pattern, origin?.root ?? root, env)
    const starts = [start, existsSync(start) ? realpathSync(start) : start]
    const inCopy = (path: string) =>
      origin && isInside(origin.root, path) ? join(root, relative(origin.root, path)) : path
    return [...new Set([...starts, ...starts.map(inCopy)])].map((path) => ({ start: path, glob }))
  })

/** Gives a test of absolute paths. A folder counts if all that it may hold does. */
export const makeDenied = (patterns: ReadonlyArray<string>, workspace: WorkspaceValue, env: Variables) => {
  if (patterns.length === 0) return (_: string) => false
  const rules = ignore().add(placesOf(patterns, workspace, env).map(({ start, glob }) => join(escaped(start), glob)))
  return (path: string) => path !== "/" && rules.ignores(join(path, "\u0001").slice(1))
}

/** The files and folders that the patterns match now, each folder standing for all that it holds. */
export const findDenied = Effect.fnUntraced(function* (patterns: ReadonlyArray<string>, workspace: WorkspaceValue) {
  const env = yield* Environment
  const { root, origin } = workspace
  const isDenied = makeDenied(patterns, workspace, env)
  const places = placesOf(patterns, workspace, env).filter(
    ({ start }) => existsSync(start) && !(origin && isInside(origin.root, start)),
  )
  // Walking the whole disk or home folder for `~/**/*.pem` would hold up the first command.
  const searched = places.filter(({ glob }) => glob !== "").map(({ start }) => (isInside(start, root) ? root : start))
  const globs = places.flatMap(({ glob }) =>
    glob === "" ? [] : [`**/${glob}`.replace(/\/$/, ""), `**/${join(glob, "**")}`],
  )
  const listings = yield* Effect.forEach(new Set(searched), (folder) => listFiles(folder, globs))
  const found = [...places.filter(({ glob }) => glob === "").map(({ start }) => start), ...listings.flat()]
  const topmost = found.flatMap(
    (path) => ancestors(path).findLast((each) => !isInside(each, root) && isDenied(each)) ?? [],
  )
  // Rules for these save tokens, and no build would work without them.
  const isPackages = (path: string) =>
    relative(root, path)
      .split("/")
      .some((step) => packageFolders.includes(step))
  const paths = [...new Set(topmost)].filter((path) => !isPackages(path))
  if (paths.length <= MAX_PATHS) return paths
  return yield* new SetupError({
    message: `The deny rules (${patterns.join(", ")}) match ${paths.length} separate paths, and the sandbox can cover ${MAX_PATHS}. Deny their folders instead.`,
  })
})

/** Tests paths against `files.deny_read`. Where no config is read, as in `loop trust`, nothing goes to a model either. */
export const deniedToRead = Effect.gen(function* () {
  const patterns = Option.getOrUndefined(yield* Effect.serviceOption(Settings))?.files.deny_read ?? []
  return makeDenied(patterns, yield* Workspace, yield* Environment)
})
