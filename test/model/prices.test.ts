import { createRequire } from "node:module"
import { calcPrice, findProvider } from "@pydantic/genai-prices"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { noUsage } from "../../src/domain/Usage.ts"
import { catalog } from "../../src/model/catalog.ts"
import { costOf, isHosted, listedWindow } from "../../src/model/prices.ts"
import { verdict } from "../../src/sdk/testing/scripted.ts"
import { loop } from "../support/cli.ts"
import { makeProject } from "../support/project.ts"
import { connected, mockService } from "./mock/service.ts"

const costThrough = async (provider, settings = {}) => {
  const { ask, events } = await connected(provider, [{ text: "Hi" }], settings)
  await ask()
  return events.at(-1).cost
}

const priced = Object.entries(catalog).filter(([, { pricedAs }]) => pricedAs)

describe("cost", () => {
  it("prices the four buckets apart", async () => {
    // $3 and $15 for a million tokens; $0.30 to read the cache and $3.75 to write it.
    const expected = (100 * 3 + 20 * 15 + 800 * 0.3 + 50 * 3.75) / 1e6
    expect(await costThrough("anthropic", { model: "anthropic/claude-sonnet-4-5" })).toBeCloseTo(expected, 9)
  })

  it("takes the provider's own figure, or the config's prices", async () => {
    expect(await costThrough("openrouter")).toBe(0.0123)
    const prices = { "compat/mock": { input: 10, output: 100, cache_read: 1 } }
    expect(await costThrough("compat", { prices })).toBeCloseTo((150 * 10 + 20 * 100 + 800) / 1e6, 9)
  })

  it.each([
    ["compat/gpt-5", null],
    ["openai/unheard-of", null],
    ["ollama/qwen3", 0],
    ["ollama/gpt-oss:120b-cloud", null],
  ])("of %s is %s", async (model, cost) => {
    expect(await costThrough(model.split("/")[0], { model })).toBe(cost)
  })

  it("that the limit cannot count is pointed out, once", async () => {
    const { ask, events } = await connected("openai", [{ text: "Hi" }, { text: "Hi" }], { model: "openai/unheard-of" })
    await ask()
    await ask()
    expect(events.filter(({ message }) => message?.includes("--max-cost cannot count"))).toHaveLength(1)
  })

  it.each([
    ["ollama/big:cloud", 4, "the cost limits count $5 in"],
    ["compat/big", 0, "cost: unknown"],
  ])("of %s, which is unknown, ends a task over --max-cost with %i", async (model, code, said) => {
    const provider = model.split("/")[0]
    const { env } = await mockService(provider, [{ text: "Hi" }, { text: verdict(9) }])
    const run = await loop(makeProject(), ["-p", "Hello", "-m", model, "--max-cost", "0.00001"], { env })
    expect([run.code, run.stderr]).toEqual([code, expect.stringContaining(said)])
  })

  it.each([
    ["https://api.together.xyz/v1", true],
    ["https://10.example.com/v1", true],
    ["http://172.32.0.1/v1", true],
    ["http://localhost:8080/v1", false],
    ["http://[::1]:8080", false],
    ["http://192.168.1.4:8080/v1", false],
    ["http://gpu-box.local/v1", false],
    ["", false],
  ])("is assumed for a server at %j: %s", (baseUrl, hosted) => {
    expect(isHosted({ provider: "compat", model: "a", baseUrl })).toBe(hosted)
  })

  it.each(priced)("and window are known for the default models of %s", async (provider, entry) => {
    for (const model of [entry.model, entry.cheapModel ?? entry.model]) {
      const endpoint = { provider, model }
      expect(await Effect.runPromise(costOf(endpoint, {}, { ...noUsage, input: 1000 }))).toBeGreaterThan(0)
      expect(await Effect.runPromise(listedWindow(endpoint, 0.5))).toBeGreaterThan(128_000)
    }
  })

  it("comes out of the built, slimmed library as out of the whole one", () => {
    const built = createRequire(import.meta.url)("../../dist/vendor/prices.cjs")
    const usage = { input_tokens: 300_000, cache_read_tokens: 2000, cache_write_tokens: 500, output_tokens: 70 }
    const timestamp = new Date()
    for (const [, { pricedAs: providerId }] of priced) {
      for (const { id } of findProvider({ providerId }).models) {
        const [ours, theirs] = [built.calcPrice, calcPrice].map((price) => price(usage, id, { providerId, timestamp }))
        expect([id, ours?.total_price, ours?.model.context_window]).toEqual([
          id,
          theirs?.total_price,
          theirs?.model.context_window,
        ])
      }
    }
  })
})

describe("a window", () => {
  it.each([
    ["openai", "gpt-6.1-sol", 0.5, 544_000],
    ["openai", "gpt-6.1-sol", 0.2, 1_050_000],
    ["anthropic", "claude-sonnet-5-5", 0.5, 1_000_000],
    ["anthropic", "claude-opus-9", 0.5, 1_000_000],
    ["openai", "unheard-of", 0.5, undefined],
  ])(
    "of %s/%s, compacted at %s, is %s, so that no request costs the higher price",
    async (provider, model, at, size) => {
      expect(await Effect.runPromise(listedWindow({ provider, model }, at))).toBe(size)
    },
  )
})
