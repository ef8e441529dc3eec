import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { emit, notice } from "../domain/Event.ts"
import { type LimitReached, ProviderError, type SetupError } from "../domain/errors.ts"
import { randomName } from "../domain/id.ts"
import type { AssistantMessage, Message, ToolCall } from "../domain/Message.ts"
import { type Role, Settings } from "../domain/Settings.ts"
import { estimateTokens, noUsage, promptTokens, type Usage } from "../domain/Usage.ts"
import { Secrets } from "../host/Secrets.ts"
import { Meter } from "./Meter.ts"
import { type Model, ModelSource } from "./ModelSource.ts"
import { makeOutgoing } from "./outgoing.ts"
import type { FinishReason, ModelRequest, ReplyPart } from "./Provider.ts"
import { withRetries } from "./retry.ts"
import { makeThinkSplitter, withoutUnopenedThought } from "./thinkTags.ts"
import { MAX_CALLS, tooManyCalls, validatePart } from "./validatePart.ts"

export interface Reply {
  readonly message: AssistantMessage
  readonly reason: FinishReason
  readonly usage: Usage
}

export type ModelFailure = ProviderError | LimitReached | SetupError

export interface ModelsService {
  /** One whole reply: checked against the limits, retried and metered. The agent's text is streamed as events. */
  readonly generate: (role: Role, request: ModelRequest) => Effect.Effect<Reply, ModelFailure>
  readonly modelFor: (role: Role) => Effect.Effect<Model, SetupError>
  /** Whether the fallback has stood in for any model at some moment since this time. */
  readonly fellBackSince: (millis: number) => boolean
}

/** How long the fallback stands in before the first model is tried again. */
const FALLBACK_MS = 300_000

/** Servers repeat ids, leave them out, or use characters that the next provider rejects. */
const withPortableIds = (calls: ReadonlyArray<ToolCall>, history: ReadonlyArray<Message>): Array<ToolCall> => {
  const isUsable = ({ id }: ToolCall, index: number) =>
    /^[\w-]{1,64}$/.test(id) &&
    calls.findIndex((other) => other.id === id) === index &&
    !history.some((message) => message.role === "tool" && message.callId === id)
  return calls.map((call, index) => (isUsable(call, index) ? call : { ...call, id: `call_${randomName()}` }))
}

const estimateUsage = (request: ModelRequest, replyLength: number): Usage => {
  const length = (each: Message) =>
    each.text.length + (each.role === "assistant" ? JSON.stringify(each.calls).length : 0)
  const prompt = request.messages.reduce(
    (sum, each) => sum + length(each),
    request.system.length + JSON.stringify(request.tools).length,
  )
  return { ...noUsage, input: estimateTokens(prompt), output: estimateTokens(replyLength) }
}

/** One try. It is metered even if it breaks off, as what had been generated is still billed. */
const tryOnce = Effect.fnUntraced(function* (role: Role, model: Model, request: ModelRequest) {
  const meter = yield* Meter
  yield* meter.check(role)
  yield* Effect.logDebug(`${role}: ${request.messages.length} messages to ${model.id}`)
  let text = ""
  let generated = 0
  const calls: Array<ToolCall> = []
  let finish: Extract<ReplyPart, { type: "finish" }> | undefined

  const splitThought = makeThinkSplitter()

  const add = (part: ReplyPart): Effect.Effect<void> => {
    if (part.type === "finish") finish = part
    else if (part.type === "call") calls.push({ id: part.id, name: part.name, arguments: part.arguments })
    else if (part.type === "text") text += part.delta
    generated += "delta" in part ? part.delta.length : part.type === "call" ? part.arguments.length : 0
    return role === "agent" && "delta" in part && part.delta !== "" ? emit(part) : Effect.void
  }
  /** Says whether to read on. */
  const take = (given: ReplyPart): Effect.Effect<boolean, ProviderError> => {
    const part = given.type === "call" && calls.length === MAX_CALLS ? tooManyCalls() : validatePart(given)
    if (part instanceof ProviderError) return part
    return Effect.map(Effect.forEach(splitThought(part), add, { discard: true }), () => {
      const isEnough = part.type === "text" && text !== "" && request.until?.(text) === true
      if (isEnough) finish = { type: "finish", reason: "stop" }
      return !isEnough
    })
  }
  const cutShort = () => new ProviderError({ kind: "transient", message: `The reply from ${model.id} was cut short.` })
  const meterLoss = () => {
    const usage = estimateUsage(request, generated)
    return generated > 0
      ? Effect.map(model.cost(usage), (cost) => meter.record("lost", usage, cost, model.assumedCost?.(usage)))
      : Effect.void
  }
  const end = yield* Stream.runForEachWhile(model.stream(request), take).pipe(
    Effect.flatMap(() => (finish ? Effect.succeed(finish) : cutShort())),
    Effect.onError(meterLoss),
  )

  const native = end.native === undefined ? undefined : { model: model.id, data: end.native }
  const message: AssistantMessage = {
    role: "assistant",
    text: withoutUnopenedThought(text),
    calls: withPortableIds(calls, request.messages),
    native,
  }
  const reported = end.usage && promptTokens(end.usage) > 0 ? end.usage : undefined
  const usage = reported ?? estimateUsage(request, generated)
  const cost = end.cost ?? (yield* model.cost(usage))
  meter.record(role, usage, cost, model.assumedCost?.(usage))
  yield* emit({ type: "usage", role, usage, cost, estimated: !reported })
  return { message, reason: end.reason, usage } satisfies Reply
})

