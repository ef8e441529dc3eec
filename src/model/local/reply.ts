import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { messageOf, ProviderError } from "../../domain/errors.ts"
import { splitPrompt } from "../../domain/Usage.ts"
import type { ModelRequest, ReplyPart } from "../Provider.ts"
import { toGrammarSchema, withoutBlanks } from "./grammar.ts"
import { toHistory } from "./history.ts"
import type { Chat, Functions, Llama, Said } from "./llama.ts"
import type { LoadedModel } from "./load.ts"

/** Room for a file of some hundred lines. A model that babbles is stopped here. */
const USUAL_MAX_TOKENS = 4096
/** With less room than this, a reply is not worth starting. */
const LEAST_ROOM = 256
/** Kept free, as the engine adds tokens of its own, and would drop old turns unannounced if the window filled. */
const MARGIN = 64

/** No penalty on repeats: an edit has to repeat the file's text exactly. */
const sampling = { temperature: 0.6, topK: 20, topP: 0.95, repeatPenalty: false } as const

const NO_THOUGHT: Said = { type: "segment", segmentType: "thought", text: "", ended: true }

const functionsOf = ({ tools }: ModelRequest): Functions | undefined =>
  tools.length === 0
    ? undefined
    : Object.fromEntries(
        tools.map(({ name, description, parameters }) => [name, { description, params: toGrammarSchema(parameters) }]),
      )

interface Turn {
  readonly request: ModelRequest
  readonly cap: number
  readonly signal: AbortSignal
  readonly send: (part: ReplyPart) => void
}

const generate = async (llama: Llama, chat: Chat, { request, cap, signal, send }: Turn) => {
  signal.throwIfAborted()
  const functions = functionsOf(request)
  const { replySchema } = request
  const grammar =
    replySchema && !functions ? await llama.createGrammarForJsonSchema(toGrammarSchema(replySchema)) : undefined
  const thought = chat.chatWrapper.settings.segments?.thought
  // Some models start every reply inside a thought. Under a grammar they could never leave it.
  const skipsThought = thought && (request.effort === "low" || (grammar && thought.openOnResponseStart))
  const chatHistory = toHistory(request, skipsThought ? [NO_THOUGHT] : [])
  const { contextSize, tokenMeter } = chat.sequence
  const { contextText } = chat.chatWrapper.generateContextState({ chatHistory, availableFunctions: functions })
  const prompt = contextText.tokenize(chat.model.tokenizer).length
  const maxTokens = Math.min(cap, contextSize - MARGIN - prompt)
  if (maxTokens < Math.min(cap, LEAST_ROOM))
    throw new ProviderError({
      kind: "overflow",
      message: `The prompt of ${prompt} tokens leaves no room for a reply in the local model's window of ${contextSize}. Raise providers.local.context_window.`,
    })

  const before = tokenMeter.getState()
  const response = await chat.generateResponse(chatHistory, {
    ...sampling,
    temperature: request.temperature ?? sampling.temperature,
    functions,
    grammar,
    maxTokens,
    // A model that thinks has to leave room for its answer.
    budgets: { thoughtTokens: Math.floor(maxTokens / 4), includeCurrentResponse: false },
    signal,
    onResponseChunk: ({ type, text }) => send({ type: type === "segment" ? "reasoning" : "text", delta: text }),
  })

  const calls = response.functionCalls ?? []
  for (const { functionName: name, params } of calls) {
    const schema = request.tools.find((tool) => tool.name === name)?.parameters
    send({ type: "call", id: "", name, arguments: JSON.stringify(withoutBlanks(params, schema)) })
  }
  const after = tokenMeter.getState()
  // The meter counts the prompt's last token as output.
  const cacheRead = Math.max(0, prompt - 1 - (after.usedInputTokens - before.usedInputTokens))
  send({
    type: "finish",
    reason: response.metadata.stopReason === "maxTokens" ? "length" : "stop",
    usage: splitPrompt(prompt, { output: after.usedOutputTokens - before.usedOutputTokens, cacheRead, cacheWrite: 0 }),
    native: { said: response.fullResponse, rawCalls: calls.map(({ raw }) => raw) },
  })
}

const toProviderError = (error: unknown) =>
  error instanceof ProviderError
    ? error
    : new ProviderError({ kind: "final", message: `The local model failed: ${messageOf(error)}` })

/** One reply. An interruption does not wait for the engine, which stops at its next token. */
export const reply = ({ llama, inTurn }: LoadedModel, request: ModelRequest, cap = USUAL_MAX_TOKENS) =>
  Stream.async<ReplyPart, ProviderError>((emit) => {
    const stop = new AbortController()
    const send = (part: ReplyPart) => void emit.single(part)
    inTurn(request.cacheKey, (chat) => generate(llama, chat, { request, cap, signal: stop.signal, send })).then(
      () => emit.end(),
      (error) => emit.fail(toProviderError(error)),
    )
    return Effect.sync(() => stop.abort())
  }, "unbounded")
