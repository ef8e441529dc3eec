import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import { newId } from "../domain/id.ts"
import { join } from "../domain/path.ts"
import { oneLine } from "../domain/text.ts"
import { onDisk } from "../host/disk.ts"
import type { Secrets } from "../host/Secrets.ts"
import { type Checkpoint, changesBetween, holdTheSame, takeCheckpoint } from "../host/snapshots/Checkpoint.ts"
import { blockedChanges, type Change, statOf } from "../host/snapshots/restore.ts"
import { Snapshots } from "../host/snapshots/Snapshots.ts"
import { noteRebuildablePaths, noteUnkeptPaths } from "../host/snapshots/unkept.ts"
import { type Watcher, watchFiles } from "../host/snapshots/watchFiles.ts"
import { Workspace } from "../host/Workspace.ts"
import { type Period, WriteLog } from "../host/WriteLog.ts"
import type { TaskChanges } from "../storage/changes.ts"
import { forgetOldTasks, type Step, stepsOf } from "../storage/checkpoints.ts"
import type { Storage } from "../storage/Storage.ts"
import { compareWithDisk } from "./undo/changeFiles.ts"
import { changesIn, pathsOf, rememberTask, stepBetween } from "./undo/steps.ts"
import { leaveTrail, type Trail } from "./undo/trail.ts"

type Services = WriteLog | Secrets | Snapshots | Storage | Workspace

/**
 * Follows the project through one task. It takes a checkpoint at the start, after each command that wrote anything,
 * and before the next change if someone else has written meanwhile. So nothing is overwritten before it is stored.
 * `known` is the snapshot that a copy has just been filled from.
 */
