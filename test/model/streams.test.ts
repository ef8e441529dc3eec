import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import * as Schema from "effect/Schema"
import { describe, expect, it } from "vitest"
import { AssistantMessage } from "../../src/domain/Message.ts"
import { Usage } from "../../src/domain/Usage.ts"
import { Models } from "../../src/model/Models.ts"
import { client, formats, mockService, resultOf, stream, tools, user } from "./mock/service.ts"

const RUNS = Number(process.env.FUZZ_RUNS ?? 40)
const call = (id) => ({ id, name: "read", arguments: '{"path":"a"}' })
const reply = { thought: "Hmm.", text: "Reading.", calls: [call("a"), call("b")] }

const pathsIn = (value) =>
  typeof value === "object" && value !== null
    ? Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])])
    : []

const replaced = (value, [key, ...rest], junk) =>
  key === undefined
    ? junk
    : Object.assign(Array.isArray(value) ? [] : {}, value, { [key]: replaced(value[key], rest, junk) })

const junk = fc.constantFrom(undefined, null, true, -1, 1e308, "", "7", "constructor", [], [null], {}, { toString: 1 })

/** A real stream with one field or event of the wrong kind, and perhaps with an event repeated somewhere else. */
const garbled = (events) =>
  fc
    .tuple(fc.constantFrom(...pathsIn(events)), junk, fc.option(fc.tuple(fc.nat(events.length - 1), fc.nat(20))))
    .map(([path, value, repeat]) => {
      const changed = replaced(events, path, value)
      return repeat ? changed.toSpliced(repeat[1], 0, events[repeat[0]]) : changed
    })

/** Some framings cannot hold every value. */
const canFrame = (format, event) => {
  try {
    return format.frame(event) !== undefined
  } catch {
    return false
  }
}

const answer = async (provider, streams) => {
  const replies = streams.map((events) => stream((format) => events.filter((event) => canFrame(format, event))))
  const { run } = client(await mockService(provider, replies, { strict: false }), { max_retries: 0, max_turns: 10_000 })
  // A defect, unlike a failure, rejects the promise.
  return (messages) =>
    run(Effect.either(Effect.flatMap(Models, (models) => models.generate("agent", { system: "", messages, tools }))))
}

describe.each(Object.entries(formats))("a stream from %s", (provider, format) => {
  it("that is garbled is a provider's failure, or a reply that can be stored, paid for and sent back", async () => {
    const fine = format.events({ text: "Fine." })
    let replies = 0
    for (const events of fc.sample(garbled(format.events(reply)), { seed: 1, numRuns: RUNS })) {
      const ask = await answer(provider, [events, fine])
      const about = JSON.stringify(events)
      const outcome = await ask([user("Hello")])
      if (outcome._tag === "Left") {
        expect(outcome.left._tag, about).toBe("ProviderError")
        continue
      }
      replies++
      const { message, usage } = JSON.parse(JSON.stringify(outcome.right))
      expect(Schema.is(AssistantMessage)(message) && Schema.is(Usage)(usage), about).toBe(true)
      expect(Object.values(usage).every(Number.isSafeInteger) && Math.min(...Object.values(usage)) >= 0, about).toBe(
        true,
      )
      const next = await ask([
        user("Hello"),
        message,
        ...message.calls.map((each) => resultOf(each, "text")),
        user("On"),
      ])
      expect(next.right?.message.text, about).toBe("Fine.")
    }
    expect(replies).toBeGreaterThan(0)
  })
})

it.each(["compat", "anthropic"])("a reply from %s with thousands of calls is refused", async (provider) => {
  const calls = Array.from({ length: 1001 }, (_, id) => ({ ...call(`c${id}`), arguments: "{}" }))
  const ask = await answer(provider, [formats[provider].events({ calls })])
  expect((await ask([user("Hello")])).left.message).toContain("over 1000 tool calls")
})

it("a stream that never ends is cut off", async () => {
  const megabyte = `: ${"x".repeat(2 ** 20)}\n`
  const endless = (response) =>
    response
      .writeHead(200)
      .on("drain", () => response.write(megabyte))
      .write(megabyte)
  const { fail } = client(await mockService("compat", [endless]), { max_retries: 0 })
  expect((await fail()).message).toContain("over 128 MB")
})
