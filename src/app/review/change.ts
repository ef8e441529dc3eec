import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { git } from "../../host/git.ts"
import { commonGitFolder, Workspace } from "../../host/Workspace.ts"
import { changesSince } from "./changesSince.ts"

/** What to review. With neither, the uncommitted changes. */
export interface Target {
  /** A branch or commit that the work started from, or a range such as `main..topic`. */
  readonly base?: string | undefined
  readonly commit?: string | undefined
}

const MAX_MESSAGES = 30

/** Gives "" where git has no answer. */
const ask = (...args: Array<string>) =>
  Effect.flatMap(Workspace, ({ root }) => git(args, { cwd: root, accept: [0, 1] })).pipe(
    Effect.map((text) => text.trim()),
  )

const findCommit = (name: string) => ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`)

const FETCH_MORE = "A shallow clone needs `git fetch --unshallow`."

const commitNamed = Effect.fnUntraced(function* (name: string) {
  const commit = yield* findCommit(name)
  if (commit) return commit
  const hint = (yield* findCommit(`origin/${name}`)) ? `Did you mean origin/${name}?` : "Check the name, or fetch it."
  return yield* new SetupError({ message: `There is no branch or commit "${name}". ${hint}` })
})

const emptyTree = ask("hash-object", "-t", "tree", "/dev/null")

/** The two ends of a change. With no `to`, it ends in the working tree. */
const findEnds = Effect.fnUntraced(function* ({ base, commit }: Target) {
  if (commit !== undefined) {
    if (base !== undefined) return yield* new SetupError({ message: "Give a base or --commit, not both." })
    const to = yield* commitNamed(commit)
    const parent = yield* findCommit(`${to}^`)
    if (!parent && /^parent /m.test((yield* ask("cat-file", "commit", to)).split("\n\n")[0] ?? ""))
      return yield* new SetupError({ message: `The commit before ${commit} is not here. ${FETCH_MORE}` })
    return { subject: `the commit ${to.slice(0, 8)}`, from: parent || (yield* emptyTree), to }
  }
  if (base === undefined)
    return {
      subject: "the uncommitted changes",
      from: (yield* findCommit("HEAD")) || (yield* emptyTree),
      to: undefined,
    }

  const [start, end] = base.split(/\.{2,3}/)
  const tip = yield* commitNamed(end || "HEAD")
  // From where the two parted, so that what the base has gained since does not show as undone.
  const from = yield* ask("merge-base", yield* commitNamed(start || "HEAD"), tip)
  if (!from)
    return yield* new SetupError({ message: `${start} shares no history with ${end || "HEAD"}. ${FETCH_MORE}` })
  return end === undefined
    ? { subject: `the changes since ${base}`, from, to: undefined }
    : { subject: base, from, to: tip }
})

/** The change that a target names. `to` is set only if the working tree does not hold its result. */
export const findChange = Effect.fn("findChange")(function* (target: Target) {
  const { root } = yield* Workspace
  if (!commonGitFolder(root))
    return yield* new SetupError({ message: `${root} is not a git repository, so it has no changes to review.` })
  const { subject, from, to } = yield* findEnds(target)
  const changes = yield* changesSince(from, to)
  const log = [
    "log",
    `--max-count=${MAX_MESSAGES}`,
    "--no-show-signature",
    "--format=%B",
    `${from}..${to ?? "HEAD"}`,
    "--",
  ]
  const messages = (target.base ?? target.commit) ? yield* ask(...log) : ""
  const isCheckedOut = to === (yield* findCommit("HEAD")) && (yield* changesSince(to)).changedFiles.length === 0
  return { ...changes, subject, messages, from, to: isCheckedOut ? undefined : to }
})

export type Change = Effect.Effect.Success<ReturnType<typeof findChange>>
