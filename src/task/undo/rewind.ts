import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { oneLine, plural } from "../../domain/text.ts"
import { cameIntoView } from "../../host/snapshots/authorship.ts"
import { type Checkpoint, changesBetween, takeCheckpoint } from "../../host/snapshots/Checkpoint.ts"
import { entriesOnDisk, snapshotsOf } from "../../host/snapshots/entries.ts"
import { type GitChange, gitChangesBetween, isObject } from "../../host/snapshots/gitState.ts"
import { reversed } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { type Step, stepsOf, taskIds } from "../../storage/checkpoints.ts"
import { changeFiles, compareWithDisk, summarizeChanges, withFilesLocked } from "./changeFiles.ts"
import { compareWithGit, describeGitChanges } from "./gitChanges.ts"
import { noteKilledTasks } from "./killedTasks.ts"
import { listFiles, pathsOf } from "./steps.ts"
import type { UndoOptions, UndoResult } from "./undo.ts"

export interface PastTask {
  readonly id: string
  /** The first is the project as the task found it. */
  readonly steps: readonly [Step, ...ReadonlyArray<Step>]
}

/** The latest tasks that have checkpoints, newest first. */
export const pastTasks = Effect.fnUntraced(function* (most = Number.POSITIVE_INFINITY) {
  const tasks: Array<PastTask> = []
  for (const id of yield* taskIds) {
    if (tasks.length >= most) break
    const [first, ...rest] = yield* stepsOf(id).read
    if (first) tasks.push({ id, steps: [first, ...rest] })
  }
  return tasks
})

export interface RewindResult extends Omit<UndoResult, "status"> {
  readonly status: "rewound" | "nothing" | "stopped"
}

const checkIsStored = Effect.fnUntraced(function* ({ files, ignored = files, git = {} }: Checkpoint) {
  const input = [files, ignored, ...Object.values(git)].join("\n")
  if ((yield* (yield* Snapshots).git(["cat-file", "--batch-check"], { input })).includes(" missing"))
    return yield* new SetupError({
      message: "That checkpoint has made way for newer ones. Raise snapshots.max_mb to keep more.",
    })
})

/**
 * Of git's state, what `loop` has changed since goes back, and the user's own commits and branches stay.
 * With `force`, all of it goes back.
 */
const gitToRestore = Effect.fnUntraced(function* (
  now: Checkpoint,
  target: Checkpoint,
  loops: ReadonlyArray<GitChange>,
  force = false,
) {
  if (!target.git || (loops.length === 0 && !force)) return []
  const keyOf = ({ folder, path }: GitChange) => `${folder}/${path}`
  const [keys, folders] = [new Set(loops.map(keyOf)), new Set(loops.map(({ folder }) => folder))]
  const all = (yield* gitChangesBetween(target.git, now.git ?? {})).map(reversed)
  const isWanted = (change: GitChange) =>
    keys.has(keyOf(change)) || (isObject(change.path) && folders.has(change.folder))
  return (yield* compareWithGit(force ? all : all.filter(isWanted))).due
})

/** Puts the project back to a checkpoint: a task's first, or one of its later steps. `loop undo` reverses that. */
export const rewindTo = Effect.fn("rewindTo")(function* (
  { id, step }: { readonly id: string; readonly step: number },
  { force, keepGit }: UndoOptions = {},
) {
  yield* noteKilledTasks
  const tasks = yield* pastTasks((yield* taskIds).indexOf(id) + 1)
  const steps = tasks.find((task) => task.id === id)?.steps
  const target = steps?.[step]?.checkpoint
  if (!steps || !target) return yield* new SetupError({ message: "That task's checkpoints are no longer kept." })
  yield* checkIsStored(target)
  const where = `${step === 0 ? "before" : `step ${step} of`} "${oneLine(steps[0].label, 60)}"`

  const loops = tasks.flatMap((task) => task.steps).flatMap(({ git = [], restored = [] }) => [...git, ...restored])
  const { checkpoint } = yield* takeCheckpoint([...Object.keys(target.git ?? {}), ...loops.map(({ folder }) => folder)])
  const since = yield* changesBetween(target, checkpoint)
  const preexisting = yield* cameIntoView(since, target)
  const { due, blocked } = yield* compareWithDisk(since.filter(({ path }) => !preexisting.has(path)).map(reversed))
  const git = keepGit ? [] : yield* gitToRestore(checkpoint, target, loops, force)
  const files = pathsOf(due)

  const outcome = (status: RewindResult["status"], files: ReadonlyArray<string>, message: string): RewindResult => ({
    status,
    files,
    message,
  })
  if (blocked.length > 0)
    return outcome(
      "stopped",
      blocked,
      `Nothing was changed: other files are in the way of ${listFiles(blocked)}. Move them first.`,
    )
  if (due.length + git.length === 0)
    return outcome("nothing", [], `The files are already as they were ${step === 0 ? "" : "at "}${where}.`)
  yield* changeFiles(due, {
    task: `the rewind to ${where}`.replaceAll('"', "'"),
    git,
    checkpoint,
    label: "Before a rewind",
  })
  const message = `Went back to ${where}${summarizeChanges(files, git)} \`loop undo\` reverses this.`
  return { ...outcome("rewound", files, message), ...(git.length > 0 && { gitChanges: describeGitChanges(git) }) }
}, withFilesLocked)

/** The checkpoint that `N` or `N.STEP` names among some tasks, newest first. */
export const findCheckpoint = (tasks: ReadonlyArray<PastTask>, name: string) => {
  const [, ago, step = "0"] = /^([1-9]\d*)(?:\.(\d+))?$/.exec(name) ?? []
  const task = tasks[Number(ago) - 1]
  if (task?.steps[Number(step)]) return Effect.succeed({ id: task.id, step: Number(step) })
  const range = task
    ? `Task ${ago} has ${plural(task.steps.length - 1, "step")}.`
    : tasks.length === 0
      ? "No task has run here yet."
      : `Give a number of tasks, from 1 to ${tasks.length}.`
  return new SetupError({ message: `There is no checkpoint "${oneLine(name, 20)}". ${range}` })
}

/** As a patch: each file that some tasks changed, from what it held before the first of them to what it holds now. */
export const diffOfTasks = Effect.fnUntraced(function* (tasks: ReadonlyArray<PastTask>) {
  // Newest first, so that the oldest change to a path has the last word.
  const changes = tasks.flatMap(({ steps }) => steps.toReversed().flatMap(({ files = [] }) => files))
  const was = new Map(changes.map(({ path, before }) => [path, before]))
  const now = yield* entriesOnDisk([...was.keys()])
  const { before, after } = yield* snapshotsOf(
    [...was].map(([path, before]) => ({ path, before, after: now.get(path) ?? null })),
  )
  return yield* (yield* Snapshots).diff(before, after)
})
