import * as Predicate from "effect/Predicate"
import { splitPrompt } from "../../domain/Usage.ts"
import type { Endpoint, ReplyPart } from "../Provider.ts"
import { type CallDelta, makeCallJoiner } from "./chatCalls.ts"
import { dialectOf } from "./dialects.ts"
import type { Reader } from "./events.ts"
import { failure, finishReason } from "./failures.ts"

/** OpenRouter's record of a thought. */
interface Detail {
  type: string
  index?: number
  text?: string
  summary?: string
  signature?: string
}

export interface Reasoning {
  reasoning_content?: string
  reasoning_details?: Array<Detail>
  /** Each call's `extra_content`, in order. */
  extras?: Array<unknown>
}

interface ChatUsage {
  prompt_tokens?: number
  completion_tokens?: number
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number }
  prompt_cache_hit_tokens?: number
  cost?: number
  is_byok?: boolean
  cost_details?: { upstream_inference_cost?: number }
}

interface Delta {
  content?: unknown
  refusal?: unknown
  reasoning?: unknown
  reasoning_content?: unknown
  reasoning_text?: unknown
  reasoning_details?: Array<Detail>
  tool_calls?: Array<CallDelta>
  function_call?: CallDelta["function"]
}

interface Chunk {
  object?: string
  error?: unknown
  /** `message` is how a reply comes that is not streamed. */
  choices?: Array<{ delta?: Delta; message?: Delta; finish_reason?: string | null; usage?: ChatUsage }>
  usage?: ChatUsage
  x_groq?: { usage?: ChatUsage; error?: string }
}

/** The text in a field, which may be a string, a number (Cloudflare), a block, or a list of blocks that hold more. */
const textIn = (value: unknown): string => {
  if (Array.isArray(value)) return value.map(textIn).join("")
  if (Predicate.isRecord(value)) return textIn(value.text ?? value.thinking ?? value.summary ?? value.refusal)
  return String(value ?? "")
}

/** Mistral and Databricks put the reasoning among the blocks of `content`. */
const isThought = (block: unknown) => Predicate.isRecord(block) && /^(thinking|reasoning)/.test(String(block.type))

const spendOf = (usage: ChatUsage) => ({
  usage: splitPrompt(usage.prompt_tokens ?? 0, {
    output: usage.completion_tokens ?? 0,
    cacheRead: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0,
    cacheWrite: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
  }),
  // With the user's own upstream key, OpenRouter's figure is only its fee.
  cost:
    typeof usage.cost === "number"
      ? usage.cost + ((usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0)
      : undefined,
})

export const makeChatReader = (endpoint: Endpoint): Reader<string, ReplyPart> => {
  const calls = makeCallJoiner()
  const reasoning = { reasoning_content: "", reasoning_details: [] as Array<Detail> }
  let stop: string | undefined
  let usage: ChatUsage | undefined
  let hasDeltas = false

  /** A thought streams in pieces, with its signature last, and has to go back whole. */
  const addDetail = (piece: Detail) => {
    const last = reasoning.reasoning_details.at(-1)
    const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined
    if (!field || last?.type !== piece.type || last.index !== piece.index || last.signature) {
      reasoning.reasoning_details.push(piece)
    } else Object.assign(last, piece, { [field]: (last[field] ?? "") + (piece[field] ?? "") })
  }

  const read = (data: string): Array<ReplyPart> => {
    if (data.trim() === "[DONE]") {
      stop ??= "stop"
      return []
    }
    const chunk: Chunk = JSON.parse(data) ?? {}
    if (chunk.error || chunk.object === "error") throw failure(endpoint, 200, data)
    if (chunk.x_groq?.error) throw failure(endpoint, 200, chunk.x_groq.error)
    const choice = chunk.choices?.[0]
    const counted = chunk.usage ?? chunk.x_groq?.usage ?? choice?.usage
    if (counted && (counted.prompt_tokens || !usage)) usage = counted
    stop = choice?.finish_reason || stop

    // After deltas, a `message` only repeats them.
    hasDeltas ||= Predicate.isRecord(choice?.delta)
    const delta = (hasDeltas ? choice?.delta : choice?.message) ?? {}
    delta.tool_calls?.forEach(calls.add)
    if (delta.function_call && !delta.tool_calls?.length) calls.add({ function: delta.function_call })
    delta.reasoning_details?.forEach(addDetail)
    reasoning.reasoning_content += textIn(delta.reasoning_content)
    const blocks = [delta.content].flat()
    const thought = textIn(
      delta.reasoning_content || delta.reasoning || delta.reasoning_text || blocks.filter(isThought),
    )
    const text = textIn(blocks.filter((block) => !isThought(block))) || textIn(delta.refusal)
    return [
      ...(thought ? [{ type: "reasoning", delta: thought } as const] : []),
      ...(text ? [{ type: "text", delta: text } as const] : []),
    ]
  }

  const end = (): Array<ReplyPart> => {
    if (stop === undefined) return []
    const { echo } = dialectOf(endpoint.provider)
    const joined = calls.joined()
    const kept: Reasoning = {
      ...(echo && reasoning[echo].length > 0 && { [echo]: reasoning[echo] }),
      ...(joined.some(({ extra }) => extra) && { extras: joined.map(({ extra }) => extra ?? null) }),
    }
    const native = Object.keys(kept).length > 0 ? kept : undefined
    return [
      ...joined.map(({ extra, ...call }) => ({ type: "call", ...call }) as const),
      { type: "finish", reason: finishReason(endpoint, stop), native, ...(usage && spendOf(usage)) },
    ]
  }

  const readWhole = (body: string) => {
    const parts = read(body)
    return JSON.parse(body).choices?.[0]?.message ? [...parts, ...read("[DONE]"), ...end()] : undefined
  }

  return { read, end, readWhole }
}
