import { basename } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { statOf } from "./snapshots/restore.ts"

/** A time in which `loop` may have changed files: any file, or with `path` just that one. */
export interface Period {
  readonly start: number
  readonly end: number
  readonly path?: string | undefined
  /** What ran: a command of the agent's, the tests, or a job in the background. */
  readonly kind?: "command" | "tests" | "job" | undefined
  readonly command?: string | undefined
}

type Listener = (period: Period) => Effect.Effect<void>

export interface WriteLogService {
  /** Marks the time in which `loop` may be changing files. */
  readonly during: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** The same, for as long as a shell command runs. */
  readonly running: <A, E, R>(
    effect: Effect.Effect<A, E, R>,
    what: Pick<Period, "kind" | "command">,
  ) => Effect.Effect<A, E, R>
  /** Marks a file tool's write. */
  readonly writing: <A, E, R>(path: string, write: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** The paths that file tools have written. */
  readonly written: () => ReadonlyArray<string>
  /** In the order in which they began. One that is under way ends at infinity. */
  readonly periods: ReadonlyArray<Period>
  /** Whether a file tool wrote to a path on top of a change that a user had made since `since`. */
  readonly builtOnOthers: (path: string, since: number) => boolean
  /** Reports each period as it grows, so that it can be stored and survive a kill. */
  readonly watch: (listener: Listener) => Effect.Effect<void, never, Scope.Scope>
}

/** The kernel stamps files from a clock that ticks every few milliseconds. */
const TICK_MS = 10
const HEARTBEAT_MS = 100

const changedAt = (path: string) => statOf(path)?.ctimeMs

export const isOlderThan = (path: string, since: number): boolean => (changedAt(path) ?? since) < since - TICK_MS

/**
 * The periods in which the last change to a path fell, given that it has changed `since` some time. A file that is
 * gone, or that moved along with its folder, has no time to go by: any of the `recent` commands may have done that.
 */
export const periodsOfChange = (
  path: string,
  since: number,
  periods: ReadonlyArray<Period>,
  recent: ReadonlyArray<Period> = [],
): Array<Period> => {
  const time = changedAt(path)
  if (time === undefined || time < since - TICK_MS) return recent.filter((each) => !each.path)
  return periods.filter(
    (each) => each.start <= time && time <= each.end && basename(each.path ?? path) === basename(path),
  )
}

const make = (): WriteLogService => {
  const periods: Array<Period> = []
  /** When a user last changed a file that a file tool then wrote to. */
  const foreignChanges = new Map<string, number>()
  const listeners = new Set<Listener>()
  const tell = (period: Period) => Effect.forEach([...listeners], (listener) => listener(period), { discard: true })

  const noteWrite = (path: string): Period => {
    const time = changedAt(path) ?? 0
    const period = { path, start: time, end: time }
    periods.push(period)
    return period
  }

  const running: WriteLogService["running"] = (effect, what) =>
    Effect.suspend(() => {
      const period = { ...what, start: Date.now() - TICK_MS, end: Number.POSITIVE_INFINITY }
      periods.push(period)
      const tellSoFar = Effect.suspend(() => tell({ ...period, end: Date.now() + 1 }))
      const heartbeat = Effect.forever(Effect.delay(tellSoFar, HEARTBEAT_MS))
      const close = Effect.suspend(() => {
        period.end = Date.now() + 1
        return tell(period)
      })
      return Effect.forkScoped(Effect.interruptible(heartbeat)).pipe(
        Effect.zipRight(effect),
        Effect.scoped,
        Effect.ensuring(close),
      )
    })

  return {
    during: (effect) => running(effect, {}),
    running,
    writing: (path, write) =>
      Effect.suspend(() => {
        const time = changedAt(path)
        if (time !== undefined && periodsOfChange(path, time, periods).length === 0) foreignChanges.set(path, time)
        // An empty period names the path beforehand, so that its temp file can be found after a kill.
        return tell({ path, start: 0, end: 0 }).pipe(
          Effect.zipRight(write),
          Effect.tap(() => tell(noteWrite(path))),
        )
      }),
    written: () => periods.flatMap(({ path }) => path ?? []),
    periods,
    builtOnOthers: (path, since) => (foreignChanges.get(path) ?? 0) > since + 1,
    watch: (listener) =>
      Effect.acquireRelease(
        Effect.sync(() => listeners.add(listener)),
        () => Effect.sync(() => listeners.delete(listener)),
      ),
  }
}

/** Tells `loop`'s changes from those that a user makes meanwhile, so that going back never takes theirs along. */
export class WriteLog extends Context.Tag("loop/WriteLog")<WriteLog, WriteLogService>() {
  static readonly layer = Layer.sync(WriteLog, make)
}
