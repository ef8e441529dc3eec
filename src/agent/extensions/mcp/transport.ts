import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Runtime from "effect/Runtime"
import { Environment } from "../../../domain/Environment.ts"
import type { McpServer } from "../../../domain/extensionSettings.ts"
import { resolve } from "../../../domain/path.ts"
import { expander, headerVariables } from "../../../domain/variables.ts"
import { simpleCommands } from "../../../host/commandRules.ts"
import { expandHome } from "../../../host/paths.ts"
import { Secrets, withoutProviderKeys } from "../../../host/Secrets.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { fetchFor } from "../web/http.ts"
import { SSEClientTransport, StreamableHTTPClientTransport } from "./mcpClient.vendor.ts"
import { type Remote, storedLogin } from "./oauth.ts"
import { type Program, stdioTransport } from "./stdio.ts"

/** A sign-in also talks to other sites. They do not get the server's headers, nor its tokens over plain HTTP. */
const fetchWith = Effect.fnUntraced(function* (server: URL, headers: Record<string, string>) {
  const run = Runtime.runPromise(yield* Effect.runtime())
  const own = yield* Effect.mapError(fetchFor(server), ({ message }) => message)
  const fetch: FetchLike = async (address, init) => {
    const url = new URL(address)
    if (url.origin === server.origin)
      return own(url, { ...init, headers: { ...Object.fromEntries(new Headers(init?.headers)), ...headers } })
    if (url.protocol !== "https:" && server.protocol === "https:") throw new Error(`${url.origin} is not HTTPS.`)
    return (await run(fetchFor(url)))(url, init)
  }
  return fetch
})

/** Checks a server's entry and fills its variables in. Gives its program or its address, or fails with what is wrong. */
export const locate = Effect.fnUntraced(function* (server: McpServer) {
  const env = yield* Environment
  const { root } = yield* Workspace
  const missing = new Set<string>()
  const expand = expander({ CLAUDE_PROJECT_DIR: root, ...env }, missing)
  const reveal = (hidden: McpServer["env"] = {}) => Record.map(hidden, (value) => expand(Redacted.value(value)))
  const [variables, headers] = [reveal(server.env), reveal(server.headers)]
  const [command = "", url = "", cwd = ""] = [server.command, server.url, server.cwd].map((text) =>
    expand(text ?? "").trim(),
  )
  const args = server.args?.map(expand)
  const secret = server.oauth?.client_secret && expand(Redacted.value(server.oauth.client_secret))
  if (missing.size > 0) return yield* Effect.fail(`it needs ${[...missing].join(" and ")} set in the environment.`)

  const secrets = yield* Secrets
  secrets.learn(variables)
  secrets.learn(headerVariables(headers))

  const type = server.type?.toLowerCase().replace(/^streamable[-_]?/, "") ?? (command ? "stdio" : "http")
  if (type === "stdio" && command) {
    // `command: npx -y server`, with no `args`, is a whole line. A path may have spaces of its own.
    const words = args || command.startsWith("/") ? undefined : simpleCommands(command)
    const [program = command, ...rest] = words?.length === 1 ? (words[0] ?? []) : [command, ...(args ?? [])]
    const place: Program = {
      command: expandHome(program, env),
      args: rest,
      cwd: resolve(root, expandHome(cwd, env)),
      env: { ...withoutProviderKeys(env), ...variables },
    }
    return place
  }
  if (!["stdio", "http", "sse"].includes(type))
    return yield* Effect.fail(`its type is "${type}", and loop speaks stdio, http and sse.`)
  if (type === "stdio" || !/^https?:\/\//i.test(url) || !URL.canParse(url))
    return yield* Effect.fail('it needs a "command", or a "url" that starts with http:// or https://.')
  const place: Remote = {
    url: new URL(url),
    isSse: type === "sse",
    fetch: yield* fetchWith(
      new URL(url),
      Record.mapKeys(headers, (name) => name.toLowerCase()),
    ),
    oauth: { ...server.oauth, client_secret: secret ? Redacted.make(secret) : undefined },
  }
  return place
})

/** Gives a way to make a transport to a server, or fails with what is wrong. */
export const transportFor = Effect.fnUntraced(function* (server: McpServer) {
  const place = yield* locate(server)
  if ("command" in place) return (onStderr: (text: string) => void): Transport => stdioTransport(place, onStderr)
  const { url, isSse, fetch } = place
  const authProvider = yield* Effect.mapError(storedLogin(url), ({ message }) => message)
  return (): Transport => new (isSse ? SSEClientTransport : StreamableHTTPClientTransport)(url, { fetch, authProvider })
})
