import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import { Environment, type Variables } from "../domain/Environment.ts"
import { join } from "../domain/path.ts"
import type { SettingsValue } from "../domain/Settings.ts"
import { loopFolders } from "../host/folders.ts"
import { Secrets } from "../host/Secrets.ts"
import { Workspace } from "../host/Workspace.ts"
import { splitModelId } from "../model/catalog.ts"
import { mainProvider } from "../model/select.ts"
import { deniedPatterns, readClaudeSettings } from "./claudeSettings.ts"
import { mergeSources } from "./merge.ts"
import { fileSource, type Source, variableSources } from "./sources.ts"
import { storedKeySources } from "./storedKeys.ts"
import { isTrusted, PROJECT_CONFIG } from "./trust.ts"

export interface Config {
  readonly settings: SettingsValue
  /** Those in force, weakest first. */
  readonly sources: ReadonlyArray<Source>
  /** Set where part of the project's config waits for `loop trust`. */
  readonly warning: string | undefined
}

export const userConfigPath = (env: Variables): string => join(loopFolders(env).config, "config.yaml")

/** Keys that run nothing, grant nothing and change no endpoint. A key that is not listed needs trust. */
const harmless = [
  "effort",
  "max_iterations",
  "attempts",
  "convergence_threshold",
  "max_turns",
  "timeout",
  "test_timeout",
  "tool_mode",
  "compaction",
]

const harmlessPart = (project: Source, others: ReadonlyArray<Source>, env: Variables): Source => {
  const own = mergeSources(others)
  const provider = Either.getOrUndefined(mainProvider(own, env))
  const isHarmless = ([key, value]: [string, unknown]) => {
    // Another model of the same provider is served from the same place.
    if (/^(judge_|reflection_|escalation_)?model$/.test(key))
      return provider !== undefined && splitModelId(String(value)).provider === provider
    // From all tools, a list can only take away.
    if (key === "tools") return !others.some(({ values }) => values.tools)
    if (key === "files") return !project.values.files?.allow_read
    if (key === "max_cost") return Number(value) <= own.max_cost
    return harmless.includes(key)
  }
  return { origin: project.origin, values: Object.fromEntries(Object.entries(project.values).filter(isHarmless)) }
}

/** Deny rules only take away, so those of every source add up and need no trust. Claude Code's count too. */
const withDeniedPaths = Effect.fnUntraced(function* (settings: SettingsValue, sources: ReadonlyArray<Source>) {
  const claude = yield* readClaudeSettings
  const patterns = (key: "deny_read" | "deny_write", tools: ReadonlyArray<string>) => {
    const all = [...sources.flatMap(({ values }) => values.files?.[key] ?? []), ...deniedPatterns(claude, tools)]
    return [...new Set(all.map((pattern) => pattern.trim()))].filter(Boolean)
  }
  const denied = { deny_read: patterns("deny_read", ["read"]), deny_write: patterns("deny_write", ["edit", "write"]) }
  const result: SettingsValue = { ...settings, files: { ...settings.files, ...denied } }
  return result
})

/** Stored keys, then the user's config, then the project's, then variables, then `overrides`. */
export const loadConfig = Effect.fn("loadConfig")(function* (overrides: ReadonlyArray<Source>) {
  const env = yield* Environment
  const { root } = yield* Workspace
  const keys = yield* storedKeySources
  const user = yield* fileSource(userConfigPath(env))
  const projectPath = join(root, PROJECT_CONFIG)
  const project = projectPath === user?.origin ? undefined : yield* fileSource(projectPath)
  const withProject = (source?: Source): Array<Source> =>
    [keys, user ?? [], source ?? [], variableSources(env), overrides].flat()

  const allowed =
    project && !(yield* isTrusted(PROJECT_CONFIG, project.bytes)) ? harmlessPart(project, withProject(), env) : project
  const ignored = Object.keys(project?.values ?? {}).filter((key) => !(key in (allowed?.values ?? {})))
  const sources = withProject(allowed)
  const warning =
    ignored.length > 0
      ? `Ignoring ${ignored.join(", ")} in ${PROJECT_CONFIG}. Read that file, then run \`loop trust\`.`
      : undefined
  const merged = yield* withDeniedPaths(mergeSources(sources), withProject(project))
  // A project's test command runs beside the config that names it, wherever `loop` was started.
  const isProjectsTest = allowed !== undefined && sources.findLast(({ values }) => values.test_command) === allowed
  const settings = isProjectsTest ? { test_directory: ".", ...merged } : merged
  for (const { api_key } of Object.values(settings.providers)) {
    if (api_key) (yield* Secrets).learn({ CONFIG_API_KEY: Redacted.value(api_key) })
  }
  return { settings, sources, warning } satisfies Config
})
