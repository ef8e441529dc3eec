import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Variables } from "../domain/Environment.ts"
import type { ProviderError } from "../domain/errors.ts"
import type { SettingsValue } from "../domain/Settings.ts"
import { catalog } from "./catalog.ts"
import type { Endpoint } from "./Provider.ts"
import { mainProvider, namedEndpoint, readyProviders } from "./select.ts"
import { isChatModel, listOf } from "./servers.ts"
import { headersFor as anthropicHeaders } from "./wire/anthropic.ts"
import { headersFor as geminiHeaders } from "./wire/gemini.ts"
import { askForJson, bearer } from "./wire/http.ts"

/** One model, in any provider's list. */
interface Listed {
  id?: string
  name?: string
  /** OpenRouter's. */
  supported_parameters?: Array<string>
  /** Gemini's. */
  supportedGenerationMethods?: Array<string>
}

const requestFor = (endpoint: Endpoint) => {
  if (endpoint.provider === "anthropic") return { path: "/models?limit=1000", headers: anthropicHeaders(endpoint) }
  if (endpoint.provider === "google") return { path: "/models?pageSize=1000", headers: geminiHeaders(endpoint) }
  return { path: endpoint.provider === "ollama" ? "/api/tags" : "/models", headers: bearer(endpoint) }
}

const lacks = (list: Array<string> | undefined, item: string) => Array.isArray(list) && !list.includes(item)

/** Azure lists what could be deployed, not what is, and Bedrock lists its models on another service. */
const hasList = (provider: string) =>
  !["azure", "bedrock"].includes(provider) && catalog[provider]?.runs !== "in-process"

/** The names of the models that a provider says it has, less those that cannot be an agent. */
export const modelsAt = (endpoint: Endpoint): Effect.Effect<Array<string>, ProviderError> =>
  hasList(endpoint.provider)
    ? Effect.map(
        askForJson<{ data?: Array<Listed>; models?: Array<Listed> }>(endpoint, requestFor(endpoint), 5),
        (all) =>
          listOf(all?.data ?? all?.models)
            .filter((each) => !lacks(each.supported_parameters, "tools"))
            .filter((each) => !lacks(each.supportedGenerationMethods, "generateContent"))
            .map(({ id, name }) => id ?? name)
            .filter(isChatModel)
            .map((name) => (endpoint.provider === "google" ? name.replace(/^models\//, "") : name)),
      )
    : Effect.succeed([])

export interface ModelList {
  /** Each as `provider/model`. They come from servers, so pass them through `printable`. */
  readonly models: ReadonlyArray<string>
  /** Why a provider gave no list. */
  readonly problems: ReadonlyArray<string>
}

/**
 * The models to pick from: those of the provider in use, of the others that are set up, and of the servers that run
 * on this machine. Each provider's default comes first, also where it gives no list.
 */
export const listModels = Effect.fn("listModels")(function* (settings: SettingsValue, env: Variables) {
  const setUp = [Either.getOrUndefined(mainProvider(settings, env)) ?? [], readyProviders(settings, env)].flat()
  const probed = Object.keys(catalog).filter((name) => catalog[name]?.runs === "server" && env.LOOP_PROBE !== "off")
  const problems: Array<string> = []

  const listFor = Effect.fnUntraced(function* (provider: string) {
    const endpoint = Either.getOrUndefined(namedEndpoint(`${provider}/any`, settings, env))
    if (!endpoint) return []
    const listed = yield* Effect.either(modelsAt(endpoint))
    if (Either.isLeft(listed) && setUp.includes(provider)) problems.push(listed.left.message)
    const names = Either.getOrElse(listed, (): Array<string> => [])
    const usual = [settings.providers[provider]?.model, catalog[provider]?.model, catalog[provider]?.cheapModel]
    const first = usual.flatMap((name) => (name && (names.length === 0 || names.includes(name)) ? name : []))
    return [...new Set([...first, ...names])].map((name) => `${provider}/${name}`)
  })

  const lists = yield* Effect.forEach(new Set([...setUp, ...probed]), listFor, { concurrency: "unbounded" })
  return { models: lists.flat(), problems } satisfies ModelList
})
