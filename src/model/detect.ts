import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import type { Variables } from "../domain/Environment.ts"
import { SetupError } from "../domain/errors.ts"
import type { SettingsValue } from "../domain/Settings.ts"
import { User } from "../host/User.ts"
import { catalog, splitModelId } from "./catalog.ts"
import { lacksProvider, mainProvider, NO_MODEL, namedEndpoint, selectEndpoint } from "./select.ts"

const modelOn = Effect.fnUntraced(function* (provider: string, settings: SettingsValue, env: Variables) {
  const server = Either.getOrUndefined(namedEndpoint(`${provider}/any`, settings, env))
  if (!server) return undefined
  const { firstModel } = yield* Effect.promise(() => import("./servers.ts"))
  const found = yield* firstModel(server)
  const named = splitModelId(settings.model ?? "").model || settings.providers[provider]?.model
  return found && `${provider}/${named || found}`
})

/**
 * The settings, with a model of a running server filled in where they lead to none. It looks only at the provider
 * that is named, if one is. LOOP_PROBE=off stops it from looking at all.
 */
export const withDetectedModel = Effect.fnUntraced(function* (settings: SettingsValue, env: Variables) {
  if (env.LOOP_PROBE === "off" || Either.isRight(selectEndpoint("agent", settings, env))) return settings
  const main = Either.getOrUndefined(mainProvider(settings, env))
  const servers = Object.keys(catalog).filter(
    (name) => catalog[name]?.runs === "server" && (name === main || lacksProvider(settings, env)),
  )
  const found = yield* Effect.forEach(servers, (name) => modelOn(name, settings, env), { concurrency: "unbounded" })
  const model = found.find(Boolean)
  return model ? { ...settings, model } : settings
})

export const keylessModels = {
  local: "download a model that runs on this machine",
  echo: "try the interface with no model",
}

/** Where nothing is set up and someone is there, they may pick a model that needs no key. */
export const withOfferedModel = Effect.fnUntraced(function* (settings: SettingsValue, env: Variables) {
  if (!lacksProvider(settings, env)) return settings
  const user = Option.getOrUndefined(yield* Effect.serviceOption(User))
  const choices = Object.entries(keylessModels).map(([name, what]) => `${name}: ${what}`)
  const answer =
    user && !settings.model
      ? yield* user.ask("No key is set and no local server was found. Which model?", [...choices, "none: quit"])
      : ""
  const model = Object.keys(keylessModels).find((name) => answer.trim().toLowerCase().startsWith(name))
  return model ? { ...settings, model } : yield* new SetupError({ message: NO_MODEL })
})
