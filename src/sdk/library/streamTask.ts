import * as Effect from "effect/Effect"
import * as Mailbox from "effect/Mailbox"
import * as Stream from "effect/Stream"
import { type Event, Events } from "../../domain/Event.ts"
import type { SetupError } from "../../domain/errors.ts"
import type { Task } from "../../domain/Task.ts"
import { type RunOptions, runTask, type TaskServices } from "../../task/runTask.ts"

/** A task as its events, of which the last is its `result`. Leaving the stream early interrupts the task. */
export const streamTask = (task: Task, options?: RunOptions): Stream.Stream<Event, SetupError, TaskServices> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const mailbox = yield* Mailbox.make<Event, SetupError>()
      const running = Effect.provideService(runTask(task, options), Events, (event) => mailbox.offer(event))
      yield* Effect.forkScoped(Effect.interruptible(Mailbox.into(running, mailbox)))
      return Mailbox.toStream(mailbox)
    }),
  )
