import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import { notice } from "../../../domain/Event.ts"
import { mayOffer, Settings } from "../../../domain/Settings.ts"
import { plural, tagged } from "../../../domain/text.ts"
import { Secrets } from "../../../host/Secrets.ts"
import type { Tool } from "../../tools/Tool.ts"
import { configuredServers } from "./config.ts"
import { serverPrefix, uniquelyNamed } from "./names.ts"

const PATIENCE = "2 seconds"

export interface McpServers {
  /** Those of the servers that are up by now. */
  readonly tools: () => ReadonlyArray<Tool>
  /** What those servers say of how to use them, for the system prompt. */
  readonly sections: () => ReadonlyArray<string>
  /** Whether a name could be that of a tool of a server that is not up. */
  readonly isAbsent: (name: string) => boolean
  readonly problems: ReadonlyArray<string>
  /** Waits a moment for the servers that are starting, and gives the names of those that still are. */
  readonly stillStarting: Effect.Effect<ReadonlyArray<string>>
}

export const noServers: McpServers = {
  tools: () => [],
  sections: () => [],
  isAbsent: (name) => name.startsWith("mcp__"),
  problems: [],
  stillStarting: Effect.succeed([]),
}

export interface ServerOptions {
  /** False where a user is at the prompt. A single task has to wait, as it gets no second chance at the tools. */
  readonly waitsForServers?: boolean
}

/** Starts the servers side by side, to run for as long as the scope lasts. One that fails costs only its own tools. */
export const startServers = Effect.fnUntraced(function* ({ waitsForServers = true }: ServerOptions = {}) {
  const { mask } = yield* Secrets
  const settings = yield* Settings
  const { servers, names, problems } = yield* configuredServers
  yield* Effect.forEach(problems, notice)

  const wanted = servers.filter(([name]) => mayOffer(settings, serverPrefix(name)))
  const started = new Map<string, { readonly tools: ReadonlyArray<Tool>; readonly instructions: string }>()
  const complain = (problem: string) => {
    problems.push(mask(problem))
    return notice(mask(problem))
  }
  // It closes after the fibers below have been interrupted, so quitting is not taken for a failure to start.
  const connections = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.parallel)
  const fibers = yield* Effect.forEach(wanted, ([name, server]) =>
    Effect.promise(() => import("./tools.ts")).pipe(
      Effect.flatMap(({ toolsOfServer }) => Scope.extend(toolsOfServer(name, server), connections)),
      Effect.tap(({ unreadable }) =>
        unreadable > 0
          ? complain(`The MCP server ${name} lists ${plural(unreadable, "unreadable tool")}.`)
          : Effect.void,
      ),
      Effect.catchAll((why) =>
        Effect.as(complain(`The MCP server ${name} is left out: ${why}`), { tools: [], instructions: "" }),
      ),
      Effect.map((offer) => started.set(name, offer)),
      Effect.interruptible,
      Effect.forkScoped,
    ),
  )
  const allStarted = Effect.interruptible(Effect.forEach(fibers, Fiber.await))
  const starting = () => wanted.map(([name]) => name).filter((name) => !started.has(name))
  const stillStarting = Effect.suspend(() =>
    starting().length === 0 ? Effect.succeed([]) : Effect.map(Effect.timeoutOption(allStarted, PATIENCE), starting),
  )

  if (waitsForServers) {
    for (const name of yield* stillStarting) yield* notice(`Waiting for the MCP server ${name} to start.`)
    yield* allStarted
  }
  return {
    // In the config's order, whichever came up first, so that the prompt stays the same from run to run.
    tools: () => uniquelyNamed(wanted.map(([name]) => [name, started.get(name)?.tools ?? []])),
    sections: () =>
      wanted.flatMap(([name]) => {
        const { tools = [], instructions } = started.get(name) ?? {}
        const text = `What the server of the ${serverPrefix(name)} tools says of them:\n${instructions}`
        return instructions && tools.length > 0 ? tagged("mcp_server", mask(text)) : []
      }),
    isAbsent: (tool) =>
      names.some(
        (name) => !started.get(name)?.tools.length && `${tool}__`.startsWith(`${serverPrefix(name).toLowerCase()}__`),
      ),
    problems,
    stillStarting,
  } satisfies McpServers
})
