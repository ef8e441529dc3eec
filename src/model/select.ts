import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import type { Variables } from "../domain/Environment.ts"
import { SetupError } from "../domain/errors.ts"
import type { Role, SettingsValue } from "../domain/Settings.ts"
import { expander } from "../domain/variables.ts"
import { catalog, type ProviderEntry, providerName, splitModelId } from "./catalog.ts"
import type { Endpoint } from "./Provider.ts"

const refuse = (message: string) => Either.left(new SetupError({ message }))

const unknownProvider = (name: string) =>
  refuse(`Unknown provider "${name}". The providers are: ${Object.keys(catalog).join(", ")}.`)

export const NO_MODEL = `No model is set up. Do one of these:
  Set a key, such as OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY.
  Start Ollama or LM Studio, or name a server: -m compat/MODEL --base-url http://localhost:8080/v1
  Download a model that runs on this machine: -m local
  Try the interface with no model: -m echo`

/** The key, and where it came from or should come from. */
const keyFor = (provider: string, settings: SettingsValue, env: Variables) => {
  const variables = catalog[provider]?.keyVariables ?? []
  const variable = variables.find((name) => env[name]?.trim())
  if (variable) return { apiKey: Redacted.make(env[variable]?.trim() ?? ""), keyVariable: variable }
  const configured = Redacted.value(settings.providers[provider]?.api_key ?? Redacted.make("")).trim()
  return configured
    ? { apiKey: Redacted.make(configured), keyVariable: `providers.${provider}.api_key` }
    : { apiKey: undefined, keyVariable: variables[0] }
}

/** The providers that have a key, or a server in the config. */
export const readyProviders = (settings: SettingsValue, env: Variables): Array<string> =>
  Object.keys(catalog).filter((name) => keyFor(name, settings, env).apiKey || settings.providers[name]?.base_url)

/** The config's headers, then those in the provider's variable. */
const headersFor = (provider: string, settings: SettingsValue, env: Variables) => {
  const missing = new Set<string>()
  const configured = Object.entries(settings.providers[provider]?.headers ?? {}).map(
    ([name, value]) => `${name}:${expander(env, missing)(Redacted.value(value))}`,
  )
  if (missing.size > 0) return refuse(`providers.${provider}.headers needs ${[...missing].join(" and ")} to be set.`)
  const variable = catalog[provider]?.headersVariable
  const lines = [...configured, ...(env[variable ?? ""]?.split("\n") ?? [])].map((line) => line.trim()).filter(Boolean)
  const headers: Record<string, string> = {}
  for (const line of lines) {
    const [, name, value] = /^([\w.-]+) *:([\t -~]*)$/.exec(line) ?? []
    if (!name || value === undefined) {
      const places = [`providers.${provider}.headers`, variable ?? []].flat().join(" or ")
      return refuse(`A header in ${places} is not a name, a colon and one line of plain characters.`)
    }
    headers[name.toLowerCase()] = value.trim()
  }
  return Either.right(lines.length > 0 ? Redacted.make(headers) : undefined)
}

/** The provider of `--model`: the one named, else the server given, else the first that has a key. */
const findProvider = (settings: SettingsValue, env: Variables): Either.Either<string | undefined, SetupError> => {
  if (settings.provider) {
    const named = providerName(settings.provider)
    return named ? Either.right(named) : unknownProvider(settings.provider)
  }
  const prefixed = settings.model && splitModelId(settings.model).provider
  if (prefixed) return Either.right(prefixed)
  if (settings.base_url) return Either.right("compat")
  if (settings.model?.includes("/")) return unknownProvider(settings.model.replace(/\/.*/, ""))
  const ready = readyProviders(settings, env)
  // With several keys, `-m claude-opus-5-5` means the provider whose own models are named like that.
  const family = /^[a-z]+-/.exec(settings.model ?? "")?.[0]
  return Either.right(ready.find((name) => family && catalog[name]?.model?.startsWith(family)) ?? ready[0])
}

export const mainProvider = (settings: SettingsValue, env: Variables): Either.Either<string, SetupError> =>
  Either.flatMap(findProvider(settings, env), (found) => (found ? Either.right(found) : refuse(NO_MODEL)))

/** Whether nothing at all is set up, as against something that is set up wrongly. */
export const lacksProvider = (settings: SettingsValue, env: Variables): boolean =>
  Either.match(findProvider(settings, env), { onLeft: () => false, onRight: (found) => found === undefined })

