import type {
  Content,
  GenerateContentResponse,
  GenerationConfig,
  Part,
  ThinkingConfig,
  ThinkingLevel,
  Tool,
} from "@google/genai"
import { argumentsOf, type Message } from "../../domain/Message.ts"
import type { Effort } from "../../domain/Settings.ts"
import { splitPrompt, type Usage } from "../../domain/Usage.ts"
import { blocksOf, nativeOf, type Slot, turnsOf, withImagesAfterResults } from "../blocks.ts"
import { type Endpoint, type ModelRequest, type Provider, type ReplyPart, replyCap } from "../Provider.ts"
import { type Reader, readEvents } from "./events.ts"
import { failure, finishReason } from "./failures.ts"
import { keyOf, post } from "./http.ts"

/** What Gemini takes for a signature on a call that another model made. */
const FOREIGN_CALL = "skip_thought_signature_validator"

type Signature = string

interface Body {
  systemInstruction?: Content
  contents: Array<Content>
  tools?: Array<Tool>
  generationConfig: GenerationConfig
}

const encodeMessage = (message: Message): Array<Part> => {
  if (message.role === "user") {
    const images = (message.images ?? []).map(({ mediaType, base64 }) => ({
      inlineData: { mimeType: mediaType, data: base64 },
    }))
    return [{ text: message.text }, ...images]
  }
  if (message.role === "tool") {
    const response = { [message.failed ? "error" : "output"]: message.text }
    return [{ functionResponse: { id: message.callId, name: message.name, response } }]
  }
  return blocksOf<Signature>(message).map((block) => {
    if (block.type !== "call") return { text: block.type === "text" ? block.text : "", thoughtSignature: block.extra }
    const { id, name } = block.call
    // Of parallel calls, only the first is signed.
    const thoughtSignature = block.extra ?? (block.call === message.calls[0] ? FOREIGN_CALL : undefined)
    return { functionCall: { id, name, args: argumentsOf(block.call) }, thoughtSignature }
  })
}

/** The last is the most that every Gemini 2.5 takes. */
const budgets: Record<Effort, number> = { low: 1024, medium: 8192, high: 16_384, max: 24_576 }

/** Gemini thinks from 2.5 on, within a budget of tokens. From 3 on, it takes a level. */
const thinkingFor = (model: string, effort: Effort | undefined): ThinkingConfig | undefined => {
  if (!/^(models\/)?gemini-(?!1\.|2\.0)/.test(model)) return undefined
  if (model.includes("gemini-2.")) return { includeThoughts: true, thinkingBudget: effort && budgets[effort] }
  const level = effort === "max" ? "high" : effort
  return { includeThoughts: true, thinkingLevel: level?.toUpperCase() as ThinkingLevel | undefined }
}

const encode = (endpoint: Endpoint, request: ModelRequest): Body => {
  const { system, messages, tools, replySchema } = request
  const functionDeclarations = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parametersJsonSchema: parameters,
  }))
  return {
    systemInstruction: system.trim() ? { parts: [{ text: system }] } : undefined,
    tools: tools.length > 0 ? [{ functionDeclarations }] : undefined,
    generationConfig: {
      maxOutputTokens: replyCap(request, endpoint),
      thinkingConfig: thinkingFor(endpoint.model, request.effort),
      ...(replySchema && { responseMimeType: "application/json", responseJsonSchema: replySchema }),
    },
    contents: turnsOf(withImagesAfterResults(messages), encodeMessage).map(({ role, content }) => ({
      role: role === "user" ? "user" : "model",
      parts: content,
    })),
  }
}

const makeReader = (endpoint: Endpoint): Reader<string, ReplyPart> => {
  const slots: Array<Slot<Signature>> = []
  let usage: Usage | undefined
  let stop: string | undefined

  const readPart = ({ text = "", thought, thoughtSignature, functionCall }: Part): ReplyPart => {
    if (functionCall) {
      slots.push({ type: "call", extra: thoughtSignature })
      const { id = "", name = "", args = {} } = functionCall
      return { type: "call", id, name, arguments: JSON.stringify(args) }
    }
    if (thought) return { type: "reasoning", delta: text }
    // Text comes in pieces, and its signature on a last, empty one.
    const last = slots.at(-1)
    if (last?.type === "text" && !last.extra)
      Object.assign(last, { length: last.length + text.length, extra: thoughtSignature })
    else slots.push({ type: "text", length: text.length, extra: thoughtSignature })
    return { type: "text", delta: text }
  }

  const read = (data: string): Array<ReplyPart> => {
    const chunk: GenerateContentResponse = JSON.parse(data)
    if ("error" in chunk) throw failure(endpoint, 200, data)
    const { candidates: [candidate] = [], usageMetadata: counts, promptFeedback } = chunk
    if (counts?.promptTokenCount) {
      usage = splitPrompt(counts.promptTokenCount, {
        output: (counts.candidatesTokenCount ?? 0) + (counts.thoughtsTokenCount ?? 0),
        cacheRead: counts.cachedContentTokenCount ?? 0,
        cacheWrite: 0,
      })
    }
    stop = promptFeedback?.blockReason
      ? `prompt filter: ${promptFeedback.blockReason}`
      : (candidate?.finishReason ?? stop)
    return (candidate?.content?.parts ?? []).map(readPart)
  }

  const end = (): Array<ReplyPart> =>
    stop ? [{ type: "finish", reason: finishReason(endpoint, stop), usage, native: nativeOf(slots) }] : []

  return { read, end }
}

export const headersFor = (endpoint: Endpoint) => ({ "x-goog-api-key": keyOf(endpoint) })

/** Google's Gemini format. */
export const connect =
  (endpoint: Endpoint): Provider =>
  (request) =>
    post(endpoint, {
      path: `/models/${encodeURIComponent(endpoint.model.replace(/^models\//, ""))}:streamGenerateContent?alt=sse`,
      headers: headersFor(endpoint),
      body: encode(endpoint, request),
    }).pipe(readEvents(endpoint, () => makeReader(endpoint)))
