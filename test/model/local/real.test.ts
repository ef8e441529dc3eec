import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { describe, expect, it } from "vitest"
import { read } from "../../../src/agent/tools/read.ts"
import { Environment } from "../../../src/domain/Environment.ts"
import { connect } from "../../../src/model/local/connect.ts"
import { ask, textOf } from "./support.ts"

// The real engine, where a GGUF file and a LOOP_HOME that has the engine are given. The smallest chat model will do.
const { LOOP_TEST_GGUF: model, LOOP_TEST_HOME: home } = process.env

describe.skipIf(!model || !home)("the real engine", () => {
  const env = { LOOP_HOME: home }
  const endpoint = { model, contextWindow: 2048, maxTokens: 80 }
  const asking = (request, more = {}) => Effect.runPromise(ask(env, { ...endpoint, ...more }, request))
  const user = (text) => ({ role: "user", text })
  const story = { messages: [user("Write a very long story about a dragon.")] }

  it("makes a well-formed call, and finds it in the cache on the next turn", async () => {
    // A model that was never trained on tools still follows a pattern.
    const example = (path) => [
      user(`Read ${path}`),
      { role: "assistant", text: "", calls: [{ id: path, name: "read", arguments: JSON.stringify({ path }) }] },
      { role: "tool", callId: path, name: "read", text: "ok", failed: false },
      { role: "assistant", text: "Done.", calls: [] },
    ]
    const messages = [...["a.js", "b.js", "c.js", "d.js", "e.js"].flatMap(example), user("Read f.js")]
    const parts = await asking({ messages, tools: [read] })
    const call = { ...parts.find(({ type }) => type === "call"), id: "f" }
    expect(call.name).toBe("read")
    expect(JSON.parse(call.arguments).path).toContain("f.js")
    expect(Object.values(JSON.parse(call.arguments))).not.toContain(null)

    const { usage, native } = parts.at(-1)
    const next = await asking({
      tools: [read],
      messages: [
        ...messages,
        { role: "assistant", text: textOf(parts), calls: [call], native: { data: JSON.parse(JSON.stringify(native)) } },
        { role: "tool", callId: "f", name: "read", text: "ok", failed: false },
      ],
    })
    expect(next.at(-1).usage.cacheRead).toBeGreaterThan(usage.input + usage.cacheRead)
  })

  it("keeps to a reply's schema", async () => {
    const replySchema = { type: "object", properties: { score: { enum: [1, 2] } }, required: ["score"] }
    expect([{ score: 1 }, { score: 2 }]).toContainEqual(JSON.parse(textOf(await asking({ ...story, replySchema }))))
  })

  it("serves the next reply after an interruption, and stops it at the cap", async () => {
    const endless = connect({ ...endpoint, maxTokens: 1900 })({ system: "", tools: [], ...story })
    await Effect.runPromise(Effect.provideService(Stream.runHead(endless), Environment, env))
    expect((await asking(story, { maxTokens: 5 })).at(-1)).toMatchObject({ reason: "length", usage: { output: 5 } })
  })

  it("drops nothing from a prompt that is too long", async () => {
    const tooLong = ask(env, endpoint, { messages: [user("word ".repeat(3000))] })
    expect(await Effect.runPromise(Effect.flip(tooLong))).toMatchObject({ kind: "overflow" })
  })
})
