import * as Schema from "effect/Schema"

const optional = Schema.optional
const Words = Schema.Array(Schema.String)
/** Variables and headers often hold keys. */
export const Hidden = Schema.Record({ key: Schema.String, value: Schema.Redacted(Schema.String) })

/** For `loop login`, where an MCP server does not register clients by itself. */
export const OAuthSettings = Schema.Struct({
  client_id: optional(Schema.String),
  client_secret: optional(Schema.Redacted(Schema.String)),
  callback_port: optional(Schema.Int.pipe(Schema.between(1, 65535))),
  scopes: optional(Words),
})

/** An entry of `mcp_servers` in the config, or of `mcpServers` in `.mcp.json`. */
export const McpServer = Schema.Struct({
  type: optional(Schema.String),
  command: optional(Schema.String),
  args: optional(Words),
  env: optional(Hidden),
  cwd: optional(Schema.String),
  url: optional(Schema.String),
  headers: optional(Hidden),
  oauth: optional(OAuthSettings),
  disabled: optional(Schema.Boolean),
  /** Seconds in which it has to list its tools. */
  startup_timeout: optional(Schema.Positive),
  /** Seconds for one call. */
  tool_timeout: optional(Schema.Positive),
})
export type McpServer = typeof McpServer.Type

export const Hook = Schema.Struct({
  command: Schema.String,
  /** The tools that it is for, where not all. A name may end in `*`. */
  tools: optional(Words),
  timeout: optional(Schema.Positive),
  /** With false, it runs outside the sandbox. */
  sandbox: optional(Schema.Boolean),
  /** Provider keys that it may see, by their variables' names. */
  env: optional(Words),
})
export type Hook = typeof Hook.Type

const HookList = optional(Schema.Array(Schema.Union(Schema.String, Hook)))

export const HookSettings = Schema.Struct({ before_tool: HookList, after_tool: HookList, after_task: HookList })

export const WebAddress = Schema.String.pipe(
  Schema.filter((text) => (/^https?:/i.test(text) && URL.canParse(text)) || "Expected an http:// or https:// URL"),
)
