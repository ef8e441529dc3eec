import * as Effect from "effect/Effect"
import { oneLine } from "../../domain/text.ts"
import type { Secrets } from "../../host/Secrets.ts"
import { type Period, WriteLog } from "../../host/WriteLog.ts"
import { claim, taskUnderWay, UNFINISHED } from "../../storage/changes.ts"
import { Storage } from "../../storage/Storage.ts"

/** A line is written ten times a second while a command runs. */
const MAX_COMMAND = 500

/**
 * Until the scope ends, writes down when a task may change files. So it can be undone even if it is killed or runs
 * out of disk, and other tasks in the same folder can tell its changes from theirs.
 */
export const leaveTrail = Effect.fnUntraced(function* (taskId: string, before: string, since: number) {
  const services = yield* Effect.context<Storage | Secrets>()
  const storage = yield* Storage
  const writeLog = yield* WriteLog
  const name = `task-${taskId}`
  const lineOf = ({ command, ...period }: Period) => ({
    ...period,
    before,
    since,
    end: Math.min(period.end, Date.now() + 1),
    command: command && oneLine(command, MAX_COMMAND),
  })
  yield* claim(name)
  yield* writeLog.watch((period) =>
    taskUnderWay(name).append(lineOf(period)).pipe(Effect.ignore, Effect.provide(services)),
  )
  const otherTrails = Effect.map(storage.list(UNFINISHED), (names) =>
    names.filter((each) => each.startsWith("task-") && each !== name).map(taskUnderWay),
  )
  // Most trails have no line of another task's, and a long one takes a while to decode.
  const ownLines = Effect.flatMap(storage.read(`${UNFINISHED}/${name}`), (text) =>
    text?.includes('"foreign":') ? taskUnderWay(name).read : Effect.succeed([]),
  )

  return {
    /** The periods of the other tasks that run, or have run, meanwhile. */
    foreign: Effect.gen(function* () {
      const live = (yield* Effect.forEach(yield* otherTrails, ({ read }) => read)).flat()
      const isRunning = ({ path, end }: Period) => !path && Date.now() - end < 250
      return [
        ...(yield* ownLines).filter(({ foreign }) => foreign),
        // A command's last line may be a heartbeat behind.
        ...live
          .filter(({ foreign }) => !foreign)
          .map((each) => (isRunning(each) ? { ...each, end: Date.now() } : each)),
      ]
    }).pipe(Effect.provide(services)),
    /** Hands the task's periods on to those that still run, and removes the trail. */
    remove: Effect.gen(function* () {
      for (const { append } of yield* otherTrails) {
        for (const period of writeLog.periods)
          if (period.end >= since) yield* append({ ...lineOf(period), foreign: true })
      }
    }).pipe(Effect.ignore, Effect.zipRight(taskUnderWay(name).remove), Effect.ignore, Effect.provide(services)),
  }
})

export type Trail = Effect.Effect.Success<ReturnType<typeof leaveTrail>>
