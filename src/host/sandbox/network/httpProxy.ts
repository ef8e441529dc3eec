import type { AddressInfo } from "node:net"
import * as Effect from "effect/Effect"
import { Environment } from "../../../domain/Environment.ts"
import type { Permits } from "./permits.ts"
import { relayRequest, tunnel } from "./relay.ts"

/** The way out of the sandbox on macOS, which has no private network: a proxy on loopback. Gives its port. */
export const openHttpProxy = Effect.fnUntraced(function* (permits: Permits) {
  const env = yield* Environment
  const allowed = async (address: string) => {
    const url = URL.canParse(address) ? new URL(address) : undefined
    const ports = url?.protocol === "http:" ? await permits.portsOf(url.hostname) : []
    return ports.includes(Number(url?.port || 80)) ? url : undefined
  }
  const server = process
    .getBuiltinModule("node:http")
    .createServer(async (request, response) => {
      const url = await allowed(request.url ?? "")
      if (url) relayRequest(request, response, url, env)
      else response.writeHead(403).end("Refused by loop's sandbox\n")
    })
    .on("connect", async (request, client, head) => {
      client.on("error", () => {}).unshift(head)
      const url = await allowed(`http://${request.url}`)
      if (!url) return client.end("HTTP/1.1 403 Refused by loop's sandbox\r\n\r\n")
      client.write("HTTP/1.1 200 OK\r\n\r\n")
      return tunnel(client, url.hostname, Number(url.port || 80), env)
    })
  yield* Effect.acquireRelease(
    Effect.async<void>((resume) => void server.unref().listen(0, "127.0.0.1", () => resume(Effect.void))),
    () => Effect.sync(() => server.close().closeAllConnections()),
  )
  return (server.address() as AddressInfo).port
})
