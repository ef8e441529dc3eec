import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { isQuestion } from "../../domain/intent.ts"
import { Settings } from "../../domain/Settings.ts"
import { isSmallModel } from "../../model/ModelSource.ts"
import { Models } from "../../model/Models.ts"
import { document } from "../../storage/records.ts"
import type { RunningTask } from "../RunningTask.ts"

// When a model is asked for changes as fenced text, and not as tool calls. See docs/small-models.md.

/** Models that failed with tools here, and then passed in text. */
const textModels = document("text-models.json", Schema.Struct({ models: Schema.Array(Schema.String) }))

const agentModel = Effect.flatMap(Models, (models) => models.modelFor("agent"))

export const startsInText = Effect.gen(function* () {
  const model = yield* agentModel
  const { tool_mode } = yield* Settings
  if (tool_mode !== "auto" || !model.runsHere) return tool_mode === "text"
  if (model.prepare) yield* model.prepare
  if (yield* isSmallModel(model)) return true
  const known = yield* Effect.orElseSucceed(textModels.read, () => undefined)
  return known?.models.includes(model.id) ?? false
})

/** Hosted models all call tools well, and a question may rightly be answered with no call. */
export const maySwitchToText = Effect.fnUntraced(function* ({ task, readOnly }: RunningTask) {
  return (
    (yield* Settings).tool_mode === "auto" &&
    (yield* agentModel).runsHere === true &&
    !isQuestion(task.text) &&
    !readOnly
  )
})

export const rememberTextModel = (id: string) =>
  Effect.ignore(textModels.update((known) => ({ models: [...new Set(known?.models).add(id)] })))
