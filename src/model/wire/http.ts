import type { Agent, IncomingMessage } from "node:http"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Stream from "effect/Stream"
import { messageOf, ProviderError } from "../../domain/errors.ts"
import { proxyAgent } from "../../host/proxy.ts"
import type { Endpoint } from "../Provider.ts"
import { failure } from "./failures.ts"

export interface HttpCall {
  /** Goes after the base URL's own path, and may end in a query. */
  readonly path: string
  readonly headers: Readonly<Record<string, string | undefined>>
  /** Sent as JSON. A string is taken to be JSON already. With none, the request is a GET. */
  readonly body?: unknown
}

export const keyOf = ({ apiKey }: Endpoint): string | undefined => apiKey && Redacted.value(apiKey)

export const bearer = (endpoint: Endpoint) => ({ authorization: endpoint.apiKey && `Bearer ${keyOf(endpoint)}` })

/** A base URL may have a query of its own, such as Azure's `api-version`. */
export const urlOf = ({ baseUrl }: Endpoint, path: string): URL => {
  const [base = "", query] = baseUrl.split("?")
  const url = new URL(base.replace(/\/+$/, "") + path)
  for (const [name, value] of new URLSearchParams(query)) url.searchParams.set(name, value)
  return url
}

/** Only the message is kept: Node's errors can hold the request, and with it the key. */
const unreachable = (url: URL) => (error: unknown) => {
  const { code = "" } = error as NodeJS.ErrnoException
  const opening = `The connection to ${url.origin} failed (${messageOf(error) || code}).`
  return /CERT|UNABLE_TO_VERIFY/.test(code)
    ? new ProviderError({ kind: "final", message: `${opening} Name its authority's file in NODE_EXTRA_CA_CERTS.` })
    : new ProviderError({ kind: "transient", message: `${opening} Check that the server is up.` })
}

/** `node:http` and not `fetch`, which costs 20 ms before the first request and a third more memory. */
const send = (
  url: URL,
  call: HttpCall,
  agent: Agent | undefined,
  idleSeconds: number,
): Effect.Effect<IncomingMessage, ProviderError> =>
  Effect.async((resume) => {
    const { headers, body } = call
    const { request } =
      url.protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http")
    const outgoing = request(url, {
      agent,
      method: body === undefined ? "GET" : "POST",
      headers: {
        "content-type": "application/json",
        "user-agent": "loop",
        ...Object.fromEntries(Object.entries(headers).filter(([, value]) => value)),
      },
    })
    let incoming: IncomingMessage | undefined
    // Not the socket's own timeout, which does not run while a proxy keeps the request waiting for one.
    const stall = setTimeout(() => {
      const error = new Error(`silent for ${idleSeconds} s`)
      resume(unreachable(url)(error))
      ;(incoming ?? outgoing).destroy(error)
    }, idleSeconds * 1000).unref()
    outgoing.on("close", () => clearTimeout(stall))
    outgoing.on("error", (error: NodeJS.ErrnoException) => {
      // llama.cpp's server closes connections that it offered to keep. That is no failure: take a new one.
      const wasStale = outgoing.reusedSocket && (error.code === "ECONNRESET" || error.code === "EPIPE")
      resume(wasStale ? send(url, call, agent, idleSeconds) : unreachable(url)(error))
    })
    outgoing.on("response", (response) => {
      incoming = response.on("readable", () => stall.refresh())
      resume(Effect.succeed(incoming))
    })
    outgoing.end(typeof body === "string" ? body : JSON.stringify(body))
    return Effect.sync(() => outgoing.destroy())
  })

/** Several times the longest real reply. A server that never stops must not take all the memory. */
const MAX_ANSWER_BYTES = 128 * 2 ** 20

const exchange = <Piece extends string | Buffer>(
  endpoint: Endpoint,
  call: HttpCall,
  encoding?: "utf8",
): Stream.Stream<Piece, ProviderError> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const url = urlOf(endpoint, call.path)
      const agent = yield* Effect.mapError(
        proxyAgent(url),
        ({ message }) => new ProviderError({ kind: "final", message }),
      )
      const headers = { ...call.headers, ...(endpoint.headers && Redacted.value(endpoint.headers)) }
      const response = yield* Effect.interruptible(send(url, { ...call, headers }, agent, endpoint.idleSeconds))
      // Destroying a response that was read to its end leaves its connection open for the next request.
      yield* Effect.addFinalizer(() => Effect.sync(() => response.destroy()))
      if (encoding) response.setEncoding(encoding)
      const chunks: AsyncIterator<Piece> = response[Symbol.asyncIterator]()
      let size = 0
      const next = async () => {
        const piece = await chunks.next()
        size += piece.value?.length ?? 0
        if (size > MAX_ANSWER_BYTES) throw new Error("the answer is over 128 MB")
        return piece
      }
      // The iterator's `return` is left out, as it would wait for a read that may never end.
      const pieces = Stream.fromAsyncIterable({ [Symbol.asyncIterator]: () => ({ next }) }, unreachable(url))
      const status = response.statusCode ?? 0
      if (status >= 200 && status < 300) return pieces
      const body = yield* Stream.mkString(Stream.map(Stream.take(pieces, 16), String)).pipe(
        Effect.orElseSucceed(() => ""),
      )
      return yield* failure(endpoint, status, body, response.headers)
    }),
  )

/** Streams the answer's text. Any status but success fails the stream. */
export const post = (endpoint: Endpoint, call: HttpCall) => exchange<string>(endpoint, call, "utf8")

export const postForBytes = (endpoint: Endpoint, call: HttpCall) => exchange<Buffer>(endpoint, call)

/** A short answer in JSON. Its shape is not checked. */
export const askForJson = <Answer>(endpoint: Endpoint, call: HttpCall, seconds: number) => {
  const failed = (what: string) => () => new ProviderError({ kind: "final", message: `${endpoint.provider} ${what}.` })
  return Stream.mkString(post(endpoint, call)).pipe(
    Effect.tryMap({ try: (text): Answer | null => JSON.parse(text), catch: failed("did not answer with JSON") }),
    Effect.timeoutFail({ duration: seconds * 1000, onTimeout: failed(`gave no answer in ${seconds} s`) }),
    Effect.interruptible,
  )
}

/** Asks a server about itself. Not every server can say, so any trouble gives null. */
export const inquire = <Answer>(endpoint: Endpoint, path: string, body?: unknown): Effect.Effect<Answer | null> =>
  Effect.orElseSucceed(askForJson<Answer>(endpoint, { path, headers: bearer(endpoint), body }, 3), () => null)
