import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { makeCallJoiner } from "../../src/model/wire/chatCalls.ts"
import { sendEvents, serve } from "../support/server.ts"
import { client, resultOf, tools, user } from "./mock/service.ts"

const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] })
const piece = (id, name, input, index = undefined) => ({ index, id, function: { name, arguments: input } })
const [A, B] = ['{"path":"a"}', '{"path":"b"}']

/** A Chat Completions server. `answer` gives deltas, or a complaint as a string, or writes the response itself. */
const server = async (answer) => {
  const bodies = []
  const url = await serve((body, response) => {
    const reply = answer(body, response, bodies.push(body))
    if (typeof reply === "string") response.writeHead(400).end(JSON.stringify({ message: reply }))
    else if (Array.isArray(reply)) sendEvents(response, [...reply, "[DONE] "])
  })
  return { bodies, ...client({ model: "compat/any", env: { COMPAT_BASE_URL: url } }) }
}
const fine = [delta({ content: "Fine." })]

describe("a Chat Completions server", () => {
  it.each([
    ["ids that are numbers", [piece(7, "read", A, 0), piece(0, "read", B, 1)]],
    ["no ids and no indexes", [piece("", "read", A), piece(null, "read", B)]],
    ["one id and one index", [piece("null", "read", A, 0), piece("null", "read", B, 0)]],
    ["a new id on each piece", [piece("p", "read", "{", 0), piece("q", null, A.slice(1), 0), piece("r", "read", B, 1)]],
    ["an id that comes late", [piece(null, "read", "", 0), piece("p", null, A, 0), piece("q", "read", B, 1)]],
    ["an id before its name", [piece("p", "read", A, 0), piece("q", null, null, 0), piece(null, "read", B, 0)]],
    ["a new index on each piece", [piece("p", "read", "", 0), piece("p", "", A, 1), piece("q", "read", B, 2)]],
    ["arguments as objects", [piece("p", "read", JSON.parse(A), "0"), piece("q", "read", JSON.parse(B), "1")]],
    ["arguments encoded twice", [piece("p", "read", JSON.stringify(A), 0), piece("q", "read", JSON.stringify(B), 1)]],
    ["{} before the arguments", [piece("p", "read", "{}", 0), piece(null, null, A, 0), piece("q", "read", B, 1)]],
    ["a call repeated whole", [piece("p", "read", A, 0), piece("p", "read", A, 0), piece("q", "read", B, 1)]],
    ["empty pieces", [piece("p", "read", A, 0), null, { index: 5, function: null }, piece("q", "read", B, 1)]],
  ])("may send %s", async (_, pieces) => {
    const { ask } = await server(() => pieces.map((each) => delta({ content: null, tool_calls: [each] })))
    const { calls } = (await ask()).message
    expect(calls).toMatchObject([A, B].map((json) => ({ name: "read", arguments: json })))
    expect(new Set(calls.map(({ id }) => id)).size).toBe(2)
  })

  it("may cut arguments anywhere, with or without the name and the id on each piece", () => {
    const property = fc.property(
      fc.array(
        fc.json().map((json) => `{"a":${json},"b":{"c":{}},"d":{}}`),
        { minLength: 1, maxLength: 3 },
      ),
      fc.record({ size: fc.integer({ min: 1, max: 9 }), repeats: fc.boolean(), indexed: fc.boolean() }),
      (inputs, { size, repeats, indexed }) => {
        const joiner = makeCallJoiner()
        for (const [index, json] of inputs.entries())
          for (let at = 0; at < json.length; at += size) {
            const [id, name] = at === 0 || repeats ? [`id${index}`, "read"] : []
            joiner.add(piece(id, name, json.slice(at, at + size), indexed ? index : undefined))
          }
        expect(joiner.joined()).toMatchObject(inputs.map((json) => ({ name: "read", arguments: json })))
      },
    )
    fc.assert(property, { seed: 1 })
  })

  it.each([
    [
      "Mistral's blocks",
      [{ content: [{ type: "thinking", thinking: [{ type: "text", text: "Hm" }] }] }, { content: "10" }],
    ],
    [
      "Databricks' blocks",
      [
        {
          content: [
            { type: "reasoning", summary: [{ text: "Hm" }] },
            { type: "text", text: "10" },
          ],
        },
      ],
    ],
    ["digits as numbers", [{ reasoning_text: "Hm" }, { content: 1 }, { content: 0 }]],
    ["reasoning as an object", [{ reasoning_content: { text: "Hm" }, tool_calls: null }, { content: "10" }]],
  ])("may send content as %s", async (_, deltas) => {
    const { ask, events } = await server(() => ["null", { choices: null }, ...deltas.map((each) => delta(each))])
    expect((await ask()).message.text).toBe("10")
    expect(events.filter(({ type }) => type === "reasoning")).toEqual([{ type: "reasoning", delta: "Hm" }])
  })

  it("may not stream at all", async () => {
    const message = { content: "x".repeat(200_000), function_call: { name: "read", arguments: A } }
    const whole = { choices: [{ message }], usage: { prompt_tokens: 5, completion_tokens: 6 } }
    const { ask } = await server((_, response) => response.end(JSON.stringify(whole, null, 2)))
    expect(await ask()).toMatchObject({
      message: { text: message.content, calls: [{ name: "read", arguments: A }] },
      usage: { input: 5, output: 6 },
    })
  })

  it("gets Gemini's signature back on its call", async () => {
    const extra_content = { google: { thought_signature: "signed" } }
    const calls = [{ ...piece("", "read", A), extra_content }, piece("", "read", B)]
    const { ask, bodies } = await server(() => [delta({ tool_calls: calls })])
    const { message } = await ask()
    await ask([user("Hello"), message, ...message.calls.map((call) => resultOf(call, "text"))])
    expect(bodies[1].messages[2].tool_calls.map((call) => call.extra_content)).toEqual([extra_content, undefined])
  })

  it.each([
    ["eos_token", "stop"],
    ["TOOL_CALLS", "stop"],
    ["CONTINUATION", "length"],
    ["model_length", "length"],
  ])("that finishes with %s has come to a %s", async (word, reason) => {
    expect((await (await server(() => [delta({ content: "Half" }, word)])).ask()).reason).toBe(reason)
  })

  it("goes on after an interrupted call, by Mistral's rules for ids and roles", async () => {
    const { ask, bodies } = await server(({ messages }) => {
      const result = messages.findIndex(({ role }) => role === "tool")
      if (messages[result + 1].role === "user") return "Unexpected role 'user' after role 'tool'"
      const id = messages[result].tool_call_id
      const isFine = /^[a-z\d]{9}$/i.test(id) && messages[result - 1].tool_calls[0].id === id
      return isFine ? fine : `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`
    })
    const call = { id: "call_from_elsewhere", name: "read", arguments: A }
    const history = [user("Go"), { role: "assistant", text: "", calls: [call] }, resultOf(call, "Stopped"), user("No")]
    expect([(await ask(history)).message.text, (await ask(history)).message.text]).toEqual(["Fine.", "Fine."])
    expect(bodies).toHaveLength(4)
  })
})

