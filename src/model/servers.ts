import * as Effect from "effect/Effect"
import { type Endpoint, OLLAMA_WINDOW } from "./Provider.ts"
import { inquire } from "./wire/http.ts"

// What self-hosted servers can say of themselves. Any program may be on the port, so no answer's shape is trusted.

interface Listed {
  id?: string
  owned_by?: string
  max_model_len?: number
  context_length?: number
  context_window?: number
}

interface Shown {
  capabilities?: Array<string>
  model_info?: Record<string, unknown>
}

export const listOf = <A>(list: Array<A> | undefined): Array<A> => (Array.isArray(list) ? list.filter(Boolean) : [])

const listed = (endpoint: Endpoint) =>
  Effect.map(inquire<{ data?: Array<Listed> }>(endpoint, "/models"), (answer) => listOf(answer?.data))

const show = (endpoint: Endpoint, model: string) => inquire<Shown>(endpoint, "/api/show", { model })

const otherKinds =
  /embed|rerank|whisper|tts|transcribe|realtime|moderation|dall-e|gpt-image|gpt-audio|sora|babbage|davinci/i

export const isChatModel = (name: unknown): name is string => typeof name === "string" && !otherKinds.test(name)

/** The newest that takes tools. One that Ollama serves from its cloud is never chosen unasked. */
const ollamaModel = Effect.fnUntraced(function* (endpoint: Endpoint) {
  const tags = yield* inquire<{ models?: Array<{ name?: string; remote_host?: string }> }>(endpoint, "/api/tags")
  const names = listOf(tags?.models).flatMap(({ name, remote_host }) => (isChatModel(name) && !remote_host ? name : []))
  for (const name of names) if (listOf((yield* show(endpoint, name))?.capabilities).includes("tools")) return name
  return names[0]
})

/** The model to use on a server, where none was named. */
export const firstModel = (endpoint: Endpoint): Effect.Effect<string | undefined> =>
  endpoint.provider === "ollama"
    ? ollamaModel(endpoint)
    : Effect.map(listed(endpoint), (models) => models.map(({ id }) => id).find(isChatModel))

const ollamaWindow = Effect.fnUntraced(function* (endpoint: Endpoint) {
  const facts = (yield* show(endpoint, endpoint.model))?.model_info ?? {}
  const trained = Number(facts[`${facts["general.architecture"]}.context_length`]) || Number.POSITIVE_INFINITY
  return Math.min(trained, endpoint.contextWindow ?? OLLAMA_WINDOW)
})

/** Under this many parameters, a model that takes tools still calls them badly. */
export const FEW_PARAMETERS = 3.5e9

export const isOllamaModelWeak = (endpoint: Endpoint): Effect.Effect<boolean> =>
  Effect.map(show(endpoint, endpoint.model), (shown) => {
    const size = Number(shown?.model_info?.["general.parameter_count"])
    const lacksTools = Array.isArray(shown?.capabilities) && !shown.capabilities.includes("tools")
    return lacksTools || (size > 0 && size < FEW_PARAMETERS)
  })

type Loaded = { id?: string; config?: { context_length?: number } }

/** The window that the model is loaded with, which is often far less than it was trained for. */
export const reportedWindow = Effect.fnUntraced(function* (endpoint: Endpoint) {
  if (endpoint.provider === "ollama") return yield* ollamaWindow(endpoint)
  const models = yield* listed(endpoint)
  const model = models.find(({ id }) => id === endpoint.model) ?? (models.length === 1 ? models[0] : undefined)
  const root = { ...endpoint, baseUrl: endpoint.baseUrl.replace(/\/v1$/, "") }

  if (model?.owned_by === "llamacpp") {
    const path = `/props?model=${encodeURIComponent(endpoint.model)}`
    const props = yield* inquire<{ default_generation_settings?: { n_ctx?: number } }>(root, path)
    return props?.default_generation_settings?.n_ctx
  }
  // LM Studio.
  if (model?.owned_by === "organization_owner") {
    const answer = yield* inquire<{ models?: Array<{ loaded_instances?: Array<Loaded> }> }>(root, "/api/v1/models")
    const loaded = listOf(answer?.models).flatMap((each) => listOf(each.loaded_instances))
    return loaded.find(({ id }) => id === model.id)?.config?.context_length
  }
  return model?.max_model_len ?? model?.context_length ?? model?.context_window
})
