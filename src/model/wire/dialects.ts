import type { Effort } from "../../domain/Settings.ts"

/** How a provider's Chat Completions differs from the common form. */
export interface Dialect {
  readonly capField: "max_tokens" | "max_completion_tokens"
  /** The field in which reasoning goes back. One provider requires what another rejects. */
  readonly echo?: "reasoning_content" | "reasoning_details"
  /** Calls must carry that field even where another model made them. */
  readonly echoRequired?: boolean
  readonly takesSchema: boolean
  /** It passes cache markers on to Claude. */
  readonly marksCache?: boolean
  /** What it gets in place of the efforts that it lacks. */
  readonly efforts?: Partial<Record<Effort, Effort>>
  /** The cap to ask for, where its own default is too low to work with. */
  readonly usualCap?: number
  readonly headers?: Readonly<Record<string, string>>
}

const common: Dialect = { capField: "max_tokens", echo: "reasoning_content", takesSchema: true }

const dialects: Readonly<Record<string, Dialect>> = {
  openrouter: { ...common, echo: "reasoning_details", marksCache: true, headers: { "x-openrouter-title": "loop" } },
  groq: { capField: "max_completion_tokens", takesSchema: true, efforts: { max: "high" }, usualCap: 8192 },
  deepseek: { ...common, efforts: { medium: "high" }, echoRequired: true, takesSchema: false },
}

export const dialectOf = (provider: string): Dialect => dialects[provider] ?? common
