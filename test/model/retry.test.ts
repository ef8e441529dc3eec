import { describe, expect, it } from "@effect/vitest"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import * as TestClock from "effect/TestClock"
import { ProviderError } from "../../src/domain/errors.ts"
import { Meter } from "../../src/model/Meter.ts"
import { ModelSource } from "../../src/model/ModelSource.ts"
import { Models } from "../../src/model/Models.ts"
import { failure } from "../../src/model/wire/failures.ts"
import { modelsLayer, user } from "./mock/service.ts"

const busy = (retryAfterMs = undefined) =>
  Stream.fail(new ProviderError({ kind: "transient", message: "Busy.", retryAfterMs }))
const failing = (kind) => Stream.fail(new ProviderError({ kind, message: "No." }))
const cut = Stream.make({ type: "text", delta: "Half a repl" })
const whole = (text) => Stream.make({ type: "text", delta: text }, { type: "finish", reason: "stop" })

/** Gives these streams in turn, the last for ever, and notes when each was asked for. A call costs $1. */
const modelOf = (id, streams) => {
  const times = []
  const stream = () => Stream.flatMap(Clock.currentTimeMillis, (now) => streams[times.push(now) - 1] ?? streams.at(-1))
  return { id, times, stream, cost: () => Effect.succeed(1), contextWindow: Effect.succeed(1000) }
}

const on = (model, events = []) =>
  Effect.provide(modelsLayer({}, {}, events, Layer.succeed(ModelSource, { modelFor: () => Effect.succeed(model) })))

/** One reply or failure, with a minute let pass. */
const ask = Effect.gen(function* () {
  const request = { system: "", messages: [user("Hello")], tools: [] }
  const fiber = yield* Effect.fork(Effect.merge((yield* Models).generate("agent", request)))
  yield* TestClock.adjust("1 minute")
  return yield* Fiber.join(fiber)
})

describe("retries", () => {
  it.effect("waits as long as the server asks, and shows the wait", () =>
    Effect.gen(function* () {
      const [model, events] = [modelOf("a/a", [busy(5000), busy(5000), whole("Hi")]), []]
      expect((yield* ask.pipe(on(model, events))).message.text).toBe("Hi")
      expect(model.times).toEqual([0, 5000, 10_000])
      expect(events[1]).toEqual({ type: "retry", attempt: 2, waitMs: 5000, reason: "Busy." })
    }),
  )

  it.effect("otherwise doubles the wait, and gives up", () =>
    Effect.gen(function* () {
      const model = modelOf("a/a", [busy()])
      expect((yield* ask.pipe(on(model))).message).toContain("Gave up after 5 tries")
      const waits = model.times
        .slice(1)
        .map((time, index) => Math.floor((time - model.times[index]) / (500 * 2 ** index)))
      expect(waits).toEqual([1, 1, 1, 1])
    }),
  )

  it.effect("keeps trying a busy provider for minutes, unless another can take over", () =>
    Effect.gen(function* () {
      const overloaded = Stream.fail(failure({ provider: "anthropic" }, 529, "Overloaded"))
      const [alone, backed] = [modelOf("a/a", [overloaded]), modelOf("a/a", [overloaded])]
      yield* ask.pipe(on({ ...backed, fallback: modelOf("b/b", [whole("Hi")]) }))
      yield* Effect.zip(ask.pipe(on(alone)), TestClock.adjust("5 minutes"), { concurrent: true })
      expect([backed.times.length, alone.times.length]).toEqual([5, 13])
      expect(alone.times.at(-1) - alone.times[0]).toBeGreaterThan(200_000)
    }),
  )

  it.effect.each([busy(3_600_000), failing("final"), failing("overflow")])(
    "does not wait for what will not pass soon",
    (fault) =>
      Effect.gen(function* () {
        const model = modelOf("a/a", [fault])
        expect(yield* ask.pipe(on(model))).toBeInstanceOf(ProviderError)
        expect(model.times).toEqual([0])
      }),
  )

  it.effect("keeps nothing of a cut reply, but pays for it, and marks usage that it had to estimate", () =>
    Effect.gen(function* () {
      const events = []
      expect((yield* ask.pipe(on(modelOf("a/a", [cut, busy(), whole("Hi")]), events))).message.text).toBe("Hi")
      expect((yield* Meter).totals()).toMatchObject({ turns: 1, cost: 2 })
      expect(events.at(-1)).toMatchObject({ type: "usage", estimated: true, usage: { output: 1 } })
    }).pipe(Meter.within({})),
  )

  it.effect("stops retrying at the cost limit", () =>
    Effect.gen(function* () {
      const model = modelOf("a/a", [cut])
      expect((yield* ask.pipe(on(model), Meter.within({ maxCost: 2 })))._tag).toBe("LimitReached")
      expect(model.times).toHaveLength(2)
    }),
  )
})

describe("the fallback model", () => {
  it.effect("takes over for five minutes, after which the first model is tried again", () => {
    const [first, events] = [modelOf("a/a", [failing("final"), whole("first")]), []]
    return Effect.gen(function* () {
      const replies = yield* Effect.replicateEffect(ask, 6)
      expect(replies.map(({ message }) => message.text)).toEqual([...Array(5).fill("second"), "first"])
      expect(events[0].reason).toBe("No. Switching to b/b.")
    }).pipe(on({ ...first, fallback: modelOf("b/b", [whole("second")]) }, events))
  })

  it.effect("leaves a prompt that is too long to compaction", () =>
    Effect.gen(function* () {
      const model = { ...modelOf("a/a", [failing("overflow")]), fallback: modelOf("b/b", [whole("second")]) }
      expect((yield* ask.pipe(on(model))).kind).toBe("overflow")
    }),
  )
})
