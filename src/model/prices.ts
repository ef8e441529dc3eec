import * as Effect from "effect/Effect"
import type { Price, SettingsValue } from "../domain/Settings.ts"
import { noUsage, promptTokens, type Usage } from "../domain/Usage.ts"
import { catalog } from "./catalog.ts"
import type { Endpoint } from "./Provider.ts"
import { claudeVersion } from "./wire/claude.ts"

/** For a hosted model that nobody lists. It is on the dear side, as a limit had better stop early than late. */
export const ASSUMED_PRICE: Price = { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 }

/** This machine, a private network, or a name with no public suffix. */
const nearby =
  /^(127|10|0|192\.168|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(\.\d+)+$|^\[(::1]|f[cde])|^[\w-]+$|\.(localhost|local|lan|internal|home\.arpa|ts\.net)$/

const isOllamaCloud = ({ provider, model }: Endpoint) => provider === "ollama" && /[:-]cloud$/.test(model)

/** Whether somebody is likely to bill for the model. */
export const isHosted = (endpoint: Endpoint): boolean =>
  isOllamaCloud(endpoint) || (URL.canParse(endpoint.baseUrl) && !nearby.test(new URL(endpoint.baseUrl).hostname))

export const atPrice = (price: Price, usage: Usage): number =>
  (usage.input * price.input +
    usage.output * price.output +
    usage.cacheRead * (price.cache_read ?? price.input) +
    usage.cacheWrite * (price.cache_write ?? price.input)) /
  1e6

const loadLibrary = Effect.promise(() => import("./prices.vendor.ts"))

const lookUp = ({ provider, model }: Endpoint, usage: Usage) => {
  const providerId = catalog[provider]?.pricedAs
  if (!providerId) return Effect.succeed(null)
  const tokens = {
    input_tokens: promptTokens(usage),
    output_tokens: usage.output,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
  }
  return Effect.map(loadLibrary, ({ calcPrice }) => calcPrice(tokens, model, { providerId }))
}

const isFree = (endpoint: Endpoint) =>
  catalog[endpoint.provider]?.free && !isOllamaCloud(endpoint) && !endpoint.baseUrl.includes("//ollama.com")

/** In dollars, from the config or else the price library's bundled data. Null where the price is unknown. */
export const costOf = (
  endpoint: Endpoint,
  prices: SettingsValue["prices"],
  usage: Usage,
): Effect.Effect<number | null> => {
  const own = prices[`${endpoint.provider}/${endpoint.model}`]
  if (own) return Effect.succeed(atPrice(own, usage))
  return isFree(endpoint)
    ? Effect.succeed(0)
    : Effect.map(lookUp(endpoint, usage), (price) => price?.total_price ?? null)
}

/** For a model that is newer than the price library's data, or that it lists with no window. */
const windowOfFamily = (model: string): number | undefined => {
  if (claudeVersion(model) >= 4.6 || /gemini-/.test(model)) return 1_000_000
  return claudeVersion(model) > 0 ? 200_000 : undefined
}

/**
 * The model's window, where it is known. Some models cost more for every token of a request past some size. For
 * those it is cut so that compaction, which starts at `threshold` of it, starts at that size.
 */
export const listedWindow = (endpoint: Endpoint, threshold: number): Effect.Effect<number | undefined> =>
  Effect.map(lookUp(endpoint, noUsage), (listed) => {
    const window = listed?.model.context_window ?? windowOfFamily(endpoint.model)
    const price = listed?.model_price.input_mtok
    const dearFrom = typeof price === "object" ? price.tiers[0]?.start : undefined
    return window && dearFrom ? Math.min(window, Math.floor(dearFrom / threshold)) : window
  })
