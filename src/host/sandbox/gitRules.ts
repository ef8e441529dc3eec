import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import type { WorkspaceValue } from "../Workspace.ts"
import { existing, type Rule } from "./Rule.ts"

/**
 * Where an isolated worktree finds the user's git folder. It is a link outside the sandbox and a mount inside,
 * because there the copy covers the folder's real path.
 */
export const gitAliasOf = (root: string): string => `${root}.git`

/** The second serves where the user has a branch named like the first. */
export const isolatedBranchFolders = ["loop", "loop-isolated"]

export const isIsolated = ({ root, origin }: WorkspaceValue): boolean =>
  origin !== undefined && existsSync(gitAliasOf(root))

/** Commits to the run's own branch work. The user's index, stash, branches, packs and config are read-only. */
export const isolatedGitRules = (root: string): Array<Rule> => {
  const alias = gitAliasOf(root)
  const own = join("worktrees", basename(readFileSync(join(root, ".git"), "utf8").trim()))
  const branches = isolatedBranchFolders.flatMap((name) => [`refs/heads/${name}/`, `logs/refs/heads/${name}/`])
  const pointers = ["commondir", "gitdir", "config.worktree"].map((name) => join(own, name))
  const parts = (access: Rule["access"], names: ReadonlyArray<string>) =>
    names
      .map((name) => join(alias, name))
      .filter((path) => existsSync(path))
      .map((path): Rule => ({ access, path: resolve(path), from: realpathSync(path) }))
  return [...parts("read", [".", "objects/pack", ...pointers]), ...parts("write", ["objects", "lfs", own, ...branches])]
}

/** As a mount point of its own, a git folder cannot be moved aside to get around its read-only parts. */
export const gitRules = (gitFolders: ReadonlyArray<string>): Array<Rule> => {
  // Only what exists can be made read-only.
  for (const folder of gitFolders) {
    if (existsSync(join(folder, "objects")) && !existsSync(join(folder, "hooks"))) mkdirSync(join(folder, "hooks"))
  }
  return existing("write", gitFolders)
}
