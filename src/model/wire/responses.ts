import * as AiError from "@effect/ai/AiError"
import { OpenAiClient, type ResponseStreamEvent as PackageEvent, type Service } from "@effect/ai-openai/OpenAiClient"
import * as OpenAiLanguageModel from "@effect/ai-openai/OpenAiLanguageModel"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { ResponseOutputItemDoneEvent, ResponseStreamEvent } from "openai/resources/responses/responses"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { messageOf } from "../../domain/errors.ts"
import { promptTokens, splitPrompt } from "../../domain/Usage.ts"
import { fromLanguageModel, RAW_CALL, type RawCall } from "../languageModel.ts"
import { type Endpoint, type ModelRequest, type Provider, type ReplyPart, replyCap } from "../Provider.ts"
import { garbled } from "../validatePart.ts"
import { readEvents } from "./events.ts"
import { failure, finishReason } from "./failures.ts"
import { bearer, keyOf, post } from "./http.ts"
import { canReason, type Phase, type PhasedSlot, repairRequest } from "./responsesRequest.ts"

/** The API refuses a lower one. */
const LOWEST_CAP = 16

/** Hands the package only events that it can take, and notes what it would lose. It serves one reply. */
const makeFilter = (endpoint: Endpoint) => {
  const phases = new Map<unknown, Phase>()
  let hasStreamedText = false
  let cacheWrite = 0

  const textDelta = (item_id = "", delta = "") => {
    hasStreamedText = true
    return { type: "response.output_text.delta", item_id, delta }
  }

  const itemDone = (event: ResponseOutputItemDoneEvent): Array<object> => {
    const { item } = event
    // The package fails on reasoning whose start it has not seen, and the start's encrypted content is partial.
    if (item.type === "reasoning") return [{ ...event, type: "response.output_item.added" }, event]
    if (item.type === "function_call") {
      const call: RawCall = { name: item.name, arguments: item.arguments }
      const wrapped = { ...item, call_id: item.call_id ?? "", name: RAW_CALL, arguments: JSON.stringify(call) }
      return [{ ...event, item: wrapped }]
    }
    if (item.type !== "message") return []
    const id = item.id ?? ""
    phases.set(id, item.phase)
    const whole = hasStreamedText ? [] : item.content.map((part) => textDelta(id, "text" in part ? part.text : ""))
    return [{ ...event, type: "response.output_item.added", item: { ...item, id } }, ...whole]
  }

  const read = (data: string): Array<object> => {
    if (data === "[DONE]") return []
    const event: ResponseStreamEvent = JSON.parse(data)
    switch (event.type) {
      case "error":
        throw failure(endpoint, 200, data)
      case "response.failed":
        throw failure(endpoint, 200, JSON.stringify({ error: event.response.error }))
      case "response.completed":
      case "response.incomplete": {
        const { usage, incomplete_details } = event.response
        finishReason(endpoint, incomplete_details?.reason ?? "stop")
        cacheWrite = usage?.input_tokens_details?.cache_write_tokens ?? 0
        // The rest is left out: a service tier that the package does not know would lose the finish part.
        return [{ type: event.type, response: { usage, incomplete_details } }]
      }
      case "response.output_item.done":
        return itemDone(event)
      case "response.output_text.delta":
      case "response.refusal.delta":
        return [textDelta(event.item_id, event.delta)]
      case "response.reasoning_summary_text.delta":
        return [event]
      case "response.reasoning_text.delta":
        return [{ ...event, type: "response.reasoning_summary_text.delta", summary_index: 0 }]
      default:
        if ("error" in event && event.error) throw failure(endpoint, 200, data)
        return []
    }
  }

  const restore = (part: ReplyPart): ReplyPart => {
    if (part.type !== "finish") return part
    const slots = part.native as Array<PhasedSlot> | undefined
    return {
      ...part,
      usage:
        part.usage &&
        splitPrompt(promptTokens(part.usage), {
          output: part.usage.output,
          cacheRead: part.usage.cacheRead,
          cacheWrite,
        }),
      native: slots?.map((slot) => ({ ...slot, phase: phases.get(slot.extra?.options.openai?.itemId) })),
    }
  }

  return { read: read as (data: string) => Array<PackageEvent>, restore }
}

const headersFor = (endpoint: Endpoint, env: Variables) =>
  endpoint.provider === "azure"
    ? { "api-key": keyOf(endpoint) }
    : { ...bearer(endpoint), "openai-organization": env.OPENAI_ORG_ID, "openai-project": env.OPENAI_PROJECT_ID }

const reply = Effect.fnUntraced(function* (endpoint: Endpoint, request: ModelRequest) {
  const headers = headersFor(endpoint, yield* Environment)
  const filter = makeFilter(endpoint)
  // The stock client fails a stream on any field or event that it does not know. This one reads what it needs.
  const client: Pick<Service, "createResponseStream"> = {
    createResponseStream: (made) =>
      post(endpoint, { path: "/responses", headers, body: repairRequest(made, request) }).pipe(
        readEvents(endpoint, () => filter),
        Stream.mapError((cause) => new AiError.UnknownError({ module: "loop", method: "createResponseStream", cause })),
      ),
  }
  const cap = replyCap(request, endpoint)
  const model = yield* OpenAiLanguageModel.make({
    model: endpoint.model,
    config: {
      store: false,
      include: canReason(endpoint.model) ? ["reasoning.encrypted_content"] : [],
      prompt_cache_key: request.cacheKey,
      max_output_tokens: cap && Math.max(cap, LOWEST_CAP),
    },
  }).pipe(Effect.provideService(OpenAiClient, client as Service))
  // The tools are added to the body later: given them, the package would build two Schemas for each on every request.
  return fromLanguageModel(model)({ ...request, tools: [] }).pipe(
    Stream.map(filter.restore),
    // The package throws on a field of the wrong type.
    Stream.catchSomeCause((cause) =>
      Option.map(Cause.dieOption(cause), (defect) => Stream.fail(garbled(messageOf(defect)))),
    ),
  )
})

/** OpenAI's Responses format, through `@effect/ai-openai`. */
export const connect =
  (endpoint: Endpoint): Provider =>
  (request) =>
    Stream.unwrap(reply(endpoint, request))
