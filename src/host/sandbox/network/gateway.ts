import { connect, isIPv4, type Socket } from "node:net"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import { Environment } from "../../../domain/Environment.ts"
import type { Namespaces } from "../namespaces.ts"
import type { Permits } from "./permits.ts"
import { relayRequest, splice, tunnel, usersProxy } from "./relay.ts"
import { makeSockets } from "./sockets.ts"

const NO_SUCH_NAME = 3
/** The flags of a final answer: recursion was asked for and is on offer. */
const ANSWER = 0x0180

/**
 * The way out of the sandbox's network on Linux. `loop` is its name server, and gives each allowed host a loopback
 * address at which it listens and relays. So any program works, with no proxy settings, and the rest get "no such host".
 */
export const openGateway = Effect.fnUntraced(function* (namespaces: Namespaces, permits: Permits) {
  const env = yield* Environment
  const sockets = yield* makeSockets(namespaces)
  const run = yield* FiberSet.makeRuntimePromise()
  const { decode, encode } = yield* Effect.promise(() => import("./dns.vendor.ts"))
  const addresses = new Map<string, string>()
  const listeners = new Map<string, Promise<unknown>>()
  const clients = new Set<Socket>()
  yield* Effect.addFinalizer(() => Effect.sync(() => [...clients].map((client) => client.destroy())))

  const listenOnce = (address: string, port: number, onClient: (client: Socket) => unknown) => {
    const accept = (client: Socket) => {
      clients.add(client.on("error", () => {}).on("close", () => clients.delete(client)))
      client.allowHalfOpen = true
      onClient(client.setNoDelay())
    }
    const key = `${address} ${port}`
    const listening =
      listeners.get(key) ?? run(sockets.listen(address, port)).then((server) => server.on("connection", accept))
    listeners.set(key, listening)
    return listening
  }

  /** A program may remember an address, so each connection is checked again. */
  const carry = (host: string, port: number) => async (client: Socket) => {
    if (!(await permits.portsOf(host)).includes(port)) return client.destroy()
    if (port !== 80 || !usersProxy(host, port, env)) return tunnel(client, host, port, env)
    const server = process.getBuiltinModule("node:http").createServer((request, response) => {
      const path = request.url?.startsWith("/") ? request.url : "/"
      relayRequest(request, response, new URL(`http://${host}${path}`), env)
    })
    return server.emit("connection", client)
  }

  const exists = (host: string) =>
    usersProxy(host, 443, env) !== undefined ||
    usersProxy(host, 80, env) !== undefined ||
    new Promise<boolean>((resolve) => process.getBuiltinModule("node:dns").lookup(host, (error) => resolve(!error)))

  const addressOf = async (host: string): Promise<string | undefined> => {
    if (host.endsWith(".localhost")) return "127.0.0.1"
    // A name goes into a question to the user and into a request to their proxy.
    const ports = /^[\w-]+(\.[\w-]+)*$/.test(host) && URL.canParse(`http://${host}`) ? await permits.portsOf(host) : []
    if (ports.length === 0 || !(await exists(host))) return undefined
    const number = addresses.size + 1
    const address = isIPv4(host) ? host : (addresses.get(host) ?? `127.77.${number >> 8}.${number & 255}`)
    addresses.set(host, address)
    await Promise.allSettled(ports.map((port) => listenOnce(address, port, carry(host, port))))
    return address
  }

  const answer = async (query: Buffer): Promise<Buffer> => {
    const { id, questions = [] } = decode(query)
    const { name = "", type } = questions[0] ?? {}
    const address = type === "A" || type === "AAAA" ? await addressOf(name.toLowerCase()) : undefined
    const answers = address && type === "A" ? [{ type, name, ttl: 0, data: address }] : []
    return encode({ id, type: "response", flags: ANSWER | (address ? 0 : NO_SUCH_NAME), questions, answers })
  }

  const names = yield* sockets.udp("127.0.0.1", 53)
  names.on("message", (query, from) =>
    answer(query)
      .then((reply) => names.send(reply, from.port, from.address, () => {}))
      // A malformed query is dropped.
      .catch(() => {}),
  )
  // An address is never looked up, so it has to be there beforehand.
  for (const address of permits.hosts().filter(isIPv4)) {
    yield* Effect.ignore(namespaces.run("ip", "address", "add", `${address}/32`, "dev", "lo"))
    yield* Effect.promise(() => addressOf(address))
  }

  return {
    connect: sockets.connect,
    /** Makes a port of this machine show at the same port inside. A machine may have no IPv6. */
    openPort: (port: number) => {
      const toMachine = (client: Socket) => {
        permits.notePortUse()
        splice(client, connect({ host: "localhost", port, noDelay: true, autoSelectFamily: true }))
      }
      return Effect.promise(() =>
        Promise.allSettled(["127.0.0.1", "::1"].map((own) => listenOnce(own, port, toMachine))),
      )
    },
  }
})
