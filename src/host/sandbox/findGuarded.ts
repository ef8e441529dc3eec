import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { splitNul } from "../git.ts"
import { ripgrep } from "../ripgrep.ts"
import { findHidden } from "../secrets/hidden.ts"

/** A repository shows by its `.git/HEAD`, and a submodule by its `.git` file. */
const globs = ["**/.git", "!**/.git/*", "**/.git/HEAD"].map((glob) => `--glob=${glob}`)

/** The checkouts below the root. Ignored folders are skipped. */
const findNested = Effect.fnUntraced(function* (root: string) {
  const { stdout } = yield* ripgrep(["--files", "--null", ...globs], { cwd: root, maxBytes: 1_000_000 })
  return splitNul(stdout.toString())
    .map((path) => join(root, basename(path) === "HEAD" ? dirname(path) : path))
    .filter((path) => basename(path) === ".git")
    .map(dirname)
    .filter((path) => path !== root)
})

/** What a sandbox guards: the paths that it hides, and the nested checkouts whose config and hooks are read-only. */
export const findGuarded = (options: Parameters<typeof findHidden>[0]) =>
  Effect.all({ hidden: findHidden(options), nested: findNested(options.workspace.root) }, { concurrency: 2 })
