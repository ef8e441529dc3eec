import * as Stream from "effect/Stream"
import type { ChatRequest, ChatResponse, Message as OllamaMessage, ToolCall } from "ollama"
import { argumentsOf, type Message } from "../../domain/Message.ts"
import type { Effort } from "../../domain/Settings.ts"
import { noUsage } from "../../domain/Usage.ts"
import { withImagesAfterResults } from "../blocks.ts"
import type { Endpoint, ModelRequest, Provider, ReplyPart } from "../Provider.ts"
import { OLLAMA_WINDOW, replyCap } from "../Provider.ts"
import { type Reader, readWith } from "./events.ts"
import { failure, finishReason } from "./failures.ts"
import { bearer, post } from "./http.ts"

const encodeMessage = (message: Message): OllamaMessage & { tool_call_id?: string } => {
  const { role, text: content } = message
  if (role === "user") return { role, content, images: message.images?.map(({ base64 }) => base64) }
  if (role === "tool") return { role, content, tool_name: message.name, tool_call_id: message.callId }
  const calls = message.calls.map((call) => ({
    id: call.id,
    function: { name: call.name, arguments: argumentsOf(call) },
  }))
  return { role, content, thinking: message.native?.data as string | undefined, tool_calls: calls }
}

/** gpt-oss has levels. Other models either think or do not. */
const thinkFor = (model: string, effort: Effort): ChatRequest["think"] => {
  if (!model.includes("gpt-oss")) return effort !== "low"
  return effort === "max" ? "high" : effort
}

const encode = (endpoint: Endpoint, request: ModelRequest): ChatRequest & { truncate: false; shift: false } => ({
  model: endpoint.model,
  stream: true,
  // An error, where Ollama would otherwise drop old messages unannounced.
  truncate: false,
  shift: false,
  options: {
    num_ctx: endpoint.contextWindow ?? OLLAMA_WINDOW,
    num_predict: replyCap(request, endpoint),
    temperature: request.temperature,
    // Ollama penalises repeats by default, and an edit has to repeat the file's text exactly.
    repeat_penalty: request.temperature === undefined ? undefined : 1,
  },
  think: request.effort && thinkFor(endpoint.model, request.effort),
  format: request.replySchema,
  tools: request.tools.map((tool) => ({ type: "function", function: tool })),
  messages: [
    { role: "system", content: request.system },
    ...withImagesAfterResults(request.messages).map(encodeMessage),
  ],
})

const makeReader = (endpoint: Endpoint): Reader<string, ReplyPart> => {
  let thinking = ""
  const read = (line: string): Array<ReplyPart> => {
    if (line.trim() === "") return []
    const chunk: Partial<ChatResponse> = JSON.parse(line)
    if ("error" in chunk) throw failure(endpoint, 200, line)
    const { content = "", thinking: thought = "", tool_calls = [] } = chunk.message ?? {}
    thinking += thought
    const parts: Array<ReplyPart> = [
      { type: "reasoning", delta: thought },
      { type: "text", delta: content },
      ...tool_calls.map(
        ({ id = "", function: { name, arguments: input } }: ToolCall & { id?: string }) =>
          ({ type: "call", id, name, arguments: JSON.stringify(input ?? {}) }) as const,
      ),
    ]
    if (!chunk.done) return parts
    const usage = { ...noUsage, input: chunk.prompt_eval_count ?? 0, output: chunk.eval_count ?? 0 }
    const reason = finishReason(endpoint, chunk.done_reason ?? "stop")
    return [...parts, { type: "finish", reason, usage, native: thinking || undefined }]
  }
  return { read }
}

export { isOllamaModelWeak as isWeakAtTools } from "../servers.ts"

/** Ollama's own format. Its Chat Completions endpoint cannot set the window. */
export const connect =
  (endpoint: Endpoint): Provider =>
  (request) =>
    post(endpoint, { path: "/api/chat", headers: bearer(endpoint), body: encode(endpoint, request) }).pipe(
      Stream.splitLines,
      readWith(() => makeReader(endpoint)),
    )
