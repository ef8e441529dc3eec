import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { Events } from "../domain/Event.ts"
import type { Event, TaskResult } from "../domain/public.ts"
import { concludeFailure, resultWithoutWork } from "../task/conclude.ts"
import { openAgent } from "./library/openAgent.ts"
import type { AgentOptions, CustomTool, LoopAgent, TaskOptions, ToolDefinition } from "./library/types.ts"

// The Promise API. This and the bin are the only places where effects are run.

export type * from "../domain/public.ts"
export type * from "./library/types.ts"

/** An agent whose tasks share one conversation. It is built at its first task. */
export const createAgent = (options: AgentOptions = {}): LoopAgent => {
  const scope = Effect.runSync(Scope.make())
  const opened = Effect.uninterruptible(Effect.runSync(Effect.cached(Scope.extend(openAgent(options), scope))))
  const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const closing = new AbortController()

  const run = async (given: string | TaskOptions): Promise<TaskResult> => {
    if (closing.signal.aborted) throw new Error("This agent has been closed.")
    const task = typeof given === "string" ? { task: given } : given
    // An interrupted task gives no value, but it still ends with this event.
    let result: TaskResult | undefined
    const hear = (event: Event) => {
      if (event.type === "result") {
        const { type, ...fields } = event
        result = fields
      }
      for (const listener of new Set([options.onEvent, task.onEvent])) listener?.(event)
    }
    const signal = AbortSignal.any([closing.signal, ...(task.signal ? [task.signal] : [])])
    const running = Effect.flatMap(opened, (perform) => perform(task)).pipe(
      oneAtATime,
      Effect.provideService(Events, (event) => Effect.sync(() => hear(event))),
    )
    const exit = await Effect.runPromiseExit(signal.aborted ? Effect.interrupt : running, { signal })
    if (Exit.isSuccess(exit)) return exit.value.result
    if (Cause.isInterruptedOnly(exit.cause)) return result ?? resultWithoutWork(concludeFailure(exit.cause))
    throw Cause.squash(exit.cause)
  }

  const close = () => {
    closing.abort()
    return Effect.runPromise(oneAtATime(Scope.close(scope, Exit.void)))
  }
  return { run, close }
}

/** One task, refined until it passes. However it ends, that is in the result: only bad set-up rejects. */
export const runLoop = async (options: AgentOptions & TaskOptions): Promise<TaskResult> => {
  const agent = createAgent(options)
  try {
    return await agent.run(options)
  } finally {
    await agent.close()
  }
}

/** With an Effect Schema, `run`'s input is inferred from it. With a JSON Schema, annotate it. */
export function defineTool<Input>(definition: ToolDefinition<{ readonly Type: Input }, Input>): CustomTool
export function defineTool<Input = Record<string, unknown>>(
  definition: ToolDefinition<{ readonly type: "object"; readonly [keyword: string]: unknown }, Input>,
): CustomTool
export function defineTool(definition: CustomTool): CustomTool {
  return definition
}
