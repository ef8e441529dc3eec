import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { describe, expect, it } from "vitest"
import { SettingsSchema } from "../../src/domain/Settings.ts"
import { User } from "../../src/host/User.ts"
import { Models } from "../../src/model/Models.ts"
import { selectEndpoint } from "../../src/model/select.ts"
import { sendEvents, serve } from "../support/server.ts"
import { client, formats } from "./mock/service.ts"

/** Only works out an address. Nothing is sent to it. */
const select = (settings, env = {}, role = "agent") =>
  Either.merge(selectEndpoint(role, Schema.decodeSync(SettingsSchema)(settings), env))

describe("choosing an endpoint", () => {
  const keys = { OPENAI_API_KEY: "one", ANTHROPIC_API_KEY: "two", GEMINI_API_KEY: "three" }

  it.each([
    [{}, { GROQ_API_KEY: "x", OPENAI_API_KEY: " " }, "agent", "groq/openai/gpt-oss-120b"],
    [{}, { ANTHROPIC_AUTH_TOKEN: "x" }, "summary", "anthropic/claude-haiku-5-5"],
    [{ model: "claude-opus-5-5" }, keys, "agent", "anthropic/claude-opus-5-5"],
    [{ model: "Gemini/some" }, keys, "reflection", "google/some"],
    [{ judge_model: "anthropic/strict" }, keys, "judge", "anthropic/strict"],
    [
      { judge_model: "anthropic/strict", model: "openai/own", base_url: "http://own.invalid" },
      keys,
      "summary",
      "openai/own",
    ],
    [{ provider: "openrouter", model: "openai/gpt" }, { OPENROUTER_API_KEY: "x" }, "agent", "openrouter/openai/gpt"],
    [{ model: "local/./a.gguf" }, {}, "agent", "local/./a.gguf"],
    [{ model: "echo" }, keys, "judge", "echo/echo"],
  ])("%j with %j gives the %s %s", (settings, env, role, id) => {
    const { provider, model } = select(settings, env, role)
    expect(`${provider}/${model}`).toBe(id)
  })

  it.each([
    ["azure", "https://a.invalid/", "https://a.invalid/openai/v1"],
    ["azure", "https://a.invalid/openai?api-version=preview", "https://a.invalid/openai/v1?api-version=preview"],
    ["anthropic", "http://a.invalid/v1/", "http://a.invalid/v1"],
    ["anthropic", "http://a.invalid/anthropic", "http://a.invalid/anthropic/v1"],
    ["ollama", "a.invalid", "http://a.invalid:11434"],
    ["ollama", ":5", "http://127.0.0.1:5"],
    ["ollama", "http://a.invalid:5/v1/", "http://a.invalid:5"],
  ])("reads the address of %s, %s, as %s", (provider, base_url, expected) => {
    expect(select({ model: `${provider}/m`, base_url }).baseUrl).toBe(expected)
  })

  it("keeps --base-url from another provider's key", () => {
    const settings = { model: "compat/m", base_url: "http://own.invalid", judge_model: "anthropic/m" }
    expect(select(settings, keys, "judge").baseUrl).toBe("https://api.anthropic.com/v1")
    expect(select(settings, keys).apiKey).toBeUndefined()
  })

  it.each([
    [{}, { AWS_ACCESS_KEY_ID: "x" }, "-m local"],
    [{ model: "deepseek/m" }, {}, "Set DEEPSEEK_API_KEY"],
    [{}, { AZURE_OPENAI_API_KEY: "x" }, "AZURE_OPENAI_ENDPOINT"],
    [{}, { OPENAI_API_KEY: "one\ntwo" }, "OPENAI_API_KEY holds a line break"],
    [{ model: "compat/m", base_url: "a.invalid:1" }, {}, "must look like"],
  ])("refuses %j with %j", (settings, env, advice) => {
    expect(select(settings, env).message).toContain(advice)
  })
})

/** Answers the paths that it has, chats, and notes all that it is asked. */
const server = async (routes) => {
  const asked = []
  const url = await serve((body, response, request) => {
    const path = request.url.split("?")[0]
    asked.push(path)
    if (path === "/v1/chat/completions") return sendEvents(response, formats.compat.events({ text: "Hi" }))
    if (path === "/api/chat")
      return response.end(formats.ollama.events({ text: "Hi" }).map(formats.ollama.frame).join(""))
    const answer = typeof routes[path] === "function" ? routes[path](body) : routes[path]
    response.writeHead(answer === undefined ? 404 : 200).end(JSON.stringify(answer))
  })
  return { url, asked }
}

