import type { IncomingMessage, RequestOptions, ServerResponse } from "node:http"
import { connect } from "node:net"
import type { Duplex } from "node:stream"
import type { Variables } from "../../../domain/Environment.ts"
import { proxyFor } from "../../proxy.ts"

// Carries a sandboxed command's traffic to a host that it may reach, through the user's own proxy if there is one.

/** Passes bytes both ways. Either side may finish sending first, and a fault in one ends both. */
export const splice = (one: Duplex, other: Duplex): void => {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true
    from.on("error", () => to.destroy()).on("close", () => to.end())
    from.pipe(to)
  }
  if (one.destroyed) other.destroy()
}

export const usersProxy = (host: string, port: number, env: Variables): URL | undefined => {
  const proxy = proxyFor(new URL(`${port === 80 ? "http" : "https"}://${host}:${port}`), env)
  return proxy && /^https?:/.test(proxy) && URL.canParse(proxy) ? new URL(proxy) : undefined
}

const requestThrough = (proxy: URL, options: RequestOptions) => {
  const { request } = process.getBuiltinModule(proxy.protocol === "https:" ? "node:https" : "node:http")
  const { unescape: decode } = process.getBuiltinModule("node:querystring")
  const login = Buffer.from(decode(`${proxy.username}:${proxy.password}`)).toString("base64")
  const headers = { ...options.headers, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) }
  return request(proxy.origin, { ...options, headers, agent: false, servername: proxy.hostname })
}

/** Joins `client` to a host's port. The bytes are not looked at, so TLS stays end to end. */
export const tunnel = (client: Duplex, host: string, port: number, env: Variables): void => {
  const proxy = usersProxy(host, port, env)
  if (!proxy) {
    splice(client, connect({ host, port, noDelay: true }))
    return
  }
  const target = `${host}:${port}`
  requestThrough(proxy, { method: "CONNECT", path: target, headers: { host: target } })
    .on("connect", ({ statusCode }, socket, head) => {
      if (statusCode !== 200) return [socket, client].map((each) => each.destroy())
      client.write(head)
      return splice(client, socket)
    })
    .on("error", () => client.destroy())
    .end()
}

/** Passes on one plain HTTP request. Proxies take those whole, and mostly refuse a tunnel to port 80. */
export const relayRequest = (incoming: IncomingMessage, response: ServerResponse, url: URL, env: Variables): void => {
  const proxy = usersProxy(url.hostname, Number(url.port || 80), env)
  const options = { method: incoming.method, headers: { ...incoming.headers, host: url.host } }
  const outgoing = proxy
    ? requestThrough(proxy, { ...options, path: url.href })
    : process.getBuiltinModule("node:http").request(url, { ...options, agent: false })
  outgoing
    .on("response", (reply) => {
      reply.on("error", () => response.destroy()).pipe(response.writeHead(reply.statusCode ?? 502, reply.rawHeaders))
    })
    .on("error", () => response.destroy())
  response.on("close", () => outgoing.destroy())
  incoming.pipe(outgoing)
}
