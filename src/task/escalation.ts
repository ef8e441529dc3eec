import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { notice } from "../domain/Event.ts"
import type { LimitReached } from "../domain/errors.ts"
import { type Role, Settings } from "../domain/Settings.ts"
import { Meter } from "../model/Meter.ts"
import { ModelSource } from "../model/ModelSource.ts"
import { Models } from "../model/Models.ts"
import type { RunningTask } from "./RunningTask.ts"

// `--escalate`: when a round fails, a stronger model takes over the files and the conversation.

export const mayEscalate = ({ escalation }: RunningTask): boolean =>
  escalation !== undefined && escalation.afterRound === undefined

/**
 * A model that repeats itself or keeps garbling its replies is stopped. Where a stronger one can take over, that only
 * fails the round, and this gives the veto. The limits on turns and cost still end the task.
 */
export const vetoIfStuck = Effect.fnUntraced(function* (running: RunningTask, stop: LimitReached) {
  if (!mayEscalate(running)) return yield* stop
  yield* (yield* Meter).check("agent")
  return [stop.message]
})

/** Hands the task to the stronger model, and gives the `Models` for the rounds that are left. */
export const escalate = Effect.fnUntraced(function* (running: RunningTask) {
  const { modelFor } = yield* Models
  const { judge_model } = yield* Settings
  const { id } = yield* modelFor("escalation")
  yield* notice(`Round ${running.rounds.length} failed, so ${id} takes over.`)
  // By default the judge is the agent's model. A model of an embedder's has one id, and tells the roles apart itself.
  const handedOver: ReadonlyArray<Role> = judge_model || id === running.model ? ["agent"] : ["agent", "judge"]
  running.escalation = { from: running.model, afterRound: running.rounds.length }
  running.model = id
  running.inText = undefined
  running.assisted = true
  const source = Layer.succeed(ModelSource, {
    modelFor: (role) => modelFor(handedOver.includes(role) ? "escalation" : role),
  })
  return yield* Effect.provide(Models, Layer.provide(Layer.fresh(Models.layer), source))
})
