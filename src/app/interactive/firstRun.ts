import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { keyProviders, storeKey } from "../../config/storedKeys.ts"
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import type { SettingsValue } from "../../domain/Settings.ts"
import { catalog } from "../../model/catalog.ts"
import { keylessModels, withDetectedModel } from "../../model/detect.ts"
import { NO_MODEL } from "../../model/select.ts"
import type { TerminalUi } from "./FrontEnd.ts"

const choices = [
  ...keyProviders.map((name) => ({ value: name, label: name, note: `with your key: ${catalog[name]?.model}` })),
  ...Object.entries(keylessModels).map(([name, note]) => ({ value: name, label: name, note })),
]

/** Asks for a key until one is stored. Gives nothing if the user goes back. */
const askForKey = Effect.fnUntraced(function* (ui: TerminalUi["Type"], provider: string, settings: SettingsValue) {
  while (true) {
    const key = yield* ui.askSecret(`Paste your key for ${provider}`)
    if (key === undefined) return undefined
    const stored = yield* Effect.either(storeKey(provider, key, settings))
    yield* notice(
      Either.isRight(stored) ? `Stored the key. \`loop login ${provider} --remove\` deletes it.` : stored.left.message,
    )
    if (Either.isRight(stored)) return stored.right
  }
})

/** For a user with no model: gives settings that lead to one, from a running server or from what they pick. */
export const firstRun = Effect.fnUntraced(function* (ui: TerminalUi["Type"], given: SettingsValue) {
  const detected = yield* withDetectedModel(given, yield* Environment)
  if (detected.model) return detected
  while (true) {
    const name = yield* ui.pick({ title: "No key is set and no local server was found. Pick a provider", choices })
    if (name === undefined) return yield* new SetupError({ message: NO_MODEL })
    const settings = keyProviders.includes(name) ? yield* askForKey(ui, name, given) : given
    if (settings) return { ...settings, model: name }
  }
})
