import { describe, expect, it } from "vitest"
import { failure } from "../../src/model/wire/failures.ts"
import { connected, status, stream } from "./mock/service.ts"

const endpoint = { provider: "some", model: "model", keyVariable: "SOME_API_KEY" }
const sort = (code, error, headers = {}) => failure(endpoint, code, JSON.stringify({ error }), headers)

const quota = "You exceeded your current quota, please check your plan and billing details."
const gemini = (quotaId) => ({ message: quota, details: [{ violations: [{ quotaId }] }, { retryDelay: "7.5s" }] })
const groq = (limit) => ({
  message: `Rate limit reached on tokens per ${limit}. Please try again in 1m2.5s. See /settings/billing`,
  code: "rate_limit_exceeded",
})

describe("a provider's complaint", () => {
  it.each([
    [429, { message: quota, code: "insufficient_quota" }],
    [200, { message: quota }],
    [429, gemini("GenerateRequestsPerDayPerProject")],
    [429, groq("day (TPD)")],
    [400, { message: "Your credit balance is too low" }],
    [402, { message: "Insufficient Balance" }],
  ])("is a spent quota: %s %j", (code, error) => {
    expect(sort(code, error)).toMatchObject({ kind: "final", message: expect.stringContaining("top it up") })
  })

  it.each([
    [429, gemini("GenerateRequestsPerMinutePerProject"), 7500],
    [429, groq("minute (TPM)"), 62_500],
    [429, { message: "Too many tokens. Please try again in 250ms." }, 250],
    [529, { message: "Overloaded" }, undefined],
    [200, { code: 502, message: "Invalid response from upstream" }, undefined],
    [400, { code: "tool_use_failed", message: "Failed to call a function" }, undefined],
  ])("may pass: %s %j", (code, error, retryAfterMs) => {
    expect(sort(code, error)).toMatchObject({ kind: "transient", retryAfterMs })
  })

  it.each([
    [400, "Your input exceeds the context window of this model"],
    [400, "prompt is too long: 210000 tokens > 200000 maximum"],
    [400, "The input token count (1200000) exceeds the maximum number of tokens allowed"],
    [400, "Input is too long for requested model."],
    [400, "This endpoint's maximum context length is 8192 tokens"],
    [400, "Please reduce the length of the messages or completion."],
    [500, "the request exceeds the available context size"],
    [200, "The number of tokens to keep is greater than the context length"],
    [400, "the input length exceeds the context length"],
    [413, "Request exceeds the maximum size"],
    [429, "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 40000"],
    [
      400,
      "Trying to keep the first 11000 tokens when context the overflows. However, the model is loaded with context length of only 10000 tokens",
    ],
  ])("is a request that can never fit: %s %s", (code, message) => {
    expect(sort(code, { message }).kind).toBe("overflow")
  })

  it.each([
    [400, { message: "API key not valid", details: [{ reason: "API_KEY_INVALID" }] }, "Check SOME_API_KEY"],
    [404, "model not found", "Check the model's name (model)"],
    [308, "", "correct the base URL"],
    [400, { message: "Provider returned error", metadata: { raw: "No such tool" } }, "error: No such tool."],
    [500, "image input is not supported - hint: provide the mmproj", "loop status"],
  ])("says what to do: %s %j", (code, error, advice) => {
    expect(sort(code, error)).toMatchObject({ kind: "final", message: expect.stringContaining(advice) })
  })

  it("takes Retry-After as a date, and obeys x-should-retry", () => {
    const later = new Date(Date.now() + 3_600_000).toUTCString()
    expect(sort(503, "Busy", { "retry-after": later }).retryAfterMs / 3_600_000).toBeCloseTo(1, 1)
    expect(sort(503, "Busy", { "x-should-retry": "false" }).kind).toBe("final")
  })
})

describe("a status of 200", () => {
  const edited = (edit) => stream((format) => JSON.parse(edit(JSON.stringify(format.events({ text: "Hello" })))))

  it.each([
    ["compat", status(200, { error: { message: "Invalid model" } }), "final", "Invalid model"],
    ["compat", (response) => response.end("<!doctype html><title>Sign in</title>"), "final", "Check the base URL"],
    ["compat", stream(() => ["{not json"]), "final", "garbled"],
    ["compat", edited((json) => json.replace('"stop"', '"content_filter"')), "final", "Reword the task"],
    ["openai", stream(() => [{ type: "response.failed", response: { error: { message: "Oops" } } }]), "final", "Oops"],
    ["anthropic", edited((json) => json.replace("end_turn", "refusal")), "final", "Reword the task"],
    ["bedrock", edited((json) => json.replace("end_turn", "model_context_window_exceeded")), "overflow", "larger"],
    ["google", edited((json) => json.replace("STOP", "MALFORMED_FUNCTION_CALL")), "final", "Gave up"],
    ["google", stream(() => [{ promptFeedback: { blockReason: "OTHER" } }]), "final", "Reword the task"],
  ])("from %s can still be a failure (%#)", async (provider, answer, kind, words) => {
    const error = await (await connected(provider, [answer], { max_retries: 0 })).fail()
    expect(error).toMatchObject({ kind, message: expect.stringContaining(words) })
  })

  it("with a reason for stopping that is new is a reply that was cut off", async () => {
    const { ask } = await connected("anthropic", [edited((json) => json.replace("end_turn", "brand_new"))])
    expect(await ask()).toMatchObject({ message: { text: "Hello" }, reason: "length" })
  })
})
