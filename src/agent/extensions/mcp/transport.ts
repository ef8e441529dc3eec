import { resolve } from "node:path"
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import { Environment } from "../../../domain/Environment.ts"
import type { McpServer } from "../../../domain/extensionSettings.ts"
import { expander, headerVariables } from "../../../domain/variables.ts"
import { simpleCommands } from "../../../host/commandRules.ts"
import { expandHome } from "../../../host/paths.ts"
import { Secrets, withoutProviderKeys } from "../../../host/Secrets.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { fetchFor } from "../web/http.ts"
import { SSEClientTransport, StreamableHTTPClientTransport } from "./mcpClient.vendor.ts"
import { stdioTransport } from "./stdio.ts"

/** Checks a server's entry. Gives a way to make a transport to it, or fails with what is wrong. */
export const transportFor = Effect.fnUntraced(function* (server: McpServer) {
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
  if (missing.size > 0) return yield* Effect.fail(`it needs ${[...missing].join(" and ")} set in the environment.`)

  const secrets = yield* Secrets
  secrets.learn(variables)
  secrets.learn(headerVariables(headers))

  const type = server.type?.toLowerCase().replace(/^streamable[-_]?/, "") ?? (command ? "stdio" : "http")
  if (type === "stdio" && command) {
    // `command: npx -y server`, with no `args`, is a whole line. A path may have spaces of its own.
    const words = args || command.startsWith("/") ? undefined : simpleCommands(command)
    const [program = command, ...rest] = words?.length === 1 ? (words[0] ?? []) : [command, ...(args ?? [])]
    const options = {
      command: expandHome(program, env),
      args: rest,
      cwd: resolve(root, expandHome(cwd, env)),
      env: { ...withoutProviderKeys(env), ...variables },
    }
    return (onStderr: (text: string) => void): Transport => stdioTransport(options, onStderr)
  }
  if (!["stdio", "http", "sse"].includes(type))
    return yield* Effect.fail(`its type is "${type}", and loop speaks stdio, http and sse.`)
  if (type === "stdio" || !/^https?:\/\//i.test(url) || !URL.canParse(url))
    return yield* Effect.fail('it needs a "command", or a "url" that starts with http:// or https://.')
  const fetch = yield* Effect.mapError(fetchFor(new URL(url)), ({ message }) => message)
  const Remote = type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport
  return (): Transport => new Remote(new URL(url), { requestInit: { headers }, fetch })
})
