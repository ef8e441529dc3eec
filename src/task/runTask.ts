import * as Effect from "effect/Effect"
import { Hooks } from "../agent/tools/Hooks.ts"
import { emit } from "../domain/Event.ts"
import { Settings } from "../domain/Settings.ts"
import type { Task, TaskResult } from "../domain/Task.ts"
import { Secrets } from "../host/Secrets.ts"
import { canJudge } from "../model/catalog.ts"
import { Models } from "../model/Models.ts"
import { checkRoom } from "../storage/room.ts"
import { pruneIfDue } from "../storage/upkeep.ts"
import { withinBudget } from "./limits.ts"
import { beginTask, type RunningTask, type RunOptions } from "./RunningTask.ts"
import { playRounds } from "./rounds.ts"
import { type TaskOutcome, wrapUp } from "./wrapUp.ts"

export type { RunOptions, TaskOutcome }

/** A judge that is set up wrongly says so here, before the work is paid for. With `echo`, the task goes unjudged. */
const withJudgeChecked = Effect.fnUntraced(function* <A, E, R>(
  task: Effect.Effect<A, E, R>,
  _: Task,
  options?: RunOptions,
) {
  const settings = yield* Settings
  const models = yield* Models
  const judge = settings.judge && !options?.readOnly && canJudge((yield* models.modelFor("judge")).id)
  return yield* Effect.provideService(task, Settings, { ...settings, judge })
})

/** Work that the result does not hang on. An interrupt skips or ends it, and the result is still given. */
const unlessInterrupted = <E, R>({ status }: TaskResult, extra: Effect.Effect<unknown, E, R>) =>
  status === "interrupted" ? Effect.void : extra.pipe(Effect.interruptible, Effect.exit)

/** The rounds are stored twice: in the conversation and in the episode. */
const bytesStored = ({ task, rounds }: RunningTask) => 2 * JSON.stringify([task, rounds]).length

/**
 * The one way to run a task: the command line, the UI, the library and replays all call it, with different layers.
 *
 * Only the rounds can be interrupted, and however they end becomes a value, an `Exit`. So a task that has begun is
 * always wrapped up, and always ends with a `result` event. Only bad set-up fails it.
 */
export const runTask = Effect.fn("runTask")(
  function* (task: Task, options: RunOptions = {}) {
    const hooks = yield* Hooks
    yield* checkRoom

    const { screenTask, mask } = yield* Secrets
    const text = yield* screenTask(task.text)
    const typed = task.typed === undefined || task.typed === task.text ? undefined : mask(task.typed)
    const running = yield* beginTask({ ...task, text, typed }, options)
    const ending = yield* playRounds(running).pipe(Effect.interruptible, Effect.exit)
    const outcome = yield* wrapUp(running, ending)

    yield* unlessInterrupted(outcome.result, hooks.afterTask(outcome.result))
    yield* emit({ type: "result", ...outcome.result })
    yield* unlessInterrupted(outcome.result, pruneIfDue(bytesStored(running)))
    return outcome
  },
  withJudgeChecked,
  Effect.scoped,
  Effect.uninterruptible,
  withinBudget,
)

/** Every service that a task needs. */
export type TaskServices = Effect.Effect.Context<ReturnType<typeof runTask>>
