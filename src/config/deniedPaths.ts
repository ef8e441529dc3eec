import * as Effect from "effect/Effect"
import type { SettingsValue } from "../domain/Settings.ts"
import { deniedPatterns, readClaudeSettings } from "./claudeSettings.ts"
import type { Source } from "./sources.ts"

/** Deny rules only take away, so those of every source add up and need no trust. Claude Code's count too. */
export const withDeniedPaths = Effect.fnUntraced(function* (settings: SettingsValue, sources: ReadonlyArray<Source>) {
  const claude = yield* readClaudeSettings
  const patterns = (key: "deny_read" | "deny_write", tools: ReadonlyArray<string>) => {
    const all = [...sources.flatMap(({ values }) => values.files?.[key] ?? []), ...deniedPatterns(claude, tools)]
    return [...new Set(all.map((pattern) => pattern.trim()))].filter(Boolean)
  }
  const denied = { deny_read: patterns("deny_read", ["read"]), deny_write: patterns("deny_write", ["edit", "write"]) }
  const result: SettingsValue = { ...settings, files: { ...settings.files, ...denied } }
  return result
})