describe("one bad item", () => {
  const offered = [...tools, ...["a", "bad", "c"].map((name) => ({ ...tools[0], name: `mcp__s__${name}` }))]
  const namesIn = (body) => body.tools.map((tool) => tool.function.name)

  it.each([
    "tools.2.custom.input_schema: JSON schema is invalid",
    "Invalid schema for function 'mcp__s__bad': array schema missing items",
    "JSON schema conversion failed: Unrecognized schema",
  ])("costs no other tool: %s", async (complaint) => {
    const { ask, bodies, events } = await server((body) => (namesIn(body).includes("mcp__s__bad") ? complaint : fine))
    await ask(undefined, { tools: offered })
    const tries = bodies.length
    await ask(undefined, { tools: offered })
    expect(bodies.slice(tries).map(namesIn)).toEqual([["read", "mcp__s__a", "mcp__s__c"]])
    expect(JSON.stringify(events)).toContain("goes on without mcp__s__bad.")
  })

  it("is a tool too many", async () => {
    const complaint = "Invalid 'tools': array too long. Expected an array with maximum length 3"
    const { ask, bodies } = await server((body) => (body.tools.length > 3 ? complaint : fine))
    await ask(undefined, { tools: offered })
    expect(namesIn(bodies[1])).toEqual(["read", "mcp__s__a", "mcp__s__bad"])
  })

  it("costs no other image", async () => {
    const { ask, bodies } = await server((body) =>
      /BAD/.test(JSON.stringify(body)) ? "Could not process image" : fine,
    )
    await ask([
      user(
        "See",
        ["ONE", "BAD", "TWO"].map((base64) => ({ mediaType: "image/png", base64 })),
      ),
    ])
    expect(JSON.stringify(bodies.at(-1)).match(/ONE|BAD|TWO|An image was left out/g)).toEqual([
      "An image was left out",
      "ONE",
      "TWO",
    ])
  })
})
