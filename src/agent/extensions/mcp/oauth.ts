import { randomUUID } from "node:crypto"
import { once } from "node:events"
import type { AddressInfo } from "node:net"
import type { FileSystem } from "@effect/platform/FileSystem"
import type { OAuthClientProvider } from "@modelcontextprotocol/sdk/client/auth.js"
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js"
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Runtime from "effect/Runtime"
import { messageOf } from "../../../domain/errors.ts"
import type { McpServer } from "../../../domain/extensionSettings.ts"
import { parseJson } from "../../../domain/json.ts"
import { oneLine } from "../../../domain/text.ts"
import { readCredential, removeCredential, writeCredential } from "../../../host/credentials.ts"
import { sha256 } from "../../../host/hash.ts"
import { Secrets } from "../../../host/Secrets.ts"
import { auth, extractWWWAuthenticateParams } from "./mcpClient.vendor.ts"

// The SDK does the protocol: discovery, registration, PKCE and refreshing. This keeps its tokens and takes its redirect.

export interface Remote {
  readonly url: URL
  readonly isSse: boolean
  readonly fetch: FetchLike
  readonly oauth: McpServer["oauth"]
}

/** As the SDK gave them, which has checked their shapes and marked them with their issuer. */
interface Login {
  client?: OAuthClientInformationMixed | undefined
  tokens?: OAuthTokens | undefined
}

const WAIT_MINUTES = 5

/** By address and not by name, so that another project's server of the same name does not get the tokens. */
const fileOf = (url: URL) => `mcp-${sha256(url.href)}.json`

const mask = ({ client, tokens }: Login) =>
  Effect.map(Secrets, ({ learn }) =>
    learn({ ACCESS_TOKEN: tokens?.access_token, REFRESH_TOKEN: tokens?.refresh_token, SECRET: client?.client_secret }),
  )

const readLogin = (url: URL) =>
  readCredential(fileOf(url)).pipe(
    Effect.map((text = ""): Login => Option.getOrElse(Option.filter(parseJson(text), Predicate.isRecord), () => ({}))),
    Effect.tap(mask),
  )

const writeLogin = (url: URL, login: Login) =>
  Effect.andThen(mask(login), writeCredential(fileOf(url), JSON.stringify(login)))

export const signOut = (url: URL) => removeCredential(fileOf(url))

/** The parts of a provider that only a sign-in uses. */
const redirectingTo = (redirectUrl: string, onRedirect: (address: URL) => void) => {
  let verifier = ""
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "loop",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    redirectToAuthorization: onRedirect,
    codeVerifier: () => verifier,
    saveCodeVerifier: (made: string) => {
      verifier = made
    },
  }
}

/** Where the user has signed in to a server, what sends the tokens and refreshes them. It never starts a sign-in. */
export const storedLogin = Effect.fnUntraced(function* (url: URL) {
  if (!(yield* readLogin(url)).tokens) return undefined
  const run = Runtime.runPromise(yield* Effect.runtime<FileSystem | Secrets>())
  // Read each time, as another process may have refreshed them.
  const current = () => run(readLogin(url))
  return {
    ...redirectingTo("http://127.0.0.1/callback", () => {}),
    clientInformation: async () => (await current()).client,
    tokens: async () => (await current()).tokens,
    saveTokens: async (tokens) => run(writeLogin(url, { ...(await current()), tokens })),
  } satisfies OAuthClientProvider
})

const attempt = <A>(operation: (signal: AbortSignal) => Promise<A>) =>
  Effect.tryPromise({ try: operation, catch: (error) => `${oneLine(messageOf(error), 500).replace(/\.$/, "")}.` })

/** Listens on loopback for the browser to come back. A request without this sign-in's `state` is not its answer. */
const listenForCode = Effect.fnUntraced(function* (port: number | undefined) {
  const state = randomUUID()
  const code = yield* Deferred.make<string, string>()
  const server = process.getBuiltinModule("node:http").createServer(({ url = "" }, response) => {
    const query = new URLSearchParams(url.replace(/^[^?]*/, ""))
    if (query.get("state") !== state) return void response.writeHead(404).end()
    const given = query.get("code")
    const refusal = `it was refused (${oneLine(query.get("error_description") ?? query.get("error") ?? "no code", 300)}).`
    response
      .writeHead(200, { "content-type": "text/plain" })
      .end("You can close this page and go back to loop.", () =>
        Deferred.unsafeDone(code, given ? Effect.succeed(given) : Effect.fail(refusal)),
      )
  })
  yield* Effect.addFinalizer(() => Effect.sync(() => server.close().closeAllConnections()))
  yield* attempt(() => once(server.listen(port ?? 0, "127.0.0.1"), "listening"))
  // A client that was registered by hand for other agents has `localhost` in its redirect address.
  const origin = port ? `localhost:${port}` : `127.0.0.1:${(server.address() as AddressInfo).port}`
  return { state, redirectUrl: `http://${origin}/callback`, code: Deferred.await(code) }
})

/** Signs in through the browser, which `show` sends to an address. An earlier login stays until this one has worked. */
export const signIn = Effect.fn("mcp.signIn")(
  function* ({ url, isSse, fetch, oauth }: Remote, show: (address: URL) => Effect.Effect<unknown>) {
    const { state, redirectUrl, code } = yield* listenForCode(oauth?.callback_port)
    const client_secret = oauth?.client_secret && Redacted.value(oauth.client_secret)
    const login: Login = { client: oauth?.client_id ? { client_id: oauth.client_id, client_secret } : undefined }
    let address: URL | undefined
    const provider: OAuthClientProvider = {
      ...redirectingTo(redirectUrl, (given) => {
        address = given
      }),
      state: () => state,
      clientInformation: () => login.client,
      saveClientInformation: (client) => void Object.assign(login, { client }),
      tokens: () => undefined,
      saveTokens: (tokens) => void Object.assign(login, { tokens }),
    }

    // A server's refusal says where to sign in, and for which scopes.
    const refusal = yield* attempt((signal) => fetch(url, { method: isSse ? "GET" : "POST", signal }))
    yield* attempt(async () => refusal.body?.cancel())
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal)
    const options = { serverUrl: url, resourceMetadataUrl, scope: oauth?.scopes?.join(" ") ?? scope }
    const authorize = (authorizationCode?: string) =>
      attempt((signal) =>
        auth(provider, { ...options, authorizationCode, fetchFn: (to, init) => fetch(to, { ...init, signal }) }),
      )

    yield* authorize()
    if (!address || !/^https?:$/.test(address.protocol))
      return yield* Effect.fail("its sign-in page is no web address.")
    yield* show(address)
    yield* Effect.flatMap(code, authorize)
    yield* Effect.mapError(writeLogin(url, login), ({ message }) => message)
  },
  Effect.scoped,
  Effect.timeoutFail({
    duration: `${WAIT_MINUTES} minutes`,
    onTimeout: () => `it was not finished in ${WAIT_MINUTES} minutes.`,
  }),
)
