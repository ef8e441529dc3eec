import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { type GitOptions, git, splitNul } from "../../host/git.ts"
import { isolatedBranchFolders } from "../../host/sandbox/gitRules.ts"
import { commonGitFolder, Workspace } from "../../host/Workspace.ts"

/** Runs git on the user's repository. It never runs in a worktree, whose git files the agent could have changed. */
export const userGit = (args: ReadonlyArray<string>, options: Partial<GitOptions> = {}) =>
  Effect.flatMap(Workspace, ({ root }) => git(args, { cwd: root, ...options }))

export const userGitFolder = Effect.flatMap(Workspace, ({ root }) => {
  const folder = commonGitFolder(root)
  const message = `--isolate needs a git repository, and ${root} is not in one. Run \`git init\`, or leave the flag out: \`loop undo\` works in any folder.`
  return folder ? Effect.succeed(folder) : new SetupError({ message })
})

export const commitAt = (ref: string) =>
  Effect.map(
    userGit(["rev-parse", "--quiet", "--verify", `${ref}^{commit}`], { accept: [0, 1] }),
    (hash) => hash.trim() || undefined,
  )

export const makeCommit = (tree: string, parents: ReadonlyArray<string>, message: string) => {
  const identity = ["-c", "user.name=loop", "-c", "user.email=loop@localhost"]
  const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), tree]
  return Effect.map(userGit([...identity, ...args], { input: `${message}\n` }), (hash) => hash.trim())
}

/** HEAD, or an empty commit in a repository that has none yet. */
export const baseCommit = Effect.gen(function* () {
  return (yield* commitAt("HEAD")) ?? (yield* makeCommit((yield* userGit(["mktree"])).trim(), [], "Start"))
})

export const pathsBetween = (from: string, to: string) =>
  Effect.map(userGit(["diff-tree", "-r", "-z", "--name-only", from, to]), splitNul)

/** The paths in which the user's files may differ from a commit: what is uncommitted, and what was committed since. */
export const pathsChangedSince = Effect.fnUntraced(function* (commit: string) {
  const options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"]
  const uncommitted = splitNul(yield* userGit(["status", ...options])).map((line) => line.slice(3))
  const head = yield* commitAt("HEAD")
  return [...uncommitted, ...(head ? yield* pathsBetween(commit, head) : [])]
})

export const branchFor = Effect.fnUntraced(function* (id: string) {
  const [usual, other] = isolatedBranchFolders
  return `${(yield* commitAt(`refs/heads/${usual}`)) ? other : usual}/${id}`
})
