import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Conversation } from "../../../src/agent/context/Conversation.ts"
import { makeGauge } from "../../../src/agent/context/size.ts"
import { compactNow } from "../../../src/agent/context/withinWindow.ts"
import { todo } from "../../../src/agent/tools/todo.ts"
import { ProviderError } from "../../../src/domain/errors.ts"
import { Models } from "../../../src/model/Models.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { bareAgent, calls, expectPaired, fakeTool, history, say, textOf } from "../support.ts"

const overflow = new ProviderError({ kind: "overflow", message: "The prompt is too long." })
const tokens = (request) =>
  Buffer.byteLength(
    request.system + textOf(request) + JSON.stringify(request.messages.flatMap(({ calls = [] }) => calls)),
  ) / 4
const refusingOver = (window, script) => (request) => (tokens(request) > window ? overflow : script(request))
const read = fakeTool("read", ({ n, size = 2000 }) => `page ${n} `.padEnd(size, "x"))
/** Reads so many pages, then answers. */
const reading = (pages, size = undefined) => {
  let n = 0
  return () => (++n <= pages ? call("read", { n, size }) : "Done.")
}
const summary = () => "Notes."

describe("compaction", () => {
  it.effect("keeps the task, steering, skills and the checklist word for word, time after time", () => {
    const opening = [calls(["skill"], ["todo", { items: [{ text: "Read on", status: "doing" }] }])]
    const pages = reading(60)
    const tools = [read, todo, fakeTool("skill", () => "Always use tabs.")]
    const { layer, requests } = bareAgent({ agent: () => opening.pop() ?? pages(), summary }, tools, {
      contextWindow: 16_000,
    })
    return Effect.gen(function* () {
      const conversation = yield* Conversation
      conversation.steer("Skip the index.")
      yield* say("Read the book.")
      expect(requests.summary.length).toBeGreaterThan(2)
      expect(requests.summary.length).toBeLessThan(8)
      expect(textOf(requests.summary.at(-1))).toContain("<earlier_notes>\nNotes.")
      expect(textOf(requests.agent.at(-1))).toMatch(
        /Read the book\.\s+Skip the index\..*Always use tabs\..*\[>\] Read on.*Notes\..*page 60/s,
      )
      expect(Math.max(...requests.agent.map(tokens))).toBeLessThan(8000)
      expectPaired(yield* history)
    }).pipe(Effect.provide(layer))
  })

  it.effect("leaves each request a continuation of the last until it is needed", () => {
    const { layer, requests } = bareAgent({ agent: reading(10) }, [read])
    return Effect.gen(function* () {
      yield* say("One.")
      yield* say("Two.")
      const last = requests.agent.at(-1)
      for (const request of requests.agent)
        expect({ ...last, messages: last.messages.slice(0, request.messages.length) }).toEqual(request)
    }).pipe(Effect.provide(layer))
  })

  it.effect("cuts results that would not fit even alone", () => {
    const replies = [calls(...[1, 2, 3].map((n) => ["read", { n, size: 45_000 }])), "Done."]
    const { layer, requests } = bareAgent({ agent: replies, summary }, [read], { contextWindow: 8000 })
    return Effect.gen(function* () {
      yield* say("Read.")
      expect(tokens(requests.agent[1])).toBeLessThan(6000)
      expect(textOf(requests.agent[1])).toMatch(/Read\..*page 1.*left out.*page 2.*page 3/s)
    }).pipe(Effect.provide(layer))
  })

  it.effect.each([overflow, ""])("goes on with a list of steps when the summary model gives %j", (reply) => {
    const { layer, requests } = bareAgent({ agent: reading(20), summary: () => reply }, [read], {
      contextWindow: 16_000,
    })
    return Effect.gen(function* () {
      expect(yield* say("Read.")).toBe("Done.")
      expect(textOf(requests.agent.at(-1))).toContain('Call: read {"n":1}')
    }).pipe(Effect.provide(layer))
  })

  it.effect("works on request on a history far over the window, and not on one too short to gain", () => {
    const scripts = { agent: reading(100), summary: refusingOver(8000, summary) }
    const { layer } = bareAgent(scripts, [read], { contextWindow: 8000, settings: { compaction: { enabled: false } } })
    const compact = Effect.flatMap(Conversation, (conversation) =>
      compactNow(conversation, { system: "", tools: [] }, {}),
    )
    return Effect.gen(function* () {
      expect(yield* compact).toBeUndefined()
      yield* say("Read.")
      expect(yield* history).toHaveLength(202)
      yield* compact
      expect(yield* history).toMatchObject([{ digest: { said: ["Read."], notes: "Notes." } }, { text: "Done." }])
      expect(yield* compact).toBeUndefined()
    }).pipe(Effect.provide(layer))
  })

  it.effect("keeps the task when the prefix alone crowds the window", () => {
    const { layer, requests } = bareAgent({ agent: reading(10), summary }, [read], { contextWindow: 8000 })
    return Effect.gen(function* () {
      yield* say("Read the whole book, please.", { system: "rule ".repeat(5000) })
      expect(textOf(requests.agent.at(-1))).toContain("Read the whole book, please.")
      expect(Math.max(...requests.agent.map(tokens))).toBeLessThan(8000)
    }).pipe(Effect.provide(layer))
  })

  it.effect("does not look up the window for a short conversation", () => {
    const { layer } = bareAgent({ agent: reading(1) }, [read])
    return Effect.gen(function* () {
      const model = yield* (yield* Models).modelFor("agent")
      model.contextWindow = Effect.dieMessage("The window was asked for.")
      expect(yield* say("Read.")).toBe("Done.")
    }).pipe(Effect.provide(layer))
  })

  it("believes a provider that counts more than the estimate, but not one that counts less", () => {
    const gauge = makeGauge()
    gauge.measured(1000, 1800)
    expect(gauge.scale()).toBe(1.8)
    gauge.measured(1000, 12)
    expect(gauge.scale()).toBe(1)
  })
})