export const trackFiles = Effect.fnUntraced(function* (task: string, known: string | undefined) {
  const snapshots = yield* Snapshots
  const writeLog = yield* WriteLog
  const workspace = yield* Workspace
  const { root, origin } = workspace
  const services = yield* Effect.context<Services>()
  const scope = yield* Effect.scope
  /** Ends with `finish`, which may come well before the task's end. */
  const tracking = yield* Scope.fork(scope, ExecutionStrategy.sequential)
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const since = Date.now()
  const id = yield* newId

  const steps: Array<Step> = []
  let watcher: Watcher | undefined
  let trail: Trail | undefined
  /** The paths that the agent surely changed, and those that someone else may have. */
  const [agents, doubted] = [new Set<string>(), new Set<string>()]
  /** The periods that are over, and whose changes a checkpoint holds. */
  const accountedFor = new Set(writeLog.periods.filter(({ end }) => end < Number.POSITIVE_INFINITY))
  const pending = () => writeLog.periods.filter((period) => !accountedFor.has(period))
  const over = () => pending().filter(({ end }) => end < Number.POSITIVE_INFINITY)
  const record = (step: Step) => Effect.tap(stepsOf(id).append(step), () => steps.push(step))

  const takeFirst = Effect.gen(function* () {
    watcher = origin ? undefined : yield* Scope.extend(watchFiles, tracking)
    const { checkpoint, rebuildable } = known
      ? { checkpoint: { time: since, files: known } as Checkpoint, rebuildable: [] }
      : yield* takeCheckpoint(watcher?.gitFolders ?? [])
    if (!origin)
      yield* onDisk("Could not write a checkpoint", () => {
        noteUnkeptPaths(workspace, checkpoint.unkept?.map((path) => join(root, path)) ?? [])
        noteRebuildablePaths(workspace, rebuildable)
      })
    yield* record({ checkpoint, label: oneLine(task, 200) })
    return checkpoint
  }).pipe(Effect.provide(services))
  // The first checkpoint has a fiber of its own, so that interrupting one who waits for it spoils it for nobody.
  const fiber = yield* Effect.cached(Effect.forkIn(Effect.interruptible(takeFirst), scope))
  const first = Effect.flatMap(Effect.uninterruptible(fiber), Fiber.join)
  // It runs while the model thinks. Starting git takes milliseconds, so the first request gets to leave before.
  yield* first.pipe(Effect.delay("50 millis"), Effect.ignore, Effect.interruptible, Effect.forkScoped)

  let latest: Checkpoint | undefined
  /** Something has changed that no checkpoint holds yet. */
  let isBehind = false
  let mayHaveChanged = false
  let isFinished = false

  const takeNext = Effect.gen(function* () {
    const from = latest ?? (yield* first)
    const [recent, ended] = [pending(), over()]
    const { checkpoint } = yield* takeCheckpoint(watcher?.gitFolders ?? [])
    if (!holdTheSame(from, checkpoint)) {
      const { step, others } = yield* stepBetween(from, checkpoint, {
        since,
        periods: writeLog.periods.filter(({ end }) => end >= since),
        recent,
        foreign: trail ? yield* trail.foreign : [],
      })
      yield* record(step)
      for (const { path, known } of step.files) (known ? agents : doubted).add(path)
      for (const path of others) doubted.add(path)
    }
    for (const period of ended) accountedFor.add(period)
    latest = checkpoint
    isBehind = false
  }).pipe(Effect.provide(services))

  /** Whether a change that the watcher saw was a file tool's write, which needs no checkpoint before the next. */
  const isFileTools = (path: string) => {
    const time = statOf(path)?.ctimeMs
    const isWrite = (period: Period) => period.path === path && period.end === time
    return time === undefined ? /\.loop-[^/]*$/.test(path) : writeLog.periods.some(isWrite)
  }
  const catchUp = (always: boolean) =>
    Effect.gen(function* () {
      const ended = over()
      const changed = watcher ? yield* watcher.takeChanged : []
      isBehind ||= always || !changed?.every(isFileTools)
      if (isBehind) yield* takeNext
      else for (const period of ended) accountedFor.add(period)
    }).pipe(oneAtATime)

  const current = Effect.gen(function* () {
    const start = yield* first
    if (!isFinished && (mayHaveChanged || pending().length > 0)) yield* catchUp(true)
    mayHaveChanged = false
    return (latest ?? start).files
  })

  const beforeChange = Effect.gen(function* () {
    const { files } = yield* first
    if (!origin && !trail) {
      trail = yield* leaveTrail(id, files, since)
      // A command's changes are stored while the model thinks, and so apart from what the user does then.
      const afterCommand = Effect.forkIn(Effect.ignore(Effect.interruptible(catchUp(false))), tracking)
      yield* writeLog.watch((period) => Effect.when(afterCommand, () => !period.path && over().includes(period)))
    }
    mayHaveChanged = true
    if (!origin) yield* catchUp(false)
  }).pipe(Scope.extend(tracking), Effect.provide(services))

  const changes = Effect.map(current, () => {
    const { files, git } = changesIn(steps)
    const isShared = (path: string) => !origin && writeLog.builtOnOthers(join(root, path), since)
    return { git, files: files.map((change) => (isShared(change.path) ? { ...change, shared: true } : change)) }
  })
  const start = Effect.map(first, ({ files }) => files)
  const storeOthersChanges = Effect.zipRight(beforeChange, current)

  /** Writes changes of `loop`'s own. A path that nobody else has had a hand in is then known to be the task's. */
  const write = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
    if (changes.length === 0) return
    const untouched = pathsOf(changes).filter((path) => !doubted.has(path))
    yield* Effect.zipRight(writeLog.during(snapshots.apply(changes)), current)
    for (const path of untouched) {
      agents.add(path)
      doubted.delete(path)
    }
  })

  return {
    /** The task's id among the checkpoints. */
    id,
    /** The files as the task found them. */
    start,
    /** The files now. A new snapshot is taken only if `loop` may have changed something. */
    current,
    /** To be awaited before anything that may change files. */
    beforeChange,
    /** Takes a checkpoint of what others have changed by now. */
    storeOthersChanges,
    /** Writes changes that were made in a copy, all or none. Gives the paths that no longer hold what they start from. */
    bringIn: Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
      const { edited } = yield* compareWithDisk(changes)
      if (edited.length === 0) yield* write(changes)
      return edited
    }, Effect.provide(services)),
    /** The paths that differ from the start through `loop`'s doing. */
    changedPaths: Effect.map(changes, ({ files }) => pathsOf(files)),
    /**
     * Puts back what the agent is known to have changed since one of this task's snapshots, once a checkpoint holds it.
     * Gives the paths that were `reverted`, and those of the task's that were `left` as someone else may have a hand in them.
     */
    goBackTo: Effect.fnUntraced(function* (snapshot: string) {
      yield* storeOthersChanges
      const now = latest ?? (yield* first)
      const target = steps.find(({ checkpoint }) => checkpoint.files === snapshot)?.checkpoint
      const due = yield* changesBetween(now, target ?? { time: since, files: snapshot })
      const ours = due.filter(({ path }) => agents.has(path) && !doubted.has(path))
      const blocked = new Set(blockedChanges(root, ours))
      const reverted = new Set(pathsOf(ours.filter((change) => !blocked.has(change))))
      yield* write(ours.filter(({ path }) => reverted.has(path)))
      const tasks = new Set(steps.flatMap(({ files = [] }) => pathsOf(files)))
      return { reverted: [...reverted], left: pathsOf(due).filter((path) => tasks.has(path) && !reverted.has(path)) }
    }, Effect.provide(services)),
    /** Ends the tracking, and notes the changes for `loop undo` unless they were made in a copy. */
    finish: Effect.fnUntraced(function* (text: string) {
      const { files, git } = yield* changes
      if (!origin) yield* rememberTask(text, { files, git })
      isFinished = true
      yield* Scope.close(tracking, Exit.void).pipe(Effect.ensuring(trail?.remove ?? Effect.void))
      yield* Effect.ignore(forgetOldTasks)
      const [before, after] = [yield* start, (latest ?? (yield* first)).files]
      return { task: text, before, after, paths: pathsOf(files), git } satisfies TaskChanges
    }, Effect.provide(services)),
  }
})

export type FileTracker = Effect.Effect.Success<ReturnType<typeof trackFiles>>
