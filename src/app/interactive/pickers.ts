import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Conversation } from "../../agent/context/Conversation.ts"
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { plural } from "../../domain/text.ts"
import { listSessions } from "../../storage/sessions.ts"
import { type Picker, TerminalUi } from "./FrontEnd.ts"
import { Interaction } from "./Interaction.ts"
import { ModelChoice } from "./ModelChoice.ts"

/** Gives the value that was picked. It is empty if the user called it off, and undefined if there was nothing to ask. */
const pickFrom = Effect.fnUntraced(function* <E, R>(making: Effect.Effect<Picker, E, R>) {
  const ui = Option.getOrUndefined(yield* Effect.serviceOption(TerminalUi))
  const picker = ui && (yield* making)
  return ui && picker?.choices.length ? ((yield* ui.pick(picker)) ?? "") : undefined
})

const ago = (ms: number): string => {
  const minutes = Math.floor(ms / 60_000)
  if (minutes >= 48 * 60) return `${plural(Math.floor(minutes / (24 * 60)), "day")} ago`
  if (minutes >= 60) return `${plural(Math.floor(minutes / 60), "hour")} ago`
  return minutes >= 1 ? `${plural(minutes, "minute")} ago` : "just now"
}

export const pickConversation = pickFrom(
  Effect.gen(function* () {
    const current = (yield* Conversation).id
    const now = yield* Clock.currentTimeMillis
    const choices = (yield* listSessions)
      .filter(({ id }) => id !== current)
      .map(({ id, name, title, time }) => ({
        value: id,
        label: name ? `${name}: ${title}` : title || id,
        note: ago(now - Date.parse(time)),
      }))
    return { title: "Carry on a conversation", choices }
  }),
)

export const pickModel = pickFrom(
  Effect.gen(function* () {
    const { model } = (yield* Interaction).state
    const { listModels } = yield* Effect.promise(() => import("../../model/list.ts"))
    const { settings } = (yield* ModelChoice).config()
    const { models, problems } = yield* listModels({ ...settings, model: settings.model ?? model }, yield* Environment)
    yield* Effect.forEach(problems, notice)
    const choices = [...new Set([model ?? [], models].flat())].map((id) => ({
      value: id,
      label: id,
      note: id === model ? "in use" : undefined,
    }))
    return { title: "Switch the model, for this sitting", choices, takesText: true }
  }),
)
