import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { Models } from "../../src/model/Models.ts"
import { makeThinkSplitter, withoutUnopenedThought } from "../../src/model/thinkTags.ts"
import { serve } from "../support/server.ts"
import { client, connected, formats, status, stream, user } from "./mock/service.ts"

const done = { text: "Done." }
const hello = [user("Hello")]

describe("effort", () => {
  it.each([
    ["openai/gpt-6.1-sol", "max", { reasoning: { effort: "max", summary: "auto" } }],
    ["anthropic/claude-sonnet-5-5", "max", { output_config: { effort: "max" }, thinking: { type: "adaptive" } }],
    ["anthropic/claude-haiku-4-5", "medium", { thinking: { type: "enabled", budget_tokens: 8192 } }],
    ["bedrock/global.anthropic.claude-sonnet-5-5", "low", { outputConfig: { effort: "low" } }],
    ["google/gemini-3.8-flash", "max", { generationConfig: { thinkingConfig: { thinkingLevel: "HIGH" } } }],
    ["google/gemini-2.5-pro", "low", { generationConfig: { thinkingConfig: { thinkingBudget: 1024 } } }],
    ["compat/any", "max", { reasoning_effort: "max" }],
    ["groq/openai/gpt-oss-120b", "max", { reasoning_effort: "high" }],
    ["deepseek/deepseek-v4-pro", "medium", { reasoning_effort: "high" }],
    ["ollama/gpt-oss:20b", "low", { think: "low" }],
    ["ollama/qwen3", "low", { think: false }],
  ])("goes to %s as its own word for %s, for the agent alone", async (model, effort, fields) => {
    const { ask, requests } = await connected(model.split("/")[0], [done, done], { model, effort })
    await ask()
    await ask(hello, { role: "judge" })
    expect(requests[0].body).toMatchObject(fields)
    expect(requests[1].body).not.toMatchObject(fields)
  })

  it("steps down from max, then goes, and stays gone", async () => {
    const refusal = status(400, "Unsupported value for reasoning_effort")
    const { ask, requests, retries } = await connected("compat", [refusal, refusal, done, done], { effort: "max" })
    await ask()
    await ask()
    expect(requests.map(({ body }) => body.reasoning_effort)).toEqual(["max", "high", undefined, undefined])
    expect(retries()).toHaveLength(2)
  })

  it("is kept where only the summaries are refused", async () => {
    const refusal = status(400, "Your organization must be verified to generate reasoning summaries.")
    const { ask, requests } = await connected("openai", [refusal, done], { effort: "low" })
    await ask()
    expect(requests[1].body.reasoning).toEqual({ effort: "low" })
  })

  it("is left out for an Ollama model that cannot think", async () => {
    const { ask } = await connected("ollama", [status(400, '"mock" does not support thinking'), done], {
      effort: "high",
    })
    expect((await ask()).message.text).toBe("Done.")
  })
})

describe("one reply's own limits", () => {
  it.each(Object.keys(formats))("cap a reply from %s, never above the config's cap", async (provider) => {
    const { ask, requests } = await connected(provider, [done, done], {
      providers: { [provider]: { max_tokens: 777 } },
    })
    await ask(hello, { maxTokens: 555, temperature: 0.25 })
    await ask(hello, { maxTokens: 999 })
    const [low, high] = requests.map(({ body }) => JSON.stringify(body))
    expect([low.match(/555|777/g), high.match(/777|999/g)]).toEqual([["555"], ["777"]])
    expect(low.includes('"temperature":0.25')).toBe(/compat|ollama|groq|deepseek|openrouter/.test(provider))
  })

  it("end it, and its request, once the text is enough", async () => {
    let closed: Promise<unknown> | undefined
    const endless = stream(
      (format) => format.events({ text: "<think>Not yet. END</think>One two three END and more" }).slice(0, -3),
      (response) => {
        closed = new Promise((resolve) => response.on("close", resolve))
      },
    )
    const { ask, events } = await connected("compat", [endless])
    const { message, reason } = await ask(hello, { until: (text) => text.includes("END") })
    expect([message.text, reason]).toEqual([expect.stringMatching(/^One two three END.{0,6}$/), "stop"])
    expect(events.at(-1)).toMatchObject({ type: "usage", estimated: true })
    await closed
  })
})

describe("a model on Ollama", () => {
  it.each([
    [{ capabilities: ["completion"] }, true],
    [{ capabilities: ["tools"], model_info: { "general.parameter_count": 3e9 } }, true],
    [{ capabilities: ["tools"], model_info: { "general.parameter_count": 8e9 } }, false],
    ["nonsense", false],
  ])("that is shown as %j is weak at tools: %s", async (shown, isWeak) => {
    let asked = 0
    const url = await serve((_, response) => response.end(JSON.stringify(shown), () => asked++))
    const { run } = client({ model: "ollama/any", env: { OLLAMA_HOST: url } })
    const model = await run(Effect.flatMap(Models, (models) => models.modelFor("agent")))
    expect([await run(model.isWeakAtTools), await run(model.isWeakAtTools), asked]).toEqual([isWeak, isWeak, 1])
    expect(model.runsHere).toBe(true)
  })
})

describe("a think tag", () => {
  it.each(["compat", "ollama", "anthropic", "openai"])("from %s is reasoning", async (provider) => {
    const { ask, events } = await connected(provider, [{ text: "\n<think>Is 1 < 2?</think>\n\nYes." }])
    expect((await ask()).message.text).toBe("Yes.")
    const shown = (kind) => events.flatMap(({ type, delta }) => (type === kind ? delta : [])).join("")
    expect([shown("reasoning"), shown("text")]).toEqual(["Is 1 < 2?", "Yes."])
  })

  it.each([
    ["<think>a </b></think> Use <think> and </think>.", "stop", "Use <think> and </think>."],
    ["Models write <think>so</think>.", "stop", "Models write <think>so</think>."],
    ["<think> opens a thought <", "stop", "<think> opens a thought <"],
    ["<think>Cut off </th", "length", ""],
    ["  <thin", "stop", "  <thin"],
    ["<think></think>", "stop", ""],
  ])("in %j, ending in %s, leaves %j wherever the chunks are cut", (reply, reason, answer) => {
    const property = fc.property(fc.array(fc.nat(reply.length)), (cuts) => {
      const ends = [0, ...cuts.sort((a, b) => a - b), reply.length]
      const parts = ends.slice(1).map((end, index) => ({ type: "text", delta: reply.slice(ends[index], end) }))
      const split = [...parts, { type: "finish", reason }].flatMap(makeThinkSplitter())
      expect(split.flatMap(({ type, delta }) => (type === "text" ? delta : [])).join("")).toBe(answer)
    })
    fc.assert(property, { seed: 1 })
  })

  it("that the prompt opened is dropped from the stored reply, unless it is quoted", () => {
    expect(withoutUnopenedThought("Hmm.\n</think>\n\nYes.")).toBe("Yes.")
    for (const quoted of ["See:\n```\n</think>\n```", "Like so:\n<think>\n</think>\nDone", "It ends in </think>\n"])
      expect(withoutUnopenedThought(quoted)).toBe(quoted)
  })
})
