import { splitPrompt } from "../../domain/Usage.ts"
import type { Endpoint, ReplyPart } from "../Provider.ts"
import { MAX_CALLS, tooManyCalls } from "../validatePart.ts"
import { dialectOf } from "./dialects.ts"
import type { Reader } from "./events.ts"
import { failure, finishReason } from "./failures.ts"

interface CallDelta {
  index?: number
  id?: string
  function?: { name?: string; arguments?: string | object }
}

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

interface Chunk {
  error?: unknown
  choices?: Array<{
    delta?: Reasoning & { content?: string; refusal?: string; reasoning?: string; tool_calls?: Array<CallDelta> }
    finish_reason?: string | null
  }>
  usage?: ChatUsage
  x_groq?: { usage?: ChatUsage; error?: string }
}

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
  const calls: Array<{ index: number | undefined; id: string; name: string; arguments: string }> = []
  const reasoning = { reasoning_content: "", reasoning_details: [] as Array<Detail> }
  let stop: string | undefined
  let usage: ChatUsage | undefined

  /** Indexes are missing or all 0 on some servers, so a new id is what starts a new call. */
  const addToCall = ({ index, id, function: piece }: CallDelta) => {
    const candidates = calls.filter((call) => (index ?? call.index) === call.index)
    let call = id ? candidates.findLast((other) => other.id === id) : candidates.at(-1)
    if (!call) {
      call = { index, id: id ?? "", name: "", arguments: "" }
      if (calls.push(call) > MAX_CALLS) throw tooManyCalls()
    }
    if (piece?.name !== call.name) call.name += piece?.name ?? ""
    const more = piece?.arguments ?? ""
    call.arguments += typeof more === "string" ? more : JSON.stringify(more)
  }

  /** A thought streams in pieces, with its signature last, and has to go back whole. */
  const addDetail = (piece: Detail) => {
    const last = reasoning.reasoning_details.at(-1)
    const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined
    if (!field || last?.type !== piece.type || last.index !== piece.index || last.signature) {
      reasoning.reasoning_details.push(piece)
    } else Object.assign(last, piece, { [field]: (last[field] ?? "") + (piece[field] ?? "") })
  }

  const read = (data: string): Array<ReplyPart> => {
    if (data === "[DONE]") {
      stop ??= "stop"
      return []
    }
    const chunk: Chunk = JSON.parse(data)
    if (chunk.error) throw failure(endpoint, 200, data)
    if (chunk.x_groq?.error) throw failure(endpoint, 200, chunk.x_groq.error)
    usage = chunk.usage ?? chunk.x_groq?.usage ?? usage
    const { delta, finish_reason } = chunk.choices?.[0] ?? {}
    stop = finish_reason || stop
    delta?.tool_calls?.forEach(addToCall)
    delta?.reasoning_details?.forEach(addDetail)
    reasoning.reasoning_content += delta?.reasoning_content ?? ""
    const thought = delta?.reasoning_content || delta?.reasoning
    const text = delta?.content || delta?.refusal
    return [
      ...(thought ? [{ type: "reasoning", delta: thought } as const] : []),
      ...(text ? [{ type: "text", delta: text } as const] : []),
    ]
  }

  const end = (): Array<ReplyPart> => {
    if (stop === undefined) return []
    const { echo } = dialectOf(endpoint.provider)
    const native = echo && reasoning[echo].length > 0 ? { [echo]: reasoning[echo] } : undefined
    return [
      ...calls.map((call) => ({ type: "call", ...call }) as const),
      { type: "finish", reason: finishReason(endpoint, stop), native, ...(usage && spendOf(usage)) },
    ]
  }

  return { read, end }
}
