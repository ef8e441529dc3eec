import type { IncomingMessage } from "node:http"
import * as Effect from "effect/Effect"
import { proxyAgent } from "../../../host/proxy.ts"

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
