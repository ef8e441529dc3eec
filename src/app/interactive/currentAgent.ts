import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type EventSink, Events } from "../../domain/Event.ts"
import { askingAgentLayer } from "../../layers.ts"

/** Skills, subagents and AGENTS.md may change during an interaction, and an MCP server may come up late. */
export const makeCurrentAgent = Effect.gen(function* () {
  const build = Effect.scoped(Layer.build(Layer.fresh(askingAgentLayer())))
  const said = new Set<string>()
  const sayingOnce =
    (sink: EventSink): EventSink =>
    (event) => {
      const key = JSON.stringify(event)
      if (said.has(key)) return Effect.void
      said.add(key)
      return sink(event)
    }
  // What is wrong with the files now has been said at start-up.
  let latest = yield* Effect.provideService(
    build,
    Events,
    sayingOnce(() => Effect.void),
  )

  const rebuild = Effect.gen(function* () {
    latest = yield* Effect.provideService(build, Events, sayingOnce(yield* Events))
    return latest
  })

  return {
    /** Runs an effect with the tools and instructions that there are now. */
    afresh: <A, E, R>(effect: Effect.Effect<A, E, R>) =>
      Effect.flatMap(rebuild, (agent) => Effect.provide(effect, agent)),
    /** The same with those that were last found, which takes no look at the disk. */
    asLastFound: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.suspend(() => Effect.provide(effect, latest)),
  }
})
