import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Settings } from "../domain/Settings.ts"
import { provideDefaults } from "../domain/services.ts"
import { WriteLog } from "../host/WriteLog.ts"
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
  const defaults = Context.pick(
    Tools,
    Models,
    Settings,
    WriteLog,
  )(yield* Effect.context<Tools | Models | Settings | WriteLog>())
  const { aroundRun } = yield* Hooks
  const work = (run: AgentRun) =>
    Effect.flatMap(Tools, (tools) => takeTurns(run, tools)).pipe(provideDefaults(defaults))
  return Agent.of({ run: (run) => aroundRun(run, (prompt) => work({ ...run, prompt })) })
})

export class Agent extends Context.Tag("loop/Agent")<Agent, AgentService>() {
  static readonly layer = Layer.effect(Agent, make)
}
