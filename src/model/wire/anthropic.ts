import type {
  Base64ImageSource,
  ContentBlock,
  ContentBlockParam,
  ImageBlockParam,
  MessageCreateParamsStreaming,
  MessageDeltaUsage,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  Tool,
} from "@anthropic-ai/sdk/resources/messages"
import { argumentsOf, type Image, type Message } from "../../domain/Message.ts"
import { noUsage } from "../../domain/Usage.ts"
import { type Block, blocksOf, turnsOf } from "../blocks.ts"
import type { Endpoint, ModelRequest, Provider, ReplyPart } from "../Provider.ts"
import { claudeVersion, isWorthCaching, outputCap, thinkingFor, turnsToCache } from "./claude.ts"
import { type Reader, readEvents } from "./events.ts"
import { failure, finishReason } from "./failures.ts"
import { bearer, keyOf, post } from "./http.ts"
import { makeIndexedBlocks, type Thought } from "./indexedBlocks.ts"

const imageBlock = ({ mediaType, base64 }: Image): ImageBlockParam => ({
  type: "image",
  source: { type: "base64", media_type: mediaType as Base64ImageSource["media_type"], data: base64 },
})

const encodeBlock = (block: Block<Thought>): ContentBlockParam => {
  if (block.type === "text") return { type: "text", text: block.text }
  if (block.type === "call") {
    return { type: "tool_use", id: block.call.id, name: block.call.name, input: argumentsOf(block.call) }
  }
  const { text, signature = "", redacted } = block.extra
  return redacted ? { type: "redacted_thinking", data: redacted } : { type: "thinking", thinking: text, signature }
}

const encodeMessage = (message: Message): Array<ContentBlockParam> => {
  if (message.role === "assistant") return blocksOf<Thought>(message).map(encodeBlock)
  const content = [{ type: "text", text: message.text } as const, ...(message.images ?? []).map(imageBlock)]
  if (message.role === "user") return content
  const result = content.length > 1 ? content : message.text
  return [{ type: "tool_result", tool_use_id: message.callId, is_error: message.failed, content: result }]
}

const encode = (endpoint: Endpoint, request: ModelRequest): MessageCreateParamsStreaming => {
  const { model } = endpoint
  const { system, tools, replySchema: schema } = request
  const marker = isWorthCaching(request) ? ({ cache_control: { type: "ephemeral" } } as const) : {}
  const messages = turnsOf(request.messages, encodeMessage)
  for (const { content } of turnsToCache(messages)) Object.assign(content.at(-1) ?? {}, marker)
  const { thinking, effort } = thinkingFor(endpoint, request)
  const format = schema && claudeVersion(model) >= 4.5 ? ({ type: "json_schema", schema } as const) : undefined
  return {
    model,
    stream: true,
    max_tokens: outputCap(endpoint, request),
    thinking,
    output_config: format || effort ? { format, effort } : undefined,
    tools:
      tools.length > 0
        ? tools.map(({ name, description, parameters }) => ({
            name,
            description,
            input_schema: parameters as Tool.InputSchema,
          }))
        : undefined,
    system: system.trim() ? [{ type: "text", text: system, ...marker }] : undefined,
    messages,
  }
}

const makeReader = (endpoint: Endpoint): Reader<string, ReplyPart> => {
  const blocks = makeIndexedBlocks()
  let usage = noUsage
  let stop = "end_turn"

  /** Figures are totals so far, and null where unchanged. */
  const count = (figures: Partial<MessageDeltaUsage> = {}) => {
    usage = {
      input: figures.input_tokens ?? usage.input,
      output: figures.output_tokens ?? usage.output,
      cacheRead: figures.cache_read_input_tokens ?? usage.cacheRead,
      cacheWrite: figures.cache_creation_input_tokens ?? usage.cacheWrite,
    }
    return []
  }

  const add = (index: number, piece: ContentBlock | RawContentBlockDelta): Array<ReplyPart> => {
    switch (piece.type) {
      case "text":
      case "text_delta":
        return blocks.text(index, piece.text ?? "")
      case "thinking":
        return blocks.thought(index, { text: piece.thinking, signature: piece.signature })
      case "thinking_delta":
        return blocks.thought(index, { text: piece.thinking })
      case "signature_delta":
        return blocks.thought(index, { signature: piece.signature })
      case "redacted_thinking":
        return blocks.thought(index, { redacted: piece.data })
      case "tool_use":
        return blocks.call(index, piece.id, piece.name, piece.input)
      case "input_json_delta":
        return blocks.callArguments(index, piece.partial_json)
      default:
        return []
    }
  }

  const read = (data: string): Array<ReplyPart> => {
    if (data === "[DONE]") return []
    const event: RawMessageStreamEvent = JSON.parse(data)
    if ("error" in event) throw failure(endpoint, 200, data)
    switch (event.type) {
      case "message_start":
        return count(event.message.usage)
      case "content_block_start":
        return add(event.index, event.content_block)
      case "content_block_delta":
        return add(event.index, event.delta)
      case "message_delta":
        stop = event.delta.stop_reason ?? stop
        return count(event.usage)
      case "message_stop":
        return blocks.finish(finishReason(endpoint, stop), usage)
      default:
        return []
    }
  }

  return { read }
}

export const headersFor = (endpoint: Endpoint) => ({
  "anthropic-version": "2023-06-01",
  ...(endpoint.keyVariable === "ANTHROPIC_AUTH_TOKEN" ? bearer(endpoint) : { "x-api-key": keyOf(endpoint) }),
})

/** Anthropic's Messages format. */
export const connect =
  (endpoint: Endpoint): Provider =>
  (request) =>
    post(endpoint, { path: "/messages", headers: headersFor(endpoint), body: encode(endpoint, request) }).pipe(
      readEvents(endpoint, () => makeReader(endpoint)),
    )