const agentId = Effect.flatMap(Models, (models) =>
  Effect.match(models.modelFor("agent"), { onSuccess: ({ id }) => id, onFailure: ({ message }) => message }),
)

describe("with no model named", () => {
  const withOllama = {
    "/api/tags": {
      models: [{ name: "nomic-embed" }, { name: "big:cloud", remote_host: "x" }, { name: "plain" }, { name: "coder" }],
    },
    "/api/show": ({ model }) => ({ capabilities: model === "plain" ? [] : ["tools"] }),
  }
  const withStudio = { "/v1/models": { data: [{ id: "text-embedding" }, { id: "qwen/coder" }] } }

  const detect = async (ollamaRoutes, studioRoutes, { settings = {}, env = {} } = {}) => {
    const [ollama, studio] = [await server(ollamaRoutes), await server(studioRoutes)]
    const own = { OLLAMA_HOST: ollama.url, LM_STUDIO_BASE_URL: studio.url, LOOP_PROBE: undefined, ...env }
    const id = await client({ env: own }, settings).run(agentId)
    return { id, asked: [...ollama.asked, ...studio.asked] }
  }

  it("takes Ollama's newest local model that can call tools, or else LM Studio's", async () => {
    expect((await detect(withOllama, withStudio)).id).toBe("ollama/coder")
    expect((await detect({}, withStudio)).id).toBe("lmstudio/qwen/coder")
    expect((await detect(withOllama, withStudio, { settings: { model: "mine" } })).id).toBe("ollama/mine")
    expect(await detect(withOllama, withStudio, { settings: { provider: "lmstudio" } })).toEqual({
      id: "lmstudio/qwen/coder",
      asked: ["/v1/models"],
    })
  })

  it.each([{ GROQ_API_KEY: "x" }, { LOOP_PROBE: "off" }])("looks for no server with %j", async (env) => {
    expect((await detect(withOllama, withStudio, { env })).asked).toEqual([])
  })

  it("is not misled by another program on the port", async () => {
    expect((await detect({ "/api/tags": { models: 7 } }, { "/v1/models": null })).id).toContain("No model is set up")
  })

  it.each([
    [0, /^local\/.*GGUF/],
    [1, /^echo\/echo/],
    [2, /^No model is set up/],
  ])("offers a person the choices, and takes number %s", async (choice, id) => {
    const { run } = client({ env: {} })
    expect(await run(agentId)).toContain("-m echo")
    const person = { ask: (_, choices) => Effect.succeed(choices[choice]) }
    expect(await run(Effect.provideService(agentId, User, person))).toMatch(id)
  })
})

describe("the context window", () => {
  const listing = (facts) => ({ "/v1/models": { data: [{ id: "other" }, { id: "m", ...facts }] } })

  it.each([
    ["compat", listing({ max_model_len: 9000 }), 9000],
    [
      "compat",
      { ...listing({ owned_by: "llamacpp" }), "/props": { default_generation_settings: { n_ctx: 4096 } } },
      4096,
    ],
    [
      "lmstudio",
      {
        ...listing({ owned_by: "organization_owner" }),
        "/api/v1/models": { models: [{ loaded_instances: [{ id: "m", config: { context_length: 5000 } }] }] },
      },
      5000,
    ],
    [
      "ollama",
      { "/api/show": { model_info: { "general.architecture": "llama", "llama.context_length": 8192 } } },
      8192,
    ],
    ["compat", {}, 128_000],
  ])("is what %s reports, asked once and only after the first request (%#)", async (provider, routes, size) => {
    const { url, asked } = await server(routes)
    const { ask, window } = client({ model: `${provider}/m`, env: {} }, { base_url: `${url}/v1` })
    await window()
    expect(asked).toEqual([])
    await ask()
    expect([await window(), await window()]).toEqual([size, size])
    expect(new Set(asked).size).toBe(asked.length)
  })

  it("is the config's before the price library's", async () => {
    const service = { model: "anthropic/claude-haiku-4-5", env: { ANTHROPIC_API_KEY: "x" } }
    expect(await client(service).window()).toBe(200_000)
    expect(await client(service, { providers: { anthropic: { context_window: 777 } } }).window()).toBe(777)
  })
})
