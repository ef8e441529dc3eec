import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import manifest from "../../../package.json" with { type: "json" }
import type { Tool, ToolOutput } from "../../agent/tools/Tool.ts"
import { type Event, Events } from "../../domain/Event.ts"

/** Clients give up on a call that has been silent for a minute, and a model can think for longer. */
const HEARTBEAT = "15 seconds"

const withProgress = <A, E, R>(
  call: Effect.Effect<A, E, R>,
  describe: (event: Event) => string,
  send: (progress: number, message: string) => Promise<void>,
) => {
  let progress = 0
  const tell = (message: string) =>
    message ? Effect.ignore(Effect.tryPromise(() => send(++progress, message))) : Effect.void
  return Effect.scoped(
    Effect.zipRight(
      Effect.forkScoped(Effect.forever(Effect.delay(tell("Working."), HEARTBEAT))),
      Effect.provideService(call, Events, (event) => tell(describe(event))),
    ),
  )
}

const toResult = ({ text, failed = false }: ToolOutput, isJson = false) => ({
  content: [{ type: "text" as const, text }],
  isError: failed,
  ...(isJson && { structuredContent: JSON.parse(text) as Record<string, unknown> }),
})

/** Serves tools that answer in JSON, over stdio, until the client goes. Calls that are cancelled, or still running then, are interrupted. */
export const serve = Effect.fn("serve")(function* <R>(
  tools: ReadonlyArray<Tool<R>>,
  describe: (event: Event) => string,
) {
  const sdk = yield* Effect.promise(() => import("./mcpServer.vendor.ts"))
  const server = new sdk.Server({ name: "loop", version: manifest.version }, { capabilities: { tools: {} } })
  const runCall = yield* FiberSet.makeRuntimePromise<R>()

  server.setRequestHandler(sdk.ListToolsRequestSchema, () => ({
    tools: tools.map(({ name, description, parameters, readOnly }) => ({
      name,
      description,
      inputSchema: { ...parameters, type: "object" as const },
      annotations: { readOnlyHint: readOnly },
    })),
  }))

  server.setRequestHandler(sdk.CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const tool = tools.find(({ name }) => name === params.name)
    if (!tool) return toResult({ text: `Unknown tool "${params.name}".`, failed: true })
    const progressToken = params._meta?.progressToken
    const send = async (progress: number, message: string) =>
      progressToken === undefined
        ? undefined
        : sendNotification({ method: "notifications/progress", params: { progressToken, progress, message } })
    const cancelled = Effect.async<never>((resume) => signal.addEventListener("abort", () => resume(Effect.interrupt)))
    return withProgress(tool.run(params.arguments ?? {}), describe, send).pipe(
      Effect.match({
        onSuccess: (output) => toResult(output, true),
        onFailure: ({ message }) => toResult({ text: message, failed: true }),
      }),
      Effect.raceFirst(cancelled),
      runCall,
    )
  })

  yield* Effect.promise(() => server.connect(new sdk.StdioServerTransport()))
  yield* Effect.async<void>((resume) => void process.stdin.once("end", () => resume(Effect.void)))
}, Effect.scoped)
