import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { git, splitNul } from "../../host/git.ts"
import { Workspace } from "../../host/Workspace.ts"

export interface Commit {
  readonly hash: string
  readonly parent: string | undefined
  readonly message: string
}

/** Lines such as `Signed-off-by:`, which say nothing of the work. */
const trailers = /^([\w-]+-by|Change-Id|PR-URL): .*$/gim

/** The latest commits that touch the working folder, newest first. Merges repeat other commits, and are left out. */
export const listCommits = Effect.fnUntraced(function* (count: number) {
  const { root, directory } = yield* Workspace
  const format = ["-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H %P%n%B"]
  const within = directory === root ? [] : ["."]
  const log = yield* git(["log", "--no-merges", `--max-count=${count}`, ...format, "HEAD", "--", ...within], {
    cwd: directory,
  }).pipe(
    Effect.mapError(
      ({ message }) =>
        new SetupError({
          message: `There is no git history to mine; \`loop mine --synthetic\` needs none. ${message}`,
        }),
    ),
  )
  return splitNul(log).map((record): Commit => {
    const [head = "", ...lines] = record.split("\n")
    const [hash = "", parent] = head.split(" ")
    return { hash, parent: parent || undefined, message: lines.join("\n").replace(trailers, "").trim() }
  })
})

export const changedPaths = (commit: string) =>
  Effect.flatMap(Workspace, ({ root }) =>
    Effect.map(
      git(["diff-tree", "-r", "-z", "--name-only", "--no-renames", `${commit}^`, commit], { cwd: root }),
      splitNul,
    ),
  )

/** Such a clone ends at a commit whose parent it lacks. */
export const isShallow = Effect.flatMap(Workspace, ({ root }) =>
  Effect.map(git(["rev-parse", "--is-shallow-repository"], { cwd: root }), (answer) => answer.trim() === "true"),
)
