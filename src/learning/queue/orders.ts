import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as RcMap from "effect/RcMap"
import * as Schema from "effect/Schema"
import manifest from "../../../package.json" with { type: "json" }
import { Environment } from "../../domain/Environment.ts"
import { Events } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { explain } from "../../domain/json.ts"
import { Settings, type SettingsValue } from "../../domain/Settings.ts"
import { splitModelId } from "../../model/catalog.ts"
import { ModelSource } from "../../model/ModelSource.ts"
import { Models, type ModelsService } from "../../model/Models.ts"
import { mainProvider, withBaseUrlPinned } from "../../model/select.ts"
import { type AgentLayer, Replayer } from "../replay/Replayer.ts"
import { Order, Terms } from "./protocol.ts"

const refuse = (message: string) => new SetupError({ message })

/** The worker's settings under a job's terms. */
const underTerms = (own: SettingsValue, terms: Terms): SettingsValue => ({
  ...withBaseUrlPinned(own),
  ...terms,
  // JSON has no way to say that there is no limit.
  timeout: terms.timeout,
  prices: { ...own.prices, ...terms.prices },
  provider: undefined,
  // Another model's score must not pass for this one's.
  fallback_model: undefined,
})

/** Fails if the models answer nothing at all here, as with a wrong key. */
const connectionTest = ({ generate }: ModelsService) =>
  Effect.forEach(["agent", "judge"] as const, (role) =>
    generate(role, {
      system: "This is a connection test.",
      messages: [{ role: "user", text: "Reply with: OK" }],
      tools: [],
    }),
  ).pipe(
    // The caller's money has run out, which it knows.
    Effect.catchTag("LimitReached", () => Effect.void),
    Effect.provideService(Events, () => Effect.void),
  )

/** Gives a function that checks a job's data, and finds the `Replayer` for its terms. It fails if this worker cannot do it. */
export const makeOrderCheck = Effect.fnUntraced(function* (agent: AgentLayer) {
  const own = yield* Settings
  const env = yield* Environment

  /** A local model is a file to read or a download, and that is for the worker's owner to choose. */
  const checkLocal = Effect.fnUntraced(
    function* (id = "") {
      if (splitModelId(id).provider !== "local") return
      const isLocal = Either.getOrUndefined(mainProvider(own, env)) === "local" || own.judge_model?.startsWith("local")
      const models = isLocal ? yield* Effect.forEach(["agent", "judge"] as const, (yield* ModelSource).modelFor) : []
      if (!models.some((model) => model.id === id))
        return yield* refuse(`it runs ${id} only if started with that model.`)
    },
    Effect.provide(Layer.fresh(ModelSource.layer)),
  )

  // Jobs on the same terms share their models: a local one is slow to load.
  const replayers = yield* RcMap.make({
    idleTimeToLive: "10 minutes",
    lookup: Effect.fnUntraced(function* (key: string) {
      const terms = Schema.decodeSync(Schema.parseJson(Terms))(key)
      yield* Effect.forEach([terms.model, terms.judge_model], (id) => checkLocal(id))
      const services = yield* Layer.merge(Replayer.layer(agent), Models.layer).pipe(
        Layer.provideMerge(ModelSource.layer),
        Layer.provide(Layer.succeed(Settings, underTerms(own, terms))),
        Layer.fresh,
        Layer.build,
      )
      yield* Effect.forEach(["agent", "judge"] as const, Context.get(services, ModelSource).modelFor)
      return { replayer: Context.get(services, Replayer), testModels: connectionTest(Context.get(services, Models)) }
    }),
  })

  return Effect.fnUntraced(function* (data: unknown) {
    const order = yield* Schema.decodeUnknown(Schema.parseJson(Order))(data).pipe(
      Effect.mapError((error) => refuse(`loop ${manifest.version} cannot read the job (${explain(error)}).`)),
    )
    if (order.version !== manifest.version)
      return yield* refuse(
        `it has loop ${manifest.version}, and the job is from ${order.version}. Install the same version.`,
      )
    // Every test would fail there, and the agent would get the blame.
    if (order.dependencies.length > 0 && !own.worker.setup)
      return yield* refuse(
        `the project uses ${order.dependencies.slice(0, 3).join(", ")}, and nothing installs it there. Set worker.setup in the worker's config, or start it with a command like --setup "npm ci".`,
      )
    yield* checkLocal(order.job.settings?.escalation_model)
    const { replayer, testModels } = yield* RcMap.get(replayers, JSON.stringify(order.terms))
    // The terms have named the models.
    const job = { ...order.job, settings: { ...order.job.settings, model: undefined, judge_model: undefined } }
    return { job, bundles: order.bundles, replayer, testModels }
  })
})
