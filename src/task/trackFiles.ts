import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import { newId } from "../domain/id.ts"
import type { Secrets } from "../host/Secrets.ts"
import { cameIntoView } from "../host/snapshots/authorship.ts"
import { blockedChanges } from "../host/snapshots/restore.ts"
import { Snapshots } from "../host/snapshots/Snapshots.ts"
import { Workspace } from "../host/Workspace.ts"
import { WriteLog } from "../host/WriteLog.ts"
import { claim, rememberChanges, type TaskChanges, taskUnderWay } from "../storage/changes.ts"
import type { Storage } from "../storage/Storage.ts"

type Services = WriteLog | Secrets | Snapshots | Storage | Workspace

/**
 * Until the scope ends, writes down when files may change, so that a task that is killed, or that runs out of disk,
 * can still be undone. Gives what removes the trail.
 */
const leaveTrail = Effect.fnUntraced(function* (before: string, since: number) {
  const services = yield* Effect.context<Storage | Secrets>()
  const name = `task-${yield* newId}`
  const trail = taskUnderWay(name)
  yield* claim(name)
  yield* (yield* WriteLog).watch((period) =>
    trail.append({ before, since, ...period }).pipe(Effect.ignore, Effect.provide(services)),
  )
  return trail.remove.pipe(Effect.ignore, Effect.provide(services))
})

/** Follows the files through one task, from the `known` snapshot of them if there is one. */
export const trackFiles = Effect.fnUntraced(function* (known: string | undefined) {
  const snapshots = yield* Snapshots
  const writeLog = yield* WriteLog
  const { root, origin } = yield* Workspace
  const services = yield* Effect.context<Services>()
  const scope = yield* Effect.scope
  const since = Date.now()

  // The first snapshot has a fiber of its own, so that interrupting one who waits for it spoils it for nobody.
  const fiber = yield* Effect.cached(Effect.forkIn(Effect.interruptible(snapshots.take), scope))
  const start = known ? Effect.succeed(known) : Effect.flatMap(Effect.uninterruptible(fiber), Fiber.join)
  // It runs while the model thinks. Starting git takes milliseconds, so the first request gets to leave before.
  yield* start.pipe(Effect.delay("50 millis"), Effect.ignore, Effect.interruptible, Effect.forkScoped)

  const own = new Set<string>()
  const others = new Set<string>()
  const preexisting = new Set<string>()
  let latest: string | undefined
  let mayHaveChanged = false

  const current = Effect.gen(function* () {
    const previous = latest ?? (yield* start)
    if (!mayHaveChanged) return previous
    const next = yield* snapshots.take
    const changes = yield* snapshots.changes(previous, next)
    // Nobody else works in a copy.
    if (!origin) for (const path of yield* cameIntoView(changes, yield* start, since)) preexisting.add(path)
    for (const { path } of changes) {
      const isOwn = origin || (!preexisting.has(path) && writeLog.caused(join(root, path), since))
      const builtOnOthers = writeLog.builtOnOthers(join(root, path), since)
      if (isOwn) own.add(path)
      if (!origin && (!isOwn || builtOnOthers)) others.add(path)
    }
    latest = next
    mayHaveChanged = false
    return next
  }).pipe(Effect.provide(services))

  const trailScope = yield* Scope.fork(scope, ExecutionStrategy.sequential)
  let hasTrail = origin !== undefined
  let removeTrail = Effect.void
  const beforeChange = Effect.gen(function* () {
    const before = yield* start
    mayHaveChanged = true
    if (hasTrail) return
    hasTrail = true
    removeTrail = yield* leaveTrail(before, since).pipe(Scope.extend(trailScope), Effect.provide(services))
  })

  /** The paths that differ from the start through `loop`'s doing. */
  const changedPaths = Effect.gen(function* () {
    const changes = yield* snapshots.changes(yield* start, yield* current)
    return changes.map(({ path }) => path).filter((path) => own.has(path))
  })

  return {
    /** The files as the task found them. */
    start,
    /** The files now. A new snapshot is taken only if `loop` may have changed something. */
    current,
    /** To be awaited before anything that may change files. */
    beforeChange,
    changedPaths,
    /** Puts back `loop`'s own changes since a snapshot. A file that a user has touched stays as it is. */
    goBackTo: Effect.fnUntraced(function* (snapshot: string) {
      yield* beforeChange
      const changes = yield* snapshots.changes(yield* current, snapshot)
      const ours = changes.filter(({ path }) => own.has(path) && !others.has(path))
      const blocked = new Set(blockedChanges(root, ours))
      yield* beforeChange
      yield* writeLog.during(snapshots.apply(ours.filter((change) => !blocked.has(change))))
    }),
    /** Ends the tracking, and notes the changes for `loop undo` unless they were made in a copy. */
    finish: Effect.fnUntraced(function* (task: string) {
      const paths = yield* changedPaths
      const shared = paths.filter((path) => others.has(path))
      const changes: TaskChanges = { task, before: yield* start, after: yield* current, paths, shared }
      if (paths.length > 0 && !origin) yield* rememberChanges(changes)
      yield* removeTrail
      yield* Scope.close(trailScope, Exit.void)
      return changes
    }),
  }
})

export type FileTracker = Effect.Effect.Success<ReturnType<typeof trackFiles>>