/**
 * The same settings, with `base_url` put under the provider that it was given for. Use it before changing the model:
 * left at the top, the address would follow the new model, and that provider's key would be sent there.
 */
export const withBaseUrlPinned = (settings: SettingsValue): SettingsValue => {
  const { base_url, providers } = settings
  // Where there is a `base_url`, no variable has a say in the provider.
  const own = Either.getOrUndefined(mainProvider(settings, {}))
  const pinned = own && base_url ? { ...providers, [own]: { ...providers[own], base_url } } : providers
  return { ...settings, base_url: undefined, providers: pinned }
}

/** OLLAMA_HOST may leave out the scheme and the port, and people paste Ollama's `/v1` address too. */
const ollamaUrl = (given: string) =>
  (given.includes("://")
    ? given
    : `http://${given.replace(/^(?=:)/, "127.0.0.1").replace(/^[^:/]+$/, "$&:11434")}`
  ).replace(/\/(v1|api)\/*$/, "")

const baseUrlFor = (provider: string, entry: ProviderEntry, custom: string | undefined) => {
  if (entry.runs === "in-process") return Either.right("")
  const given = custom?.trim() || entry.baseUrl
  if (!given) return refuse(`${provider} needs a server. Give its address with --base-url or ${entry.baseUrlVariable}.`)
  const url = provider === "ollama" ? ollamaUrl(given) : given
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    return refuse(`The base URL of ${provider} must look like http://localhost:8080/v1.`)
  }
  const [address = "", query] = url.split("?")
  const base = address.replace(/\/+$/, "")
  const versioned = !entry.apiPath || /\/v\d\w*$/.test(base) ? base : base.replace(/\/openai$/, "") + entry.apiPath
  return Either.right(query ? `${versioned}?${query}` : versioned)
}

/** `own` is a role's own choice of model. Without one, the role follows `--model`. */
const endpointFor = (own: string | undefined, isCheap: boolean, settings: SettingsValue, env: Variables) =>
  Either.gen(function* () {
    const main = mainProvider(settings, env)
    const named = splitModelId(own ?? settings.model ?? "")
    const provider = (own && named.provider) || (yield* main)
    const entry = catalog[provider]
    if (!entry) return yield* unknownProvider(provider)
    const tuning = settings.providers[provider] ?? {}

    // With `--provider openrouter -m openai/gpt-5.5`, the prefix belongs to the model's name.
    const chosen = named.provider === provider ? named.model : (own ?? settings.model)
    const isMain = provider === Either.getOrUndefined(main)
    const custom = (isMain && settings.base_url) || tuning.base_url || env[entry.baseUrlVariable ?? ""]
    // Only the provider's own service is sure to have its cheap model.
    const model = (isCheap && !custom && entry.cheapModel) || chosen || tuning.model || entry.model
    if (!model) return yield* refuse(`Name a model for ${provider}: -m ${provider}/MODEL`)
    const baseUrl = yield* baseUrlFor(provider, entry, custom)

    const { apiKey, keyVariable } = keyFor(provider, settings, env)
    if (!apiKey && keyVariable && !entry.keyOptional && !custom) {
      return yield* refuse(`${provider} needs a key. Set ${keyVariable}.`)
    }
    if (apiKey && /[^ -~]/.test(Redacted.value(apiKey))) {
      return yield* refuse(`${keyVariable} holds a line break or a character that no key has. Paste it again.`)
    }

    return {
      provider,
      model,
      baseUrl,
      apiKey,
      keyVariable,
      headers: yield* headersFor(provider, settings, env),
      maxTokens: tuning.max_tokens,
      contextWindow: tuning.context_window,
      idleSeconds: tuning.idle_timeout ?? (entry.runs ? 600 : 300),
    } satisfies Endpoint
  })

export const selectEndpoint = (
  role: Role,
  settings: SettingsValue,
  env: Variables,
): Either.Either<Endpoint, SetupError> => {
  const own = role === "agent" || role === "summary" ? undefined : settings[`${role}_model`]
  return endpointFor(own, role === "summary", settings, env)
}

/** The endpoint of a model that is named by itself, such as the fallback. */
export const namedEndpoint = (
  id: string,
  settings: SettingsValue,
  env: Variables,
): Either.Either<Endpoint, SetupError> => endpointFor(id, false, settings, env)
