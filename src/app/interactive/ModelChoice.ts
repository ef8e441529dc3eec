import type { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { Config } from "../../config/load.ts"
import { Environment, type Variables } from "../../domain/Environment.ts"
import type { SetupError } from "../../domain/errors.ts"
import { type Effort, Settings, type SettingsValue } from "../../domain/Settings.ts"
import type { Secrets } from "../../host/Secrets.ts"
import { LoadedConfig } from "../../layers.ts"
import { splitModelId } from "../../model/catalog.ts"
import { type Model, type ModelOptions, ModelSource } from "../../model/ModelSource.ts"
import { lacksProvider, mainProvider, withBaseUrlPinned } from "../../model/select.ts"
import { TerminalUi } from "./FrontEnd.ts"

/** `--base-url` and bare model names belong to the provider that they were given for: no key may follow them to another. */
const withModel = (settings: SettingsValue, name: string, env: Variables): SettingsValue => {
  const before = Either.getOrUndefined(mainProvider(settings, env))
  const provider = splitModelId(name).provider ?? before
  if (!before || provider === before) return { ...settings, provider, model: name }
  const pinned = (model: string | undefined) => (model && !splitModelId(model).provider ? `${before}/${model}` : model)
  return {
    ...withBaseUrlPinned(settings),
    provider,
    model: name,
    judge_model: pinned(settings.judge_model),
    reflection_model: pinned(settings.reflection_model),
    escalation_model: pinned(settings.escalation_model),
    fallback_model: pinned(settings.fallback_model),
  }
}

const make = Effect.fnUntraced(function* (options: ModelOptions) {
  const env = yield* Environment
  const scope = yield* Effect.scope
  const services = yield* Effect.context<Layer.Layer.Context<typeof ModelSource.layer>>()
  let config = yield* LoadedConfig
  let source = yield* ModelSource

  const use = Effect.fnUntraced(function* (settings: SettingsValue, origin: string) {
    const built = yield* Layer.buildWithScope(ModelSource.layerWith(options), scope).pipe(
      Effect.provideService(Settings, settings),
      Effect.mapInputContext((callers: Context.Context<never>) => Context.merge(services, callers)),
    )
    const next = Context.get(built, ModelSource)
    const { id } = yield* next.modelFor("agent")
    source = next
    config = { ...config, settings, sources: [...config.sources, { origin, values: { model: settings.model } }] }
    return id
  })

  const switchTo = Effect.fn("ModelChoice.switchTo")((name: string, current: string | undefined) =>
    // A model that was found or picked at the start is in no setting.
    use(withModel({ ...config.settings, model: config.settings.model ?? current }, name, env), "/model"),
  )

  const setUpIfNone = Effect.gen(function* () {
    const ui = Option.getOrUndefined(yield* Effect.serviceOption(TerminalUi))
    if (!ui || config.settings.model || !lacksProvider(config.settings, env)) return
    const { firstRun } = yield* Effect.promise(() => import("./firstRun.ts"))
    yield* use(yield* firstRun(ui, config.settings), "first run")
  })

  const setEffort = (effort: Effort | undefined) => {
    const sources = [...config.sources, { origin: "/effort", values: { effort } }]
    config = { ...config, settings: { ...config.settings, effort }, sources }
  }
  const withEffort = (model: Model): Model => ({
    ...model,
    effort: config.settings.effort,
    fallback: model.fallback && withEffort(model.fallback),
  })

  return Context.make(ModelChoice, { switchTo, setUpIfNone, setEffort, config: () => config }).pipe(
    Context.add(ModelSource, {
      modelFor: (role) => Effect.suspend(() => Effect.map(source.modelFor(role), withEffort)),
    }),
  )
})

/** For `/model` and `/effort`. It stands in front of the `ModelSource`, so the conversation, the tools and their servers all stay. */
export class ModelChoice extends Context.Tag("loop/ModelChoice")<
  ModelChoice,
  {
    /** Gives the model's id. If the model cannot be set up, nothing changes. */
    readonly switchTo: (name: string, current: string | undefined) => Effect.Effect<string, SetupError>
    /** In the UI, where nothing is set up, asks for a provider and its key. */
    readonly setUpIfNone: Effect.Effect<void, SetupError, FileSystem | Secrets>
    readonly setEffort: (effort: Effort | undefined) => void
    readonly config: () => Config
  }
>() {
  static readonly layer = (options: ModelOptions) => Layer.scopedContext(make(options))
}
