import { spawn } from "node:child_process"
import type { Socket as UdpSocket } from "node:dgram"
import type { Server, Socket } from "node:net"
import * as Effect from "effect/Effect"
import * as RcRef from "effect/RcRef"
import { Environment } from "../../../domain/Environment.ts"
import { SetupError } from "../../../domain/errors.ts"
import type { Namespaces } from "../namespaces.ts"

/** Opens each socket that it is asked for, and hands it over. A socket stays in the network where it was opened. */
const helperScript = `process.on("message", ({ id, kind, host, port }) => {
  const net = require("node:net")
  const hand = () => process.send({ id }, socket, () => socket.close?.())
  const socket =
    kind === "connect" ? net.connect(port, host, hand).pause()
    : kind === "listen" ? net.createServer().listen(port, host, hand)
    : require("node:dgram").createSocket("udp4").bind(port, host, hand)
  socket.on("error", (error) => process.send({ id, error: error.message }))
})`

const startHelper = Effect.fnUntraced(function* (namespaces: Namespaces) {
  const { PATH } = yield* Environment
  const [program = "", ...args] = [...namespaces.enter, process.execPath, "-e", helperScript]
  return yield* Effect.acquireRelease(
    Effect.sync(() =>
      spawn(program, args, { cwd: "/", env: { PATH }, detached: true, stdio: ["ignore", "ignore", "ignore", "ipc"] })
        .on("error", () => {})
        .setMaxListeners(0),
    ),
    (helper) => Effect.sync(() => helper.kill()),
  )
})

/**
 * Gives this process sockets in the sandbox's network. Node cannot enter that itself, so a helper does, which runs
 * only while sockets are being opened. Listening sockets close with the scope.
 */
export const makeSockets = Effect.fnUntraced(function* (namespaces: Namespaces) {
  const helpers = yield* RcRef.make({ acquire: startHelper(namespaces), idleTimeToLive: "1 second" })
  const listening: Array<Server | UdpSocket> = []
  yield* Effect.addFinalizer(() => Effect.sync(() => listening.map((socket) => socket.close())))
  let count = 0

  const open = <A>(kind: "connect" | "listen" | "udp", host: string, port: number) =>
    Effect.flatMap(RcRef.get(helpers), (helper) =>
      Effect.async<A, SetupError>((resume) => {
        const id = count++
        const finish = (socket: unknown, error = "its helper ended") => {
          helper.off("message", hear).off("close", giveUp)
          const message = `Could not open ${host}:${port} in the sandbox: ${error}.`
          resume(socket ? Effect.succeed(socket as A) : new SetupError({ message }))
        }
        const hear = (reply: { id: number; error?: string }, socket: unknown) =>
          reply.id === id && finish(socket, reply.error)
        const giveUp = () => finish(undefined)
        helper.on("message", hear).on("close", giveUp)
        helper.send({ id, kind, host, port }, (error) => error && giveUp())
      }),
    ).pipe(Effect.scoped)

  const kept = <A extends Server | UdpSocket>(socket: A): A => {
    listening.push(socket)
    socket.unref()
    return socket
  }

  return {
    connect: (host: string, port: number) => open<Socket>("connect", host, port),
    listen: (host: string, port: number) => Effect.map(open<Server>("listen", host, port), kept),
    udp: (host: string, port: number) => Effect.map(open<UdpSocket>("udp", host, port), kept),
  }
})
