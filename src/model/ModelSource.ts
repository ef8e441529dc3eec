import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Environment } from "../domain/Environment.ts"
import { notice } from "../domain/Event.ts"
import type { SetupError } from "../domain/errors.ts"
import { type Effort, type Role, Settings, type SettingsValue } from "../domain/Settings.ts"
import type { Usage } from "../domain/Usage.ts"
import { catalog } from "./catalog.ts"
import { withDetectedModel, withOfferedModel } from "./detect.ts"
import type { Endpoint, Provider } from "./Provider.ts"
import { ASSUMED_PRICE, atPrice, costOf, isHosted, listedWindow } from "./prices.ts"
import { namedEndpoint, selectEndpoint } from "./select.ts"

export interface Model {
  /** `provider/model`. */
  readonly id: string
  readonly stream: Provider
  readonly cost: (usage: Usage) => Effect.Effect<number | null>
  /** What counts against the limits where the cost is unknown. Without it, nothing does. */
  readonly assumedCost?: (usage: Usage) => number
  /** In tokens. Finding it may load the price library, so ask only when it matters. */
  readonly contextWindow: Effect.Effect<number>
  /** Before the first request, the usual window, where finding the real one would hold that request up. */
  readonly assumedWindow?: () => number | undefined
  /** Awaited before each request, such as a download. */
  readonly prepare?: Effect.Effect<unknown, SetupError>
  /** The effort that the user chose. */
  readonly effort?: Effort
  /** Whether it runs in this process or on a server of the user's own, where tokens cost time and not money. */
  readonly runsHere?: boolean
  /** Whether it is known to make tool calls badly, or not at all. Its server is asked once. */
  readonly isWeakAtTools?: Effect.Effect<boolean>
  /** Takes over when this one keeps failing. */
  readonly fallback?: Model
}

export const DEFAULT_CONTEXT_WINDOW = 128_000

const askServer = (endpoint: Endpoint) =>
  Effect.flatMap(
    Effect.promise(() => import("./servers.ts")),
    ({ reportedWindow }) => reportedWindow(endpoint),
  )

/** Unlike `Effect.cached`, it does not keep an interruption as the answer. */
const remembered = (question: Effect.Effect<boolean>): Effect.Effect<boolean> => {
  let answer: boolean | undefined
  return Effect.gen(function* () {
    answer ??= yield* question
    return answer
  })
}

export type ModelOptions = Pick<Endpoint, "mayDownload">

const make = Effect.fnUntraced(function* (options: ModelOptions) {
  const given = yield* Settings
  const env = yield* Environment
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const models = new Map<Role, Model>()
  let settled: SettingsValue | undefined
  let hasSent = false

  /** The config wins. A server is asked once, and not before the first request, which nothing may hold up. */
  const windowOf = (endpoint: Endpoint): Effect.Effect<number> => {
    let known = endpoint.contextWindow
    const { runs, usualWindow = DEFAULT_CONTEXT_WINDOW } = catalog[endpoint.provider] ?? {}
    const isServer = runs === "server"
    return Effect.gen(function* () {
      if (known === undefined && (hasSent || !isServer)) {
        const found = Number(yield* isServer ? askServer(endpoint) : listedWindow(endpoint, given.compaction.threshold))
        known = found > 0 ? found : usualWindow
      }
      return known ?? usualWindow
    })
  }

  const open = Effect.fnUntraced(function* (selected: Endpoint) {
    const endpoint = { ...selected, ...options }
    const entry = yield* Effect.orDie(Effect.fromNullable(catalog[endpoint.provider]))
    const wire = yield* Effect.promise(entry.wire)
    const stream = wire.connect(endpoint)
    const id = `${endpoint.provider}/${endpoint.model}`
    const hosted = isHosted(endpoint)
    const limits = hosted
      ? `the cost limits count $${ASSUMED_PRICE.input} in and $${ASSUMED_PRICE.output} out for a million tokens`
      : "--max-cost cannot count it"
    const sayUnpriced = yield* Effect.once(
      notice(`${id} has no known price, so ${limits}. Give it one under \`prices\` in the config.`),
    )
    return {
      id,
      stream: (request) => {
        hasSent = true
        return stream(request)
      },
      cost: (usage) =>
        Effect.tap(costOf(endpoint, given.prices, usage), (cost) =>
          cost === null && (hosted || entry.pricedAs) ? sayUnpriced : Effect.void,
        ),
      assumedCost: hosted ? (usage) => atPrice(ASSUMED_PRICE, usage) : undefined,
      contextWindow: wire.contextWindow?.(endpoint) ?? windowOf(endpoint),
      assumedWindow: () => (hasSent || endpoint.contextWindow || entry.runs ? undefined : DEFAULT_CONTEXT_WINDOW),
      prepare: wire.prepare?.(endpoint),
      effort: given.effort,
      runsHere: entry.runs !== undefined && endpoint.provider !== "echo" && !hosted,
      isWeakAtTools: wire.isWeakAtTools && remembered(wire.isWeakAtTools(endpoint)),
    } satisfies Model
  })

  const load = Effect.fnUntraced(function* (role: Role) {
    const loaded = models.get(role)
    if (loaded) return loaded
    // Only a success is kept: a server may be started, or a user be there to ask, the next time.
    settled ??= yield* Effect.interruptible(
      Effect.flatMap(withDetectedModel(given, env), (detected) => withOfferedModel(detected, env)),
    )
    const own = yield* Effect.flatMap(selectEndpoint(role, settled, env), open)
    const { fallback_model } = settled
    const other = fallback_model ? yield* Effect.flatMap(namedEndpoint(fallback_model, settled, env), open) : undefined
    const model: Model = { ...own, fallback: other?.id === own.id ? undefined : other }
    models.set(role, model)
    return model
  })

  return ModelSource.of({ modelFor: (role) => oneAtATime(load(role)) })
})

/** Which model plays each role. Tests and embedders replace this layer. */
export class ModelSource extends Context.Tag("loop/ModelSource")<
  ModelSource,
  { readonly modelFor: (role: Role) => Effect.Effect<Model, SetupError> }
>() {
  static readonly layerWith = (options: ModelOptions) => Layer.effect(ModelSource, make(options))
  static readonly layer = ModelSource.layerWith({})
}

/** Whether the user's own server says that a model is too small to call tools well. */
export const isSmallModel = ({ runsHere, isWeakAtTools }: Pick<Model, "runsHere" | "isWeakAtTools">) =>
  runsHere && isWeakAtTools ? isWeakAtTools : Effect.succeed(false)
