import * as Effect from "effect/Effect"
import { ordersChange } from "../../domain/intent.ts"
import { Settings } from "../../domain/Settings.ts"
import { hasCriteria } from "../../domain/Task.ts"
import { Models } from "../../model/Models.ts"
import type { OpenRound, RunningTask } from "../RunningTask.ts"
import { awaitsJudge } from "../rules.ts"

// How a round in text mode is assessed. A small model scores nearly all of its own work 9, right or wrong.

export const UNPROVEN =
  "No failing test shows that this change works, and a small model cannot judge itself. Read the diff, or name a judge with -j."

/** A reply that was meant to change files and did not is a failed try, whatever it says. */
export const vetoesInText = ({ inText, task }: RunningTask, { answer }: OpenRound, changed: ReadonlyArray<string>) => {
  if (!inText?.mayChange || changed.length > 0) return []
  const wasMeantTo = inText.targets.length > 0 || answer.includes("```") || ordersChange(task.text)
  return wasMeantTo ? ["The reply changed no file."] : []
}

/** Whether the judge is the same small model that did the work. */
export const judgesItself = Effect.fnUntraced(function* ({ inText, model }: RunningTask) {
  if (!inText || !(yield* Settings).judge) return false
  return (yield* (yield* Models).modelFor("judge")).id === model
})

/** On a CPU a verdict takes as long as the work, so it is asked for only where it can change the outcome. */
export const isWorthJudging = Effect.fnUntraced(function* (running: RunningTask, isVetoed: boolean) {
  if (!running.inText) return true
  if (isVetoed) return false
  return !(yield* judgesItself(running)) || hasCriteria(running.task) || (yield* awaitsJudge(running))
})

/** Whether only the model's own word says that the task is done. Such work is finished, and has not passed. */
export const lacksProof = Effect.fnUntraced(function* (running: RunningTask) {
  const { task, inText } = running
  const hasProof = hasCriteria(task) || task.testCommand !== undefined || (inText?.targets.length ?? 0) > 0
  return !hasProof && (yield* judgesItself(running))
})
