import type { ThinkingConfigParam } from "@anthropic-ai/sdk/resources/messages"
import type { Effort } from "../../domain/Settings.ts"
import { type Endpoint, type ModelRequest, replyCap } from "../Provider.ts"

/** 4.5 for `claude-haiku-4-5-20251001` or `anthropic/claude-haiku-4.5`; 0 for a model that is not Claude. */
export const claudeVersion = (model: string): number => {
  const [, major = 0, minor = 0] = /claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?/.exec(model) ?? []
  return Number(`${major}.${minor}`)
}

/** The cap is required, and one above the model's own is refused. */
export const outputCap = ({ model, maxTokens }: Endpoint, request: ModelRequest): number => {
  const version = claudeVersion(model)
  const own = maxTokens ?? (version >= 4.5 ? 64_000 : version >= 3.7 ? 32_000 : 8192)
  return replyCap(request, { maxTokens: own }) ?? own
}

const budgets: Record<Effort, number> = { low: 1024, medium: 8192, high: 16_384, max: 32_000 }

/** Claude takes an effort from 4.6 on. From 3.7 until then, it takes a budget of tokens to think in. */
export const thinkingFor = (
  endpoint: Endpoint,
  request: ModelRequest,
): { thinking?: ThinkingConfigParam; effort?: Effort } => {
  const version = claudeVersion(endpoint.model)
  const { effort } = request
  if (version === 0) return { effort }
  // Without `display`, the newest models would show nothing between their calls.
  if (version >= 4.6) return { thinking: { type: "adaptive", display: "summarized" }, effort }
  if (version < 3.7 || !effort) return {}
  const budget = Math.min(budgets[effort], Math.floor(outputCap(endpoint, request) / 2))
  return budget >= budgets.low ? { thinking: { type: "enabled", budget_tokens: budget } } : {}
}

/** Writing to the cache costs extra, which a question that is asked once never earns back. */
export const isWorthCaching = ({ cacheKey, tools }: ModelRequest): boolean => cacheKey !== undefined || tools.length > 0

/** The last turn is written to the cache. The user's turn before it is read back, however many blocks lie between. */
export const turnsToCache = <Turn extends { role: string }>(turns: ReadonlyArray<Turn>): Array<Turn> =>
  turns.filter(({ role }) => role === "user").slice(-2)
