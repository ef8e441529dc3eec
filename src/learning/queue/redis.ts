import * as Effect from "effect/Effect"
import { messageOf, SetupError } from "../../domain/errors.ts"

export const PASSWORD_VARIABLE = "LOOP_QUEUE_PASSWORD"

export interface Server {
  readonly url: string
  /** Serves where the URL has none. */
  readonly password: string | undefined
}

/** It never quotes the URL, which may hold a password. */
const badUrl = new SetupError({
  message:
    "--queue needs a URL like redis://host:6379 or rediss://user:password@host:6379/0, with the password percent-encoded.",
})

const parseUrl = (given: string) =>
  Effect.try(() => {
    const { protocol, hostname, port, username, password, pathname, search, hash } = new URL(given.trim())
    if (!/^rediss?:$/.test(protocol) || !hostname || !/^(\/\d*)?$/.test(pathname + search + hash)) throw badUrl
    return {
      address: `${hostname}:${port || 6379}`,
      host: hostname.replace(/^\[|\]$/g, ""),
      port: Number(port || 6379),
      db: Number(pathname.slice(1)),
      username: decodeURIComponent(username),
      password: decodeURIComponent(password),
      ...(protocol === "rediss:" && { tls: {} }),
    }
  }).pipe(Effect.mapError(() => badUrl))

/** Tidying up must not hang on a Redis that has gone away. */
export const briefly = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  Effect.ignore(Effect.timeout(Effect.interruptible(effect), "3 seconds"))

/** A connection for the scope. The first attempt has to work; after that, commands wait while it reconnects. */
export const connect = Effect.fnUntraced(function* (server: Server) {
  const { address, password, ...options } = yield* parseUrl(server.url)
  const library = yield* Effect.promise(() => import("./bullmq.vendor.ts"))
  const client = yield* Effect.acquireRelease(
    Effect.sync(
      () => new library.Redis({ ...options, password: password || server.password, maxRetriesPerRequest: null }),
    ),
    (client) => Effect.sync(() => client.disconnect()),
  )
  yield* Effect.async<void, string>((resume) => {
    client.once("ready", () => resume(Effect.void))
    // This listener stays: without one, each failure to reconnect would be printed.
    client.on("error", (error: NodeJS.ErrnoException) => resume(Effect.fail(error.message || String(error.code))))
  }).pipe(
    Effect.timeoutFail({ duration: "10 seconds", onTimeout: () => "no answer in 10 s" }),
    Effect.mapError(
      (why) => new SetupError({ message: `Could not use Redis at ${address} (${why}). Start it, or check --queue.` }),
    ),
  )

  const send = <A>(command: (redis: typeof client) => Promise<A>) =>
    Effect.tryPromise({
      try: () => command(client),
      catch: (error) => new SetupError({ message: `Redis at ${address}: ${messageOf(error)}` }),
    })
  return { address, client, library, send }
})

export type Connection = Effect.Effect.Success<ReturnType<typeof connect>>
