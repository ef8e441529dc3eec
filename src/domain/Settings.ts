import * as Context from "effect/Context"
import * as Schema from "effect/Schema"
import { Hidden, HookSettings, McpServer, WebAddress } from "./extensionSettings.ts"

export type { Role } from "./public.ts"

const optional = Schema.optional
const or = <A, I>(schema: Schema.Schema<A, I>, fallback: NoInfer<A>) =>
  Schema.optionalWith(schema, { default: () => fallback })
const section = <A, I>(schema: Schema.Schema<A, I>) =>
  Schema.optionalWith(schema, { default: () => Schema.decodeUnknownSync(schema)({}) })

const Count = Schema.Int.pipe(Schema.positive())
const Words = Schema.Array(Schema.String)
const HostPattern = Schema.String.pipe(
  Schema.pattern(/^(\*|(\*\.)?[\w-]+(\.[\w-]+)*)(:\d{1,5})?$/, { message: () => "Expected a host, such as pypi.org" }),
)

/** Dollars for a million tokens. */
export const Price = Schema.Struct({
  input: Schema.NonNegative,
  output: Schema.NonNegative,
  cache_read: optional(Schema.NonNegative),
  cache_write: optional(Schema.NonNegative),
})
export type Price = typeof Price.Type

/** How hard a model thinks. */
export const Effort = Schema.Literal("low", "medium", "high", "max").annotations({
  message: () => ({ message: "Expected low, medium, high or max", override: true }),
})
export type Effort = typeof Effort.Type

const ProviderSettings = Schema.Struct({
  model: optional(Schema.String),
  base_url: optional(Schema.String),
  api_key: optional(Schema.Redacted(Schema.String)),
  headers: optional(Hidden),
  max_tokens: optional(Count),
  context_window: optional(Count),
  /** Seconds of silence after which a reply counts as stalled. */
  idle_timeout: optional(Schema.Positive),
})

/** The config file's keys, with their defaults. Flags and variables set the same keys. */
export const SettingsSchema = Schema.Struct({
  model: optional(Schema.String),
  effort: optional(Effort),
  judge_model: optional(Schema.String),
  reflection_model: optional(Schema.String),
  /** Takes over when a provider keeps failing. */
  fallback_model: optional(Schema.String),
  /** Takes over when a round fails. */
  escalation_model: optional(Schema.String),
  provider: optional(Schema.String),
  base_url: optional(Schema.String),
  providers: or(Schema.Record({ key: Schema.String, value: ProviderSettings }), {}),
  prices: or(Schema.Record({ key: Schema.String, value: Price }), {}),
  /** How the agent's model makes changes: by tool calls, or as fenced text. */
  tool_mode: or(Schema.Literal("auto", "calls", "text"), "auto"),
  max_retries: or(Schema.NonNegativeInt, 4),

  judge: or(Schema.Boolean, true),
  /** With false, no tests run unless a task names them. */
  tests: or(Schema.Boolean, true),
  test_command: optional(Schema.String),
  /** Where `test_command` runs, from the project's root. */
  test_directory: optional(Schema.String),
  test_timeout: or(Schema.Positive, 600),
  max_iterations: optional(Count),
  /** How often the first round is played, each time in a copy. */
  attempts: or(Schema.Int.pipe(Schema.between(1, 16)), 1),
  convergence_threshold: or(Schema.Number.pipe(Schema.between(0, 10)), 8),
  max_turns: or(Count, 80),
  max_cost: or(Schema.Positive, 5),
  timeout: optional(Schema.Positive),

  tools: section(Schema.Struct({ enabled: or(Schema.Boolean, true), allowed_tools: optional(Words) })),
  sandbox: section(
    Schema.Struct({
      enabled: or(Schema.Boolean, true),
      /** Where no sandbox can start, the container that `loop` runs in is the boundary. */
      container: or(Schema.Boolean, false),
      network: or(Schema.Boolean, false),
      /** Hosts that commands may reach, such as `pypi.org`, `*.corp.example` or `nexus:8081`. */
      hosts: or(Schema.Array(HostPattern), []),
      /** Ports of this machine that commands may reach. */
      ports: or(Schema.Array(Schema.Int.pipe(Schema.between(1, 65535))), []),
      /** More folders that commands may write to. */
      writable: or(Words, []),
      /** Commands that may run outside the sandbox unasked, by their first words. */
      allow: or(Words, []),
    }),
  ),
  /** Whether rules are offered after corrections, and facts kept from tasks. */
  learning: section(Schema.Struct({ offers: or(Schema.Boolean, true), facts: or(Schema.Boolean, true) })),
  files: section(
    Schema.Struct({
      /** Paths that the agent may read although they would be hidden as secret. */
      allow_read: or(Words, []),
      /** Patterns of paths that the agent may never read, and never change. */
      deny_read: or(Words, []),
      deny_write: or(Words, []),
    }),
  ),
  optimizer: section(
    Schema.Struct({
      enabled: or(Schema.Boolean, true),
      strategy: or(Schema.Literal("lessons", "gepa"), "lessons"),
      /** New episodes that start a background cycle. */
      min_episodes: or(Count, 10),
      /** Seconds between looks for them. */
      interval: or(Schema.Positive, 60),
      max_replays: or(Count, 50),
      max_cost_per_day: or(Schema.Positive, 2),
      concurrency: or(Count, 4),
    }),
  ),
  compaction: section(
    Schema.Struct({
      enabled: or(Schema.Boolean, true),
      /** The share of the model's window past which older turns are summarised. */
      threshold: or(Schema.Number.pipe(Schema.between(0.1, 0.9)), 0.5),
    }),
  ),
  hooks: section(HookSettings),
  mcp_servers: or(Schema.Record({ key: Schema.String, value: McpServer }), {}),
  web: section(Schema.Struct({ search_url: or(WebAddress, "https://api.search.brave.com/res/v1/web/search") })),
  worker: section(
    Schema.Struct({
      /** Installs the dependencies of a job's files, at their root. */
      setup: optional(Schema.String),
      setup_timeout: or(Schema.Positive, 1800),
      concurrency: or(Count, 1),
    }),
  ),
  snapshots: section(Schema.Struct({ max_mb: or(Schema.Positive, 2048) })),
  state: section(Schema.Struct({ max_mb: or(Schema.Positive, 1024), cache_mb: or(Schema.Positive, 4096) })),
})

export type SettingsValue = typeof SettingsSchema.Type
export type SettingsInput = typeof SettingsSchema.Encoded

export class Settings extends Context.Tag("loop/Settings")<Settings, SettingsValue>() {}

/** What `--tools` names, in lower case: tools, and the groups `all` and `readonly`. */
export const toolNames = ({
  tools: { enabled, allowed_tools = ["all"] },
}: Pick<SettingsValue, "tools">): Array<string> => (enabled ? allowed_tools.map((name) => name.toLowerCase()) : [])

/** Whether the agent may run commands that write. */
export const offersShell = (settings: SettingsValue): boolean =>
  toolNames(settings).some((name) => name === "all" || name === "shell")

/** Whether `--tools` could let in a tool whose name starts like this. If not, nothing is loaded or started for it. */
export const mayOffer = (settings: SettingsValue, start: string): boolean =>
  toolNames(settings).some((name) => name === "all" || name === "readonly" || name.startsWith(start.toLowerCase()))
