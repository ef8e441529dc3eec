import * as FastCheck from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { blocksOf } from "../../src/model/blocks.ts"
import { makeChatReader } from "../../src/model/wire/chatReader.ts"
import { connected, formats, resultOf, status, stream, user } from "./mock/service.ts"

const read = { id: "a", name: "read", arguments: '{"path":"a.ts"}' }
const working = { thought: "Hmm.", text: "Reading.", calls: [read] }
const done = { text: "Done." }
const replySchema = { type: "object", properties: { telltale: { type: "number" } } }
const question = [[user("Score it")], { tools: [], replySchema }]

/** A turn with a call, and the history that then stands. */
const afterOneTurn = async (ask) => {
  const { message } = await ask()
  return [user("Hello"), message, resultOf(message.calls[0], "contents")]
}

describe("Chat Completions", () => {
  const piece = (id, name, input, index = undefined) => ({ index, id, function: { name, arguments: input } })

  it.each([
    ["have no index", [piece("a", "read", "{"), piece(undefined, "", "}"), piece("b", "glob", "{}")]],
    ["are all at index 0", [piece("a", "read", "{}", 0), piece("b", "glob", "{", 0), piece("", "", "}", 0)]],
    ["are interleaved", [piece("a", "read", "{", 0), piece("b", "glob", "{}", 1), piece(undefined, "", "}", 0)]],
    [
      "repeat or split their names",
      [piece("a", "read", "{"), piece("a", "read", "}"), piece("b", "gl", ""), piece("b", "ob", {})],
    ],
  ])("keeps apart calls that %s", (_, pieces) => {
    const reader = makeChatReader({ provider: "compat" })
    for (const each of pieces) reader.read(JSON.stringify({ choices: [{ delta: { tool_calls: [each] } }] }))
    reader.read("[DONE]")
    expect(reader.end().slice(0, -1)).toMatchObject([
      { id: "a", name: "read", arguments: "{}" },
      { id: "b", name: "glob", arguments: "{}" },
    ])
  })

  it.each([
    ["groq", "max_completion_tokens", { max_completion_tokens: 8192 }],
    ["compat", "max_tokens", {}],
  ])("sends %s the config's output cap in %s, or else %j", async (provider, field, usual) => {
    const [plain, capped] = [
      await connected(provider, [done]),
      await connected(provider, [done], { providers: { [provider]: { max_tokens: 99 } } }),
    ]
    await Promise.all([plain.ask(), capped.ask()])
    const { model, stream, stream_options, tools, messages, ...rest } = plain.requests[0].body
    expect(rest).toEqual(usual)
    expect(capped.requests[0].body[field]).toBe(99)
  })
})

describe("Responses", () => {
  it("sends a reply back in its own order, with its ids and each message's phase", async () => {
    const { ask, requests } = await connected("openai", [working, done, done])
    const history = await afterOneTurn(ask)
    await ask([...history, (await ask(history)).message, user("Thanks")], { cacheKey: "session" })

    expect(requests[2].body.prompt_cache_key).toBe("session")
    expect(requests[2].body.input.slice(2, -1)).toMatchObject([
      { type: "reasoning", id: "rs_1" },
      { type: "message", id: "msg_1", phase: "commentary" },
      { type: "function_call", id: "fc_a", call_id: "a" },
      { type: "function_call_output", call_id: "a", output: "contents" },
      { type: "message", content: "Done.", phase: "final_answer" },
    ])
  })

  it.each([
    [
      "that nothing follows",
      (events) => [
        ...events.slice(0, -1),
        ...formats.openai
          .events({ thought: "Cut." })
          .map((event) => JSON.parse(JSON.stringify(event).replaceAll("rs_1", "rs_2"))),
      ],
      1,
    ],
    [
      "that has no encrypted content",
      (events) => JSON.parse(JSON.stringify(events).replaceAll("encrypted_content", "other")),
      0,
    ],
  ])("leaves out reasoning %s", async (_, edit, kept) => {
    const { ask, requests, retries } = await connected("openai", [
      stream((format) => edit(format.events(working))),
      done,
    ])
    await ask(await afterOneTurn(ask))
    expect(requests[1].history.filter(({ thought }) => thought)).toHaveLength(kept)
    expect(retries()).toEqual([])
  })
})

