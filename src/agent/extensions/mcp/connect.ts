import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import * as Effect from "effect/Effect"
import manifest from "../../../../package.json" with { type: "json" }
import { messageOf } from "../../../domain/errors.ts"
import type { McpServer } from "../../../domain/extensionSettings.ts"
import { oneLine } from "../../../domain/text.ts"
import { providerName } from "../../../model/catalog.ts"
import { Client, OAuthError, ResultSchema, UnauthorizedError } from "./mcpClient.vendor.ts"
import { transportFor } from "./transport.ts"

const STARTUP_SECONDS = 10
const CALL_SECONDS = 120
const MAX_TOOLS = 500
/** Time is kept by Effect, so that one interruption cancels a request whatever the cause. */
const NO_TIMEOUT = 2 ** 31 - 1

/** Connects to a server for as long as the scope lasts. Every failure is a sentence about that server alone. */
export const connect = Effect.fn("mcp.connect")(function* (serverName: string, server: McpServer) {
  const makeTransport = yield* transportFor(server)
  const { startup_timeout = STARTUP_SECONDS, tool_timeout = CALL_SECONDS } = server
  const oneStartAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  let transport: Transport | undefined
  let live: Client | undefined
  let stderr = ""

  const close = Effect.suspend(() => {
    const closing = transport
    live = undefined
    return Effect.ignore(Effect.tryPromise(async () => closing?.close()))
  })
  yield* Effect.addFinalizer(() => close)

  const explain = (error: unknown): string => {
    const { code } = error as { code?: unknown }
    const signIn = `Run \`loop login ${providerName(serverName) ? "mcp:" : ""}${serverName}\``
    if (code === 401 || code === 403)
      return `it refused access (${code}). ${signIn}, or give it a token under "headers".`
    if (error instanceof UnauthorizedError || error instanceof OAuthError) return `its sign-in has run out. ${signIn}.`
    if (code === "ENOENT") return `its command, or its folder, was not found (${server.command}).`
    const lastWords = !live && stderr.trim() ? ` It said: ${oneLine(stderr, 1000)}` : ""
    return oneLine(messageOf(error) || String(code), 2000) + lastWords
  }
  const request = <A>(send: (options: { signal: AbortSignal; timeout: number }) => Promise<A>) =>
    Effect.tryPromise({ try: (signal) => send({ signal, timeout: NO_TIMEOUT }), catch: explain })
  const within = (seconds: number, key: keyof McpServer) =>
    Effect.timeoutFail({ duration: seconds * 1000, onTimeout: () => `it gave no answer in ${seconds} s (${key}).` })

  const start = request(async (options) => {
    const client = new Client({ name: "loop", version: manifest.version })
    stderr = ""
    transport = makeTransport((text) => {
      stderr = (stderr + text).slice(-1000)
    })
    client.onclose = () => {
      if (live === client) live = undefined
    }
    await client.connect(transport, options)
    live = client
    return client
  })
  /** A server that has died is started again by the next call. The call that it died on is never repeated. */
  const running = Effect.suspend(() => (live ? Effect.succeed(live) : Effect.onError(start, () => close))).pipe(
    oneStartAtATime,
  )

  const listTools = Effect.fnUntraced(function* (client: Client) {
    const tools: Array<unknown> = []
    let cursor: unknown
    while (client.getServerCapabilities()?.tools && tools.length <= MAX_TOOLS) {
      // Not `listTools`, which fails the whole list for one tool that is not quite to the specification.
      const page = yield* request((options) =>
        client.request({ method: "tools/list", params: { cursor } }, ResultSchema, options),
      )
      tools.push(...[page.tools ?? []].flat().slice(0, MAX_TOOLS + 1))
      cursor = page.nextCursor
      if (!cursor) break
    }
    return tools.length > MAX_TOOLS ? yield* Effect.fail(`it has over ${MAX_TOOLS} tools.`) : tools
  })

  const tools = yield* Effect.flatMap(running, listTools).pipe(
    within(startup_timeout, "startup_timeout"),
    Effect.interruptible,
    Effect.onError(() => close),
  )

  const call = (name: string, input: Record<string, unknown>) =>
    Effect.flatMap(running, (client) =>
      request((options) =>
        client
          .request({ method: "tools/call", params: { name, arguments: input } }, ResultSchema, options)
          .catch(async (error: { code?: unknown }) => {
            // Over HTTP, this is how a server that was restarted says that it has forgotten us.
            if (error.code === 404 || error.code === 400) await client.close()
            throw error
          }),
      ),
    ).pipe(within(tool_timeout, "tool_timeout"))

  return { tools, call, instructions: live?.getInstructions() }
})
