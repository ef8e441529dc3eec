import type {
  ContentBlock,
  ConverseStreamOutput,
  ConverseStreamRequest,
  ImageFormat,
  Tool,
  ToolUseBlock,
} from "@aws-sdk/client-bedrock-runtime"
import { argumentsOf, type Image, type Message } from "../../domain/Message.ts"
import type { Usage } from "../../domain/Usage.ts"
import { type Block, blocksOf, turnsOf } from "../blocks.ts"
import { type Endpoint, type ModelRequest, type Provider, type ReplyPart, replyCap } from "../Provider.ts"
import { bedrockClient } from "./aws.ts"
import { claudeVersion, isWorthCaching, outputCap, thinkingFor, turnsToCache } from "./claude.ts"
import { type Reader, readWith } from "./events.ts"
import { finishReason } from "./failures.ts"
import { makeIndexedBlocks, type Thought } from "./indexedBlocks.ts"

type Json = Exclude<ToolUseBlock["input"], undefined>

/** The SDK's types have bytes where the wire has base64. */
const asBytes = (base64: string) => base64 as unknown as Uint8Array

const imageBlock = ({ mediaType, base64 }: Image) => ({
  image: { format: mediaType.replace("image/", "") as ImageFormat, source: { bytes: asBytes(base64) } },
})

const encodeBlock = (block: Block<Thought>): ContentBlock => {
  if (block.type === "text") return { text: block.text }
  if (block.type === "call") {
    // A name that the model made up would be refused in every later request.
    const name = block.call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "_"
    return { toolUse: { toolUseId: block.call.id, name, input: argumentsOf(block.call) as Json } }
  }
  const { text, signature, redacted } = block.extra
  return {
    reasoningContent: redacted
      ? { redactedContent: asBytes(redacted) }
      : { reasoningText: { text, signature: signature || undefined } },
  }
}

const encodeMessage = (message: Message, isClaude: boolean): Array<ContentBlock> => {
  if (message.role === "assistant") return blocksOf<Thought>(message).map(encodeBlock)
  const content = [{ text: message.text }, ...(message.images ?? []).map(imageBlock)]
  if (message.role === "user") return content
  // Only some models take a status.
  return [
    { toolResult: { toolUseId: message.callId, content, status: isClaude && message.failed ? "error" : undefined } },
  ]
}

/** Bedrock refuses calls and results in a request that offers no tools. */
const asPlainText = (message: Message): Message => {
  if (message.role === "user") return message
  if (message.role === "tool") return { role: "user", text: `[${message.name} gave]\n${message.text}` }
  const calls = message.calls.map((call) => `[called ${call.name} with ${call.arguments}]`)
  return { role: "assistant", text: [message.text, ...calls].join("\n"), calls: [] }
}

const encode = (endpoint: Endpoint, request: ModelRequest): Omit<ConverseStreamRequest, "modelId"> => {
  const isClaude = claudeVersion(endpoint.model) > 0
  const { thinking, effort } = thinkingFor(endpoint, request)
  const marker = isClaude && isWorthCaching(request) ? [{ cachePoint: { type: "default" } } as const] : []
  const tools = request.tools.map(
    ({ name, description, parameters }): Tool => ({
      toolSpec: { name, description: description || name, inputSchema: { json: parameters as Json } },
    }),
  )
  const history = tools.length > 0 ? request.messages : request.messages.map(asPlainText)
  const messages = turnsOf(history, (message) => encodeMessage(message, isClaude))
  for (const { content } of turnsToCache(messages)) content.push(...marker)
  return {
    inferenceConfig: { maxTokens: isClaude ? outputCap(endpoint, request) : replyCap(request, endpoint) },
    outputConfig: effort && { effort },
    additionalModelRequestFields: thinking && { thinking: { ...thinking } },
    toolConfig: tools.length > 0 ? { tools } : undefined,
    system: request.system.trim() ? [{ text: request.system }, ...marker] : undefined,
    messages,
  }
}

const makeReader = (endpoint: Endpoint): Reader<object, ReplyPart> => {
  const blocks = makeIndexedBlocks()
  let usage: Usage | undefined
  let stop: string | undefined

  const read = (event: object): Array<ReplyPart> => {
    const { contentBlockStart, contentBlockDelta, messageStop, metadata } = event as ConverseStreamOutput
    const index = (contentBlockStart ?? contentBlockDelta)?.contentBlockIndex ?? 0
    const call = contentBlockStart?.start?.toolUse
    if (call) return blocks.call(index, call.toolUseId ?? "", call.name ?? "")
    const { text, toolUse, reasoningContent: thought } = contentBlockDelta?.delta ?? {}
    if (text !== undefined) return blocks.text(index, text)
    if (toolUse) return blocks.callArguments(index, toolUse.input ?? "")
    if (thought) return blocks.thought(index, { ...thought, redacted: thought.redactedContent?.toString() })
    if (messageStop) stop = messageStop.stopReason ?? "end_turn"
    if (metadata?.usage) {
      const { inputTokens = 0, outputTokens = 0, cacheReadInputTokens = 0, cacheWriteInputTokens = 0 } = metadata.usage
      usage = {
        input: inputTokens,
        output: outputTokens,
        cacheRead: cacheReadInputTokens,
        cacheWrite: cacheWriteInputTokens,
      }
    }
    return []
  }

  return { read, end: () => (stop ? blocks.finish(finishReason(endpoint, stop), usage) : []) }
}

/** Bedrock's Converse format. */
export const connect = (endpoint: Endpoint): Provider => {
  const send = bedrockClient(endpoint)
  const path = `/model/${encodeURIComponent(endpoint.model)}/converse-stream`
  return (request) => send(path, JSON.stringify(encode(endpoint, request))).pipe(readWith(() => makeReader(endpoint)))
}
