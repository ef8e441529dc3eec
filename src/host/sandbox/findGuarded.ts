import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { splitNul } from "../git.ts"
import { ripgrep } from "../ripgrep.ts"
import { envFileGlobs, isEnvFile } from "../sensitive.ts"

/** A repository shows by its `.git/HEAD`, and a submodule by its `.git` file. */
const globs = [
  ...["**/.git", "!**/.git/*", "**/.git/HEAD"].map((glob) => `--glob=${glob}`),
  ...envFileGlobs.map((glob) => `--iglob=${glob}`),
]

/** One walk for what the sandbox guards below the root: `.env` files and nested checkouts. It skips ignored folders. */
export const findGuarded = Effect.fn("findGuarded")(function* (root: string) {
  const { stdout } = yield* ripgrep(["--files", "--null", ...globs], { cwd: root, maxBytes: 1_000_000 })
  const found = splitNul(stdout.toString()).map((path) => join(root, path))
  const checkouts = found
    .map((path) => (basename(path) === "HEAD" ? dirname(path) : path))
    .filter((path) => basename(path) === ".git")
    .map(dirname)
  return { envFiles: found.filter(isEnvFile), nested: checkouts.filter((path) => path !== root) }
})
