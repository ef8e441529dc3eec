import * as Context from "effect/Context"
import * as Effect from "effect/Effect"

/**
 * Provides the services that a layer was built with, unless the caller has others under the same tags. So a layer that
 * is merged in later replaces a service for all who use it.
 */
export const provideDefaults =
  <Given>(defaults: Context.Context<Given>) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Given>> =>
    Effect.mapInputContext(effect, (current) => Context.merge(defaults, current) as Context.Context<R>)
