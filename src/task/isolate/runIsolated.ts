import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Event, Events, emit, notice } from "../../domain/Event.ts"
import { newId } from "../../domain/id.ts"
import { exitCodes, type Task, type TaskResult } from "../../domain/Task.ts"
import { oneLine } from "../../domain/text.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { claim } from "../../storage/changes.ts"
import { checkRoom } from "../../storage/room.ts"
import { type RunOptions, runTask, type TaskOutcome } from "../runTask.ts"
import { listFiles, pathsOf } from "../undo/steps.ts"
import { agentCommits, keepOnBranch } from "./branch.ts"
import { type IsolatedRun, openCopy, runRecord, workspaceOf } from "./IsolatedRun.ts"
import { conflictReason, mergeBack } from "./merge.ts"
import { restoreLooseObjects } from "./objects.ts"
import { finishAbandonedWork, rescueRun } from "./recover.ts"
import { findWork, type Work } from "./work.ts"
import { leaveWorktree, makeWorktree, planRun, removeWorktree } from "./worktree.ts"

/** The task is not over until its work is merged, so what says that it is has to wait. */
const holdingBackTheEnd = <A, E, R>(task: Effect.Effect<A, E, R>) =>
  Effect.flatMap(Events, (sink) =>
    Effect.provideService(task, Events, (event: Event) => {
      if (event.type === "result") return Effect.void
      return sink(event.type === "judging" ? { ...event, final: false } : event)
    }),
  )

/** Gives the reason if the work could not be merged. */
const tryToMerge = (run: IsolatedRun, work: Work) =>
  Effect.match(mergeBack(run.task, work), {
    onFailure: ({ message }) => `The work was not merged. ${message}`,
    onSuccess: (conflicts) => (conflicts.length > 0 ? conflictReason(conflicts) : undefined),
  })

/** Merges the work or keeps it on its branch, and clears the worktree away. */
const land = Effect.fn("land")(function* (run: IsolatedRun, result: TaskResult) {
  yield* restoreLooseObjects(run.objects)
  const work = yield* Effect.provide(findWork(run), yield* openCopy(run))
  const hasChanges = work.changes.length > 0
  const isWanted = result.status === "passed" || result.status === "finished"
  const reason = isWanted && hasChanges ? yield* tryToMerge(run, work) : undefined
  const isMerged = isWanted && reason === undefined

  const hasCommits = (yield* agentCommits(run)).length > 0
  const needsBranch = hasCommits || (hasChanges && !isMerged) || work.unsaved.length > 0
  if (needsBranch) yield* keepOnBranch(run, work)
  if (isMerged && hasCommits) yield* notice("The changes are in your files. The agent's commits stay on its branch.")
  if (work.unsaved.length > 0)
    yield* notice(`${listFiles(work.unsaved)} can be neither merged nor committed, so the worktree stays: ${run.root}`)
  // What is left undone here, the next command does.
  yield* Effect.ignore(work.unsaved.length > 0 ? leaveWorktree(run) : removeWorktree(run))

  return {
    ...result,
    ...(reason && { status: "failed" as const, reason, exitCode: exitCodes.failed }),
    filesChanged: pathsOf(work.changes),
    branch: needsBranch ? run.branch : null,
  }
})

/**
 * `runTask` in a worktree of its own, with `layer` built on that `Workspace`. Work that passes, or that finishes
 * with nothing to judge it, is merged into the user's files. Any other is kept on the branch that the result names.
 */
export const runIsolated = <Provided, E, R>(layer: Layer.Layer<Provided, E, R>, task: Task, options: RunOptions = {}) =>
  Effect.gen(function* () {
    yield* checkRoom
    yield* finishAbandonedWork
    const plan = yield* Effect.interruptible(planRun(yield* newId, oneLine(task.text, 200)))
    yield* claim(plan.name)
    yield* runRecord(plan.name).write(plan)
    const run = yield* Effect.tapErrorCause(makeWorktree(plan), () => Effect.ignore(removeWorktree(plan)))

    const outcome = yield* runTask(task, { ...options, start: run.start }).pipe(
      Effect.provide(Layer.fresh(layer)),
      Effect.provideService(Workspace, workspaceOf(run, yield* Workspace)),
      holdingBackTheEnd,
      Effect.tapErrorCause(() => Effect.ignore(rescueRun(run))),
    )
    const result: TaskResult = yield* Effect.catchAll(land(run, outcome.result), ({ message }) =>
      Effect.succeed({
        ...outcome.result,
        status: "error" as const,
        reason: `${message} The work is in ${run.root}.`,
        exitCode: exitCodes.setup,
      }),
    )
    yield* emit({ type: "result", ...result })
    return { ...outcome, result } satisfies TaskOutcome
  }).pipe(Effect.provide(Layer.fresh(Snapshots.layer)), Effect.scoped, Effect.uninterruptible)
