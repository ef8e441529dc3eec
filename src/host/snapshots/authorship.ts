import { basename, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { isInside } from "../paths.ts"
import { smallText } from "../sensitive.ts"
import { Workspace } from "../Workspace.ts"
import { isOlderThan, type Period, periodsOfChange } from "../WriteLog.ts"
import { type Checkpoint, changesBetween, type FileChange } from "./Checkpoint.ts"
import { ignoredBy, isIgnoreFile } from "./entries.ts"
import { type GitChange, gitChangesBetween, isObject, isRef } from "./gitState.ts"
import { isRebuildable } from "./ignoredFiles.ts"
import { type Change, holdsFile, statOf } from "./restore.ts"

// The system does not say who wrote a file. So a change is told by its time, and by what was running then.

/**
 * The paths that look new but may only have come into view, as when an ignore rule goes away. What they held
 * is not in the earlier checkpoint, so going back must not delete them.
 */
export const cameIntoView = Effect.fnUntraced(function* (changes: ReadonlyArray<FileChange>, earlier: Checkpoint) {
  const { root } = yield* Workspace
  const added = changes.filter(({ before }) => before === null)
  // Any other ignored file would be in the earlier checkpoint, had it been there.
  const mayBeLeftOut = (path: string) => earlier.ignored === undefined || isRebuildable(path)
  const paths = added.flatMap(({ path, ignored }) => (!ignored && mayBeLeftOut(path) ? path : []))
  const rulesChanged = paths.length > 0 && changes.some(({ path }) => isIgnoreFile(path))
  const wereIgnored = rulesChanged ? yield* ignoredBy(earlier.files, paths) : []
  // A file that moved along with its folder is old too, but its content has left another path.
  const moved = new Set(changes.map(({ before }) => before))
  const isOld = ({ path, after }: Change) => !moved.has(after) && isOlderThan(join(root, path), earlier.time)
  const wasUnkept = ({ path }: Change) => earlier.unkept?.some((each) => isInside(each, path))
  return new Set([...wereIgnored, ...added.filter((each) => isOld(each) || wasUnkept(each)).map(({ path }) => path)])
})

/** The facts from which a change is attributed to the task or to someone else. */
export interface TaskTimeline {
  /** When the task began. */
  readonly since: number
  readonly periods: ReadonlyArray<Period>
  /** Those of the periods in which a file that is now gone may have gone. */
  readonly recent: ReadonlyArray<Period>
  /** The periods of other tasks in the same folder. */
  readonly foreign: ReadonlyArray<Period>
}

export interface OwnChange extends Change {
  /** Surely the agent's. Otherwise it happened while something of the task's ran, and so may be a user's. */
  readonly known?: boolean | undefined
  /** As likely someone else's. */
  readonly shared?: boolean | undefined
}

/** During a command shorter than this, the user is unlikely to save the very file that the command names. */
const QUICK_MS = 5000

const isQuickCommand = ({ kind, start, end }: Period) => kind === "command" && end - start < QUICK_MS

const wordsByPeriod = new WeakMap<Period, ReadonlySet<string>>()

/** Whether a period's command has a file's name, its `*.extension`, or a folder of its that it does not just enter. */
const names = (period: Period, path: string): boolean => {
  const words =
    wordsByPeriod.get(period) ?? new Set(period.command?.replace(/\bcd +\S+/g, "").split(/[\s'"`;|&<>()=,:]+/))
  wordsByPeriod.set(period, words)
  const parts = path.split("/")
  const name = basename(path)
  const forms = [name, name.replace(/^.*\./, "*.")].flatMap((last) =>
    parts.map((_, index) => [...parts.slice(index, -1), last].join("/")),
  )
  const folders = parts.slice(1).map((_, index) => parts.slice(0, index + 1).join("/"))
  return (
    (name.includes(" ") && (period.command?.includes(name) ?? false)) ||
    [...forms, ...folders.flatMap((folder) => [folder, `${folder}/`, `${folder}/*`])].some(
      (form) => words.has(form) || words.has(`./${form}`),
    )
  )
}

/** How well periods account for a change to a path. */
const Claim = { none: 0, job: 1, command: 2, named: 3, fileTool: 4 } as const

const claimOn = (path: string, periods: ReadonlyArray<Period>, since: number): number =>
  periods.reduce<number>((best, period) => {
    // A server that an earlier task left running accounts for nothing.
    const ofJob = period.start < since ? Claim.none : Claim.job
    const unnamed = period.kind === "job" ? ofJob : Claim.command
    return Math.max(best, period.path ? Claim.fileTool : names(period, path) ? Claim.named : unnamed)
  }, Claim.none)

const ownFileChanges = Effect.fnUntraced(function* (
  changes: ReadonlyArray<FileChange>,
  from: Checkpoint,
  by: TaskTimeline,
) {
  const { root } = yield* Workspace
  const preexisting = yield* cameIntoView(changes, from)
  const foreignRecent = by.foreign.filter(({ end }) => end >= from.time)
  return changes.flatMap(({ ignored, ...change }): Array<OwnChange> => {
    const { path, before, after } = change
    // A file that has grown too large to keep only looks deleted.
    if (preexisting.has(path) || (after === null && ignored && holdsFile(root, path))) return []
    const periods = periodsOfChange(join(root, path), from.time, by.periods, by.recent)
    if (ignored && before === null && periods.every(({ kind }) => kind === "tests" || kind === "job")) return []
    const ours = claimOn(path, periods, by.since)
    const theirs = claimOn(path, periodsOfChange(join(root, path), from.time, by.foreign, foreignRecent), by.since)
    if (ours === Claim.none || ours < theirs) return []
    if (ours === theirs || ours === Claim.job) return [{ ...change, shared: true }]
    const isAimedAt = (period: Period) => isQuickCommand(period) && names(period, path)
    return [{ ...change, known: ours === Claim.fileTool || periods.some(isAimedAt) }]
  })
})

/** In a linked worktree, the name under which the shared git folder knows it. */
const worktreeNameOf = (root: string) => basename(smallText(join(root, ".git")).trim())

/** A user may well commit while the tests or a long build run, so those count only if git's state was destroyed. */
const ownGitChanges = Effect.fnUntraced(function* (
  changes: ReadonlyArray<GitChange>,
  from: Checkpoint,
  by: TaskTimeline,
) {
  const { root } = yield* Workspace
  const fileOf = ({ folder, path }: GitChange) => resolve(root, folder, path)
  const ownWorktree = worktreeNameOf(root)
  /** Other checkouts and the remotes move on by themselves. */
  const isElsewhere = ({ path, after }: GitChange) =>
    after !== null &&
    /^((logs\/)?refs\/remotes|worktrees)\//.test(path) &&
    !path.startsWith(`worktrees/${ownWorktree}/`)
  const timed = changes
    .filter((change) => change.after !== null || isRef(change.path) || !statOf(fileOf(change))?.isFile())
    .map((change) => ({ change, periods: periodsOfChange(fileOf(change), from.time, by.periods, by.recent) }))
    .filter(({ periods }) => periods.length > 0)
  const isOwn = timed.some(({ change: { path, before, after }, periods }) => {
    const isRuined = (path === "HEAD" && after === null) || (isObject(path) && before !== null && after !== null)
    const isDropped = (isRef(path) && after === null) || path.endsWith("refs/stash")
    return periods.some(
      (period) =>
        isRuined ||
        isQuickCommand(period) ||
        (period.kind !== "tests" && /\bgit\b/.test(period.command ?? "git")) ||
        (period.kind === "command" && isDropped),
    )
  })
  const isBroken = timed.some(({ change }) => change.path === "HEAD" && (!change.before || !change.after))
  return timed
    .map(({ change }) => change)
    .filter((change) => (isOwn && (isBroken || !isElsewhere(change))) || (isObject(change.path) && change.before))
})

/** The changes between two checkpoints that are a task's doing, and the paths of the `others`. */
export const attribute = Effect.fnUntraced(function* (from: Checkpoint, to: Checkpoint, by: TaskTimeline) {
  const changes = yield* changesBetween(from, to)
  // Nobody else works in a copy.
  if ((yield* Workspace).origin)
    return { files: changes.map((change): OwnChange => ({ ...change, known: true })), git: [], others: [] }
  const files = yield* ownFileChanges(changes, from, by)
  const own = new Set(files.map(({ path }) => path))
  const inGit = from.git && to.git ? yield* gitChangesBetween(from.git, to.git) : []
  return {
    files,
    git: inGit.length > 0 ? yield* ownGitChanges(inGit, from, by) : [],
    others: changes.map(({ path }) => path).filter((path) => !own.has(path)),
  }
})