describe("a request that is refused as too long", () => {
  it.effect.each([2000, 45_000])(
    "is made to fit a window far under the stated one, with results of %i bytes",
    (size) => {
      const scripts = { agent: refusingOver(6000, reading(40, size)), summary: refusingOver(6000, summary) }
      const { layer, requests } = bareAgent(scripts, [read])
      return Effect.gen(function* () {
        expect(yield* say("Read.")).toBe("Done.")
        // The real window is remembered, so the refusals do not keep coming.
        expect(requests.agent.filter((request) => tokens(request) > 6000).length).toBeLessThan(4)
      }).pipe(Effect.provide(layer))
    },
  )

  it.effect("fails if the person's prompt is the cause, uncut, and the next one works", () => {
    const { layer, requests } = bareAgent({ agent: refusingOver(8000, () => "Done."), summary }, [], {
      contextWindow: 8000,
    })
    const huge = "log line\n".repeat(10_000)
    return Effect.gen(function* () {
      expect(yield* Effect.flip(say(huge))).toMatchObject({ kind: "overflow" })
      expect(requests.agent.map(textOf)).toEqual([huge])
      expect(yield* say("Never mind.")).toBe("Done.")
    }).pipe(Effect.provide(layer))
  })

  it.effect("costs no history when shortening it does not help", () => {
    const pages = reading(10)
    const agent = (request) => (textOf(request).includes("Cursed.") ? overflow : pages())
    const { layer } = bareAgent({ agent, summary }, [read])
    return Effect.gen(function* () {
      yield* say("Read.")
      const before = [...(yield* history)]
      expect(yield* Effect.flip(say("Cursed."))).toMatchObject({ kind: "overflow" })
      expect((yield* history).slice(0, -1)).toEqual(before)
    }).pipe(Effect.provide(layer))
  })
})
