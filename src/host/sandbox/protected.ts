import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Variables } from "../../domain/Environment.ts"
import { splitNul } from "../git.ts"
import { expandHome, isInside } from "../paths.ts"
import { ripgrep } from "../ripgrep.ts"
import { commonGitFolder, realHomeFolder } from "../Workspace.ts"

const SETTINGS_IN_GIT = ["hooks", "config", "config.worktree", "commondir"]

/** A list from the disk, which is empty if it cannot be read. */
const orNothing = <A>(read: () => Array<A>): Array<A> => Either.getOrElse(Either.try(read), () => [])

/** The git folders at or below a path. Submodules and linked worktrees keep theirs inside their parent's. */
const gitFoldersFrom = (path: string): Array<string> => {
  const below = (folder: string) =>
    orNothing(() => readdirSync(folder, { withFileTypes: true }))
      .filter((entry) => entry.isDirectory())
      .flatMap(({ name }) => gitFoldersFrom(join(folder, name)))
  if (!existsSync(join(path, "HEAD"))) return below(path)
  return [path, ...below(join(path, "modules")), ...below(join(path, "worktrees"))]
}

/** The git folders of the workspace's checkouts. One that a nested `.git` file points to elsewhere is not among them. */
export const gitFoldersOf = (root: string, nested: ReadonlyArray<string>): Array<string> => {
  const folderOf = (checkout: string) =>
    orNothing(() => [commonGitFolder(checkout) ?? []].flat().map((folder) => realpathSync(folder)))
  const inner = nested.flatMap(folderOf).filter((folder) => isInside(root, folder))
  return [...new Set([...folderOf(root), ...inner].flatMap(gitFoldersFrom))]
}

/** `core.hooksPath`, where it lies inside a checkout. */
const ownHooks = (checkout: string, env: Variables): Array<string> =>
  orNothing(() => {
    const config = readFileSync(join(commonGitFolder(checkout) ?? join(checkout, ".git"), "config"), "utf8")
    return [...config.matchAll(/^\s*hooksPath\s*=\s*(?:"([^"\n]*)"|([^#;\n]*))/gim)]
  })
    .map(([, quoted, bare = ""]) => resolve(checkout, expandHome(quoted ?? bare.trim(), env)))
    // Husky's hooks, in `.husky/_`, only call the scripts one folder up.
    .map((folder) => (basename(folder) === "_" ? dirname(folder) : folder))
    .filter((folder) => folder !== checkout && isInside(checkout, folder))

const startUpFiles = [
  ".bashrc",
  ".bash_profile",
  ".bash_login",
  ".profile",
  ".zshrc",
  ".zshenv",
  ".zprofile",
  ".config",
]

/** Started in the home folder, `loop` works on the files there, but not on the user's shell and tools. */
const dotfiles = (root: string, env: Variables): Array<string> =>
  [realHomeFolder(env)]
    .filter((home) => isInside(root, home))
    .flatMap((home) =>
      [...startUpFiles, ...orNothing(() => readdirSync(home))]
        .filter((name) => name.startsWith("."))
        .map((name) => join(home, name)),
    )

/**
 * What could run code, or grant something, once a command is over and the sandbox is gone.
 * `nested` are the submodules and other repositories below the root.
 */
export const protectedPaths = (root: string, env: Variables, nested: ReadonlyArray<string> = []): Array<string> => {
  const pointers = [root, ...nested].map((checkout) => join(checkout, ".git"))
  const paths = [
    join(root, ".loop"),
    ...gitFoldersOf(root, nested).flatMap((folder) => SETTINGS_IN_GIT.map((name) => join(folder, name))),
    ...pointers.filter((path) => existsSync(path) && !existsSync(join(path, "HEAD"))),
    ...[root, ...nested].flatMap((checkout) => ownHooks(checkout, env)),
    ...dotfiles(root, env),
  ]
  return [...new Set(paths)]
}

/**
 * With a `commondir` file, git would take its config and hooks from a folder of a command's choosing. Only a linked
 * worktree has one, and what does not exist cannot be made read-only, so these are removed after each command.
 */
export const absentPointers = (root: string, nested: ReadonlyArray<string>): Array<string> =>
  gitFoldersOf(root, nested)
    .filter((folder) => existsSync(join(folder, "objects")))
    .map((folder) => join(folder, "commondir"))
    .filter((path) => !existsSync(path))

/** A repository shows by its `.git/HEAD`, and a submodule by its `.git` file. */
const checkoutGlobs = ["**/.git", "!**/.git/*", "**/.git/HEAD"].map((glob) => `--glob=${glob}`)

/** The checkouts below the root. Ignored folders are skipped. */
export const findNested = Effect.fnUntraced(function* (root: string) {
  const { stdout } = yield* ripgrep(["--files", "--null", ...checkoutGlobs], { cwd: root, maxBytes: 1_000_000 })
  return splitNul(stdout.toString())
    .map((path) => join(root, basename(path) === "HEAD" ? dirname(path) : path))
    .filter((path) => basename(path) === ".git")
    .map(dirname)
    .filter((path) => path !== root)
})
