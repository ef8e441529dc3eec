import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SetupError } from "../../domain/errors.ts"
import { customAgentLayer, warnOfConfig } from "../../layers.ts"
import { recoverAtStart } from "../../task/isolate/recoverAtStart.ts"
import { runTask } from "../../task/runTask.ts"
import { fromCustomTool } from "./customTool.ts"
import { optionsLayer } from "./optionsLayer.ts"
import type { AgentOptions, TaskOptions } from "./types.ts"

const isolation = Effect.promise(() => import("../../task/isolate/runIsolated.ts"))

/** Builds an agent in the current scope, and gives the function that runs a task on it. */
export const openAgent = Effect.fnUntraced(function* (options: AgentOptions) {
  const base = yield* Layer.build(optionsLayer(options))
  yield* Effect.provide(recoverAtStart(options.directory ?? "."), base)
  yield* Effect.provide(warnOfConfig, base)

  const tools = yield* Effect.forEach(options.tools ?? [], fromCustomTool)
  const agent = customAgentLayer({ tools, systemPrompt: options.systemPrompt })
  // Each isolated task has a worktree, and so an agent, of its own.
  const lasting = options.isolate ? undefined : yield* Effect.provide(Layer.build(agent), base)

  return Effect.fnUntraced(function* ({
    task: text,
    successCriteria = [],
    failureCriteria = [],
    testCommand,
  }: TaskOptions) {
    if (typeof text !== "string" || text.trim() === "") return yield* new SetupError({ message: "No task was given." })
    const task = {
      text,
      success: successCriteria,
      failure: failureCriteria,
      testCommand,
    }
    return yield* lasting ? Effect.provide(runTask(task), lasting) : (yield* isolation).runIsolated(agent, task)
  }, Effect.provide(base))
})
