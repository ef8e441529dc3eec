import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { oneLine } from "../../domain/text.ts"
import { exists } from "../../host/files.ts"
import { forEachAbandoned, lastChanges } from "../../storage/changes.ts"
import { withFilesLocked } from "../undo/changeFiles.ts"
import { noteKilledTasks } from "../undo/killedTasks.ts"
import { agentCommits, keepOnBranch } from "./branch.ts"
import { type IsolatedRun, openCopy, runRecord } from "./IsolatedRun.ts"
import { restoreLooseObjects } from "./objects.ts"
import { findWork } from "./work.ts"
import { leaveWorktree, removeWorktree } from "./worktree.ts"

/** Sees to a worktree whose task never ended. One with unmerged work is saved to its branch, and never deleted. */
export const rescueRun = Effect.fn("rescueRun")(function* (run: IsolatedRun) {
  if (run.stage !== "working" || !(yield* exists(run.root))) return yield* removeWorktree(run)
  yield* restoreLooseObjects(run.objects)
  const work = yield* Effect.provide(findWork(run), yield* openCopy(run))
  const last = yield* lastChanges.read
  const isMerged = work.changes.length === 0 || last?.mergedFrom === work.end
  if (isMerged && work.unsaved.length === 0 && (yield* agentCommits(run)).length === 0)
    return yield* removeWorktree(run)
  yield* keepOnBranch(run, work)
  yield* leaveWorktree(run)
  yield* notice(
    `The isolated task "${oneLine(run.task, 60)}" was cut short. Its work is on the branch ${run.branch}, checked out in ${run.root}. \`git worktree remove\` clears that folder away.`,
  )
}, Effect.scoped)

const rescueRuns = forEachAbandoned("isolated", (name) =>
  Effect.flatMap(runRecord(name).read, (run) => (run ? rescueRun(run) : Effect.void)).pipe(
    Effect.catchAll(({ message }) => notice(`Could not clear up after an isolated task: ${message}`)),
  ),
)

/** Finishes what killed processes left: a merge or an undo, a task's record for undo, and worktrees. */
export const finishAbandonedWork = withFilesLocked(noteKilledTasks).pipe(
  Effect.zipRight(rescueRuns),
  Effect.uninterruptible,
)
