import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { describe, expect, it } from "vitest"
import { removeKey, storeKey } from "../../src/config/storedKeys.ts"
import { Environment } from "../../src/domain/Environment.ts"
import { Settings, SettingsSchema } from "../../src/domain/Settings.ts"
import { Secrets } from "../../src/host/Secrets.ts"
import { projectLayer } from "../../src/layers.ts"
import { listModels } from "../../src/model/list.ts"
import { selectEndpoint } from "../../src/model/select.ts"
import { makeProject } from "../support/project.ts"
import { serve } from "../support/server.ts"
import { client, formats, KEY, mockService, status } from "./mock/service.ts"

const settingsOf = Schema.decodeSync(SettingsSchema)

/** Lists these models to a caller that has the key. */
const lister = (provider, path, answer) =>
  serve((_, response, { url, headers }) =>
    formats[provider].keyIn(headers) === KEY
      ? response.writeHead(url.split("?")[0] === path ? 200 : 404).end(JSON.stringify(answer))
      : response.writeHead(401).end('{"error":{"message":"Bad key"}}'),
  )

describe("the list of models", () => {
  const data = (...ids) => ({ data: ids.map((id) => (typeof id === "string" ? { id } : id)) })
  const gemini = (name, method) => ({ name: `models/${name}`, supportedGenerationMethods: [method] })

  it.each([
    ["openai", "/models", data("o9", "whisper-1", "text-embedding-3", "gpt-6.1-sol"), ["gpt-6.1-sol", "o9"]],
    ["anthropic", "/v1/models", data("claude-x", null, { id: 7 }), ["claude-x"]],
    ["google", "/v1beta/models", { models: [gemini("a", "generateContent"), gemini("b", "predict")] }, ["a"]],
    ["openrouter", "/models", data("x/a", { id: "x/b", supported_parameters: ["seed"] }), ["x/a"]],
    ["ollama", "/api/tags", { models: [{ name: "qwen3:4b" }] }, ["qwen3:4b"]],
    ["deepseek", "/models", null, ["deepseek-v4-pro", "deepseek-flash"]],
  ])("of %s has those that can be an agent, the default first", async (provider, path, answer, names) => {
    const providers = { [provider]: { api_key: KEY, base_url: await lister(provider, path, answer) } }
    const list = await Effect.runPromise(listModels(settingsOf({ providers }), { LOOP_PROBE: "off" }))
    expect(list).toEqual({ models: names.map((name) => `${provider}/${name}`), problems: [] })
  })

  it("starts with the provider in use, and keeps the others where one fails", async () => {
    const base_url = await lister("compat", "/models", data("mine"))
    const providers = { openai: { api_key: "wrong", base_url }, compat: { api_key: KEY } }
    const settings = settingsOf({ model: "compat/mine", base_url, providers })
    expect(await Effect.runPromise(listModels(settings, { LOOP_PROBE: "off" }))).toEqual({
      models: ["compat/mine", "openai/gpt-6.1-sol", "openai/gpt-6-luna"],
      problems: ["openai answered 401: Bad key. Check providers.openai.api_key."],
    })
  })
})

describe("a stored key", () => {
  const setUp = async (path = "/v1/models") => {
    const project = makeProject({}, { git: false })
    const env = { ...project.env, ANTHROPIC_BASE_URL: await lister("anthropic", path, { data: [] }) }
    const run = (effect) =>
      effect.pipe(
        Effect.provide(projectLayer(project.root, [])),
        Effect.provideService(Environment, env),
        Effect.merge,
        Effect.runPromise,
      )
    return {
      folder: join(project.loopHome, "credentials"),
      run,
      store: (pasted) => run(Effect.flatMap(Settings, (settings) => storeKey("anthropic", pasted, settings))),
      keyInUse: async (more = {}) =>
        Redacted.value(
          (await run(Effect.flatMap(Settings, (settings) => selectEndpoint("agent", settings, { ...env, ...more }))))
            .apiKey ?? Redacted.make("none"),
        ),
    }
  }

  it.each([`${KEY}\r\n`, `\ufeffexport ANTHROPIC_API_KEY="${KEY}"`])(
    "is private, masked and used: %j",
    async (text) => {
      const { folder, run, store, keyInUse } = await setUp()
      await store(text)
      expect(readdirSync(folder)).toEqual(["anthropic.key"])
      expect([folder, join(folder, "anthropic.key")].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600])
      expect([await keyInUse(), await keyInUse({ ANTHROPIC_API_KEY: "other" })]).toEqual([KEY, "other"])
      expect(await run(Effect.map(Secrets, ({ mask }) => mask(KEY)))).not.toContain(KEY)
      expect([await run(removeKey("anthropic")), await keyInUse()]).toEqual([true, "none"])
    },
  )

  it("is not replaced by one that the provider refuses, or by what is no key", async () => {
    const { store, keyInUse } = await setUp()
    await store(KEY)
    expect((await store("wrong")).message).toBe("anthropic answered 401: Bad key. Check the key. Nothing was stored.")
    for (const pasted of ["", "two words", "k…y"]) expect((await store(pasted)).message).toContain("not a key")
    expect(await keyInUse()).toBe(KEY)
  })

  it("is stored where the provider has no list to check it by", async () => {
    const { store, keyInUse } = await setUp("/elsewhere")
    await store(KEY)
    expect(await keyInUse()).toBe(KEY)
  })
})

describe("headers of the user's own", () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax
  const headers = { "X-Team": "${TEAM}", "User-Agent": "gateway" }

  it.each(Object.keys(formats))("go to %s", async (provider) => {
    const { model, env, requests } = await mockService(provider, [{ text: "Hi" }])
    await client({ model, env: { ...env, TEAM: "red" } }, { providers: { [provider]: { headers } } }).ask()
    expect(requests[0].headers).toMatchObject({ "x-team": "red", "user-agent": "gateway" })
  })

  it("come from ANTHROPIC_CUSTOM_HEADERS too, and stay out of errors", async () => {
    const { model, env, requests } = await mockService("anthropic", [status(400, "No such token: tok-12345678")])
    const ANTHROPIC_CUSTOM_HEADERS = "anthropic-workspace-id: wrk_1\r\n\nX-Auth: Bearer tok-12345678"
    const { message } = await client({ model, env: { ...env, ANTHROPIC_CUSTOM_HEADERS } }).fail()
    expect(requests[0].headers).toMatchObject({ "anthropic-workspace-id": "wrk_1", "x-auth": "Bearer tok-12345678" })
    expect(message).not.toContain("tok-1")
  })

  it.each([
    [headers, "needs TEAM to be set"],
    [{ a: "b\nc: d" }, "one line of plain characters"],
    [{ "a b": "c" }, "one line of plain characters"],
  ])("are refused as %j", (headers, problem) => {
    const settings = settingsOf({ model: "ollama/a", providers: { ollama: { headers } } })
    expect(selectEndpoint("agent", settings, {}).left.message).toContain(problem)
  })
})
