import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Environment } from "../domain/Environment.ts"
import { SetupError } from "../domain/errors.ts"
import { join } from "../domain/path.ts"
import type { SettingsValue } from "../domain/Settings.ts"
import { decodeText } from "../domain/text.ts"
import {
  credentialNames,
  credentialsFolder,
  readCredential,
  removeCredential,
  writeCredential,
} from "../host/credentials.ts"
import { Secrets } from "../host/Secrets.ts"
import { catalog } from "../model/catalog.ts"
import { namedEndpoint } from "../model/select.ts"
import type { Source } from "./sources.ts"

const fileOf = (provider: string) => `${provider}.key`

/** The providers that need nothing but a key, in the catalog's order. */
export const keyProviders = Object.keys(catalog).filter((name) => catalog[name]?.baseUrl && !catalog[name].keyOptional)

/** The stored keys, as the weakest sources of settings. */
export const storedKeySources = Effect.gen(function* () {
  const [names, folder] = yield* Effect.zip(credentialNames, credentialsFolder)
  return yield* Effect.forEach(
    Object.keys(catalog).filter((provider) => names.includes(fileOf(provider))),
    (provider) =>
      Effect.map(
        readCredential(fileOf(provider)),
        (api_key): Source => ({
          origin: join(folder, fileOf(provider)),
          values: { providers: { [provider]: { api_key } } },
        }),
      ),
  )
})

/** A key is often copied with its quotes, or with the whole `export NAME=…` line. */
const keyIn = (pasted: string): string =>
  decodeText(Buffer.from(pasted))
    .trim()
    .replace(/^(export\s+)?[A-Z_]+_(KEY|TOKEN\w*)=/, "")
    .replace(/^(["'])(.*)\1$/, "$2")

/**
 * Stores a provider's key for every project, and gives the settings with it. A key that the provider refuses is not
 * stored. If the provider cannot be asked, it is stored all the same.
 */
export const storeKey = Effect.fn("storeKey")(function* (provider: string, pasted: string, settings: SettingsValue) {
  const key = keyIn(pasted)
  if (!/^[!-~]{1,8192}$/.test(key))
    return yield* new SetupError({ message: "That is not a key: a key is one word of plain characters." })
  ;(yield* Secrets).learn({ STORED_API_KEY: key })
  const apiKey = Redacted.make(key)
  const providers = { ...settings.providers, [provider]: { ...settings.providers[provider], api_key: apiKey } }
  const withKey: SettingsValue = { ...settings, providers }

  const endpoint = yield* namedEndpoint(`${provider}/any`, withKey, yield* Environment)
  const { modelsAt } = yield* Effect.promise(() => import("../model/list.ts"))
  yield* Effect.catchAll(modelsAt({ ...endpoint, apiKey, keyVariable: "the key" }), ({ fault, message }) =>
    fault === "key" ? new SetupError({ message: `${message} Nothing was stored.` }) : Effect.void,
  )
  yield* writeCredential(fileOf(provider), key)
  return withKey
})

export const removeKey = (provider: string) => removeCredential(fileOf(provider))