describe("Claude", () => {
  it("takes a call whose arguments come whole, and sends back thinking that is redacted", async () => {
    const blocks = [
      { type: "redacted_thinking", data: "opaque" },
      { type: "tool_use", id: "a", name: "read", input: { path: "a.ts" } },
    ]
    const starts = blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block }))
    const { ask, requests } = await connected("anthropic", [stream(() => [...starts, { type: "message_stop" }]), done])
    await ask(await afterOneTurn(ask))
    expect(requests[1].body.messages[1].content).toEqual(blocks)
  })

  it.each(["anthropic", "bedrock", "openrouter"])(
    "is cached through %s, on a prefix that never changes",
    async (provider) => {
      const { ask, requests } = await connected(provider, [working, done, done])
      await ask(await afterOneTurn(ask))
      await ask([user("Once")], { tools: [] })

      const markers = requests.map(({ body }) => JSON.stringify(body).match(/cache_control|cachePoint/g)?.length ?? 0)
      expect(markers).toEqual([2, 3, 0])
      const [first, second] = requests.map(({ body }) => body)
      expect({ ...second, messages: second.messages.slice(0, first.messages.length) }).toEqual(first)
    },
  )

  it("does without thinking that it says belongs to another conversation, and keeps what comes later", async () => {
    const stale = status(400, "Invalid `signature` in `thinking` block: it is bound to a different conversation")
    const { ask, requests } = await connected("anthropic", [working, stale, { ...done, thought: "New." }, done])
    const history = await afterOneTurn(ask)
    await ask([...history, (await ask(history)).message, user("Thanks")])
    expect(requests.map(({ history }) => history.flatMap(({ thought }) => thought ?? []))).toEqual([
      [],
      ["Hmm."],
      [],
      ["New."],
    ])
  })

  it.each([
    ["claude-sonnet-5-5", 64_000, "adaptive"],
    ["claude-haiku-4-5-20251001", 64_000, undefined],
    ["claude-opus-4-20250514", 32_000, undefined],
    ["claude-3-5-haiku-latest", 8192, undefined],
    ["qwen3", 8192, undefined],
  ])("gets the cap and the thinking that %s takes", async (model, cap, thinking) => {
    const { ask, requests } = await connected("anthropic", [done], { model: `anthropic/${model}` })
    await ask()
    expect([requests[0].body.max_tokens, requests[0].body.thinking?.type]).toEqual([cap, thinking])
  })
})

describe("Ollama", () => {
  it("is given a window, and may cut nothing", async () => {
    const { ask, requests, window } = await connected("ollama", [done])
    await ask()
    expect(requests[0].body).toMatchObject({ truncate: false, shift: false, options: { num_ctx: await window() } })
  })
})

describe("a reply's schema", () => {
  it.each(["openai", "anthropic", "google", "compat", "ollama"])(
    "goes to %s until it is rejected",
    async (provider) => {
      const { ask, requests } = await connected(provider, [
        status(400, "This response format is unavailable"),
        done,
        done,
      ])
      await ask(...question)
      await ask(...question)
      expect(requests.map(({ body }) => JSON.stringify(body).includes("telltale"))).toEqual([true, false, false])
    },
  )
})

describe("a stored reply", () => {
  it("keeps all of its text and calls, whatever was edited since, and never ends in a thought", () => {
    const slot = FastCheck.record({ type: FastCheck.constantFrom("thought", "text", "call"), length: FastCheck.nat(9) })
    const property = FastCheck.property(
      FastCheck.array(slot),
      FastCheck.string(),
      FastCheck.array(FastCheck.nat()),
      (data, text, calls) => {
        const blocks = blocksOf({ text, calls, native: { data } })
        const visible = (any) => any.replace(/\s/g, "")
        expect(visible(blocks.map((block) => block.text ?? "").join(""))).toBe(visible(text))
        expect(blocks.flatMap((block) => block.call ?? [])).toEqual(calls)
        expect(blocks.at(-1)?.type).not.toBe("thought")
      },
    )
    FastCheck.assert(property, { seed: 1 })
  })
})
