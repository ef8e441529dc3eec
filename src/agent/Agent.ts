import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../domain/Settings.ts"
import { type ModelFailure, Models } from "../model/Models.ts"
import type { AgentRun } from "./AgentRun.ts"
import { Hooks } from "./tools/Hooks.ts"
import { Tools } from "./tools/Tools.ts"
import { takeTurns } from "./turns.ts"

export interface AgentService {
  /** Takes turns until the model has an answer. */
  readonly run: (run: AgentRun) => Effect.Effect<string, ModelFailure>
}

const make = Effect.gen(function* () {
  const tools = yield* Tools
  const services = Context.make(Models, yield* Models).pipe(Context.add(Settings, yield* Settings))
  const { aroundRun } = yield* Hooks
  return Agent.of({
    run: (run) => aroundRun(run, (prompt) => Effect.provide(takeTurns({ ...run, prompt }, tools), services)),
  })
})

export class Agent extends Context.Tag("loop/Agent")<Agent, AgentService>() {
  static readonly layer = Layer.effect(Agent, make)
}
