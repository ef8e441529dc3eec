import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions"
import { argumentsOf, type Message } from "../../domain/Message.ts"
import { withImagesAfterResults } from "../blocks.ts"
import { type Endpoint, type ModelRequest, type Provider, replyCap } from "../Provider.ts"
import { makeChatReader, type Reasoning } from "./chatReader.ts"
import { claudeVersion, isWorthCaching } from "./claude.ts"
import { type Dialect, dialectOf } from "./dialects.ts"
import { readEvents } from "./events.ts"
import { bearer, post } from "./http.ts"

const encodeMessage = (message: Message, { echo, echoRequired }: Dialect): ChatCompletionMessageParam => {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.text }
  if (message.role === "user") {
    const images = (message.images ?? []).map(
      ({ mediaType, base64 }): ChatCompletionContentPart => ({
        type: "image_url",
        image_url: { url: `data:${mediaType};base64,${base64}` },
      }),
    )
    return {
      role: "user",
      content: images.length > 0 ? [{ type: "text", text: message.text }, ...images] : message.text,
    }
  }
  const kept = message.native?.data as Reasoning | undefined
  const reasoning = echo && kept?.[echo]
  return {
    role: "assistant",
    content: /\S/.test(message.text) ? message.text : null,
    ...(echo && { [echo]: reasoning ?? (echoRequired ? "" : undefined) }),
    ...(message.calls.length > 0 && {
      tool_calls: message.calls.map((call, index) => ({
        id: call.id,
        type: "function",
        function: { name: call.name, arguments: JSON.stringify(argumentsOf(call)) },
        extra_content: kept?.extras?.[index] ?? undefined,
      })),
    }),
  }
}

/** Marks the system prompt, the end of the previous request and the end of this one. */
const withCacheMarkers = (messages: ReadonlyArray<ChatCompletionMessageParam>) => {
  const marked = [0, messages.findLastIndex(({ role }) => role === "assistant") - 1, messages.length - 1]
  return messages.map((message, index) =>
    marked.includes(index) && typeof message.content === "string"
      ? { ...message, content: [{ type: "text", text: message.content, cache_control: { type: "ephemeral" } }] }
      : message,
  ) as Array<ChatCompletionMessageParam>
}

const encode = (
  { provider, model, maxTokens }: Endpoint,
  request: ModelRequest,
): ChatCompletionCreateParamsStreaming => {
  const { system, tools, replySchema: schema, effort, temperature } = request
  const dialect = dialectOf(provider)
  const messages: Array<ChatCompletionMessageParam> = [
    { role: "system", content: system },
    ...withImagesAfterResults(request.messages).map((message) => encodeMessage(message, dialect)),
  ]
  const caches = dialect.marksCache && claudeVersion(model) > 0 && isWorthCaching(request)
  return {
    model,
    stream: true,
    stream_options: { include_usage: true },
    [dialect.capField]: replyCap(request, { maxTokens: maxTokens ?? dialect.usualCap }),
    reasoning_effort: effort && (dialect.efforts?.[effort] ?? effort),
    temperature,
    tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", function: tool })) : undefined,
    response_format:
      schema && dialect.takesSchema
        ? { type: "json_schema", json_schema: { name: "reply", strict: true, schema } }
        : undefined,
    messages: caches ? withCacheMarkers(messages) : messages,
  }
}

/** The Chat Completions format. */
export const connect =
  (endpoint: Endpoint): Provider =>
  (request) =>
    post(endpoint, {
      path: "/chat/completions",
      headers: { ...bearer(endpoint), ...dialectOf(endpoint.provider).headers },
      body: encode(endpoint, request),
    }).pipe(readEvents(endpoint, () => makeChatReader(endpoint)))