const isFinal = (error: ModelFailure): error is ProviderError =>
  error._tag === "ProviderError" && error.kind === "final"

/** It is a `retry` event, as any text that was streamed is void. */
const startOver = (reason: string) => emit({ type: "retry", attempt: 1, waitMs: 0, reason })

const make = Effect.gen(function* () {
  const source = yield* ModelSource
  const { max_retries } = yield* Settings
  const { mask } = yield* Secrets
  const outgoingTo = yield* Effect.cachedFunction((id: string) => Effect.sync(() => makeOutgoing(id)))
  const downUntil = new Map<string, number>()

  /** Retries, and does without what the model rejects. */
  const ask = Effect.fnUntraced(function* (role: Role, model: Model, request: ModelRequest) {
    if (model.prepare) yield* model.prepare
    const effort = request.effort ?? (role === "agent" ? model.effort : undefined)
    const outgoing = (yield* outgoingTo(model.id))({ ...request, effort })
    let lastChange: string | undefined
    while (true) {
      const attempt = Effect.catchTag(
        tryOnce(role, model, outgoing.current()),
        "ProviderError",
        (error) => new ProviderError({ ...error, message: mask(error.message) }),
      )
      const outcome = yield* Effect.either(withRetries(attempt, { retries: max_retries, waitsIfBusy: !model.fallback }))
      if (Either.isRight(outcome)) {
        const tools = outgoing.settle()
        if (tools.length > 0) yield* notice(`${model.id} goes on without ${tools.join(", ")}.`)
        return outcome.right
      }
      const change = isFinal(outcome.left) && outgoing.concede(outcome.left)
      if (!change) return yield* outcome.left
      if (change !== lastChange) yield* startOver(`${model.id} rejected ${change}.`)
      lastChange = change
    }
  })

  const modelFor = Effect.fnUntraced(function* (role: Role) {
    const model = yield* source.modelFor(role)
    return model.fallback && (yield* Clock.currentTimeMillis) < (downUntil.get(model.id) ?? 0) ? model.fallback : model
  })

  const generate = Effect.fn("Models.generate")(function* (role: Role, request: ModelRequest) {
    const model = yield* modelFor(role)
    const { fallback } = model
    if (!fallback) return yield* ask(role, model, request)
    return yield* Effect.catchIf(
      ask(role, model, request),
      isFinal,
      Effect.fnUntraced(function* ({ message }) {
        downUntil.set(model.id, (yield* Clock.currentTimeMillis) + FALLBACK_MS)
        yield* startOver(`${message} Switching to ${fallback.id}.`)
        return yield* ask(role, fallback, request)
      }),
    )
  })

  const fellBackSince = (millis: number) => [...downUntil.values()].some((until) => until > millis)

  return Models.of({ generate, modelFor, fellBackSince })
})

export class Models extends Context.Tag("loop/Models")<Models, ModelsService>() {
  static readonly layer = Layer.effect(Models, make)
}
