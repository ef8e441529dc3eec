import type { IncomingMessage } from "node:http"
import * as Effect from "effect/Effect"
import { messageOf } from "../../../domain/errors.ts"
import { proxyAgent } from "../../../host/proxy.ts"
import { ToolError } from "../../tools/Tool.ts"

const withoutBody = new Set([204, 205, 304])

/**
 * As much of `fetch` as the web tools and MCP need, for requests to one site. Node's own takes no notice of
 * `HTTPS_PROXY`. It follows no redirect, and a body is text or a form.
 */
export const fetchFor = (site: URL) =>
  Effect.map(proxyAgent(site), (agent) => async (address: string | URL, init: RequestInit = {}) => {
    const url = new URL(address)
    const { request } =
      url.protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http")
    const headers = { "user-agent": "loop", ...Object.fromEntries(new Headers(init.headers)) }
    const incoming = await new Promise<IncomingMessage>((resolve, reject) =>
      request(url, { method: init.method, headers, agent, signal: init.signal ?? undefined }, resolve)
        .on("error", reject)
        .end(init.body ? String(init.body) : undefined),
    )
    const status = incoming.statusCode ?? 0
    if (withoutBody.has(status)) incoming.resume()
    return new Response(withoutBody.has(status) ? null : ReadableStream.from(incoming), {
      status,
      headers: Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]),
    })
  })

const SECONDS = 30
const MAX_BYTES = 5_000_000

interface Page {
  readonly status: number
  readonly type: string
  readonly location: string | null
  readonly text: string
}

/** One request, bounded in time and size. It follows no redirect. */
export const get = Effect.fnUntraced(function* (url: URL, headers: Record<string, string>) {
  const failed = (why: string) => new ToolError({ message: `Could not fetch from ${url.origin}: ${why}` })
  const fetch = yield* Effect.mapError(fetchFor(url), ({ message }) => failed(message))
  return yield* Effect.tryPromise({
    try: async (signal): Promise<Page> => {
      const response = await fetch(url, { headers, signal })
      const chunks: Array<Uint8Array> = []
      let size = 0
      for await (const chunk of response.body ?? []) {
        chunks.push(chunk)
        size += chunk.length
        if (size > MAX_BYTES) throw new Error("the page is over 5 MB.")
      }
      const type = response.headers.get("content-type") ?? ""
      const text = new TextDecoder(/charset="?([\w-]+)/i.exec(type)?.[1]).decode(Buffer.concat(chunks))
      return { status: response.status, type, location: response.headers.get("location"), text }
    },
    catch: (error) => failed(messageOf(error) || String((error as NodeJS.ErrnoException).code)),
  }).pipe(Effect.timeoutFail({ duration: SECONDS * 1000, onTimeout: () => failed(`no answer in ${SECONDS} s.`) }))
})
