import { once } from "node:events"
import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js"
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js"
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js"
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js"
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js"
import { describe, expect, it, onTestFinished } from "vitest"
import { portableSchema } from "../../../src/agent/extensions/mcp/schema.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { serve } from "../../support/server.ts"
import { runCalls } from "./support.ts"

/** Answers one message as an MCP server over HTTP does. */
const answer = ({ id, method, params } = {}, response, { tools, result, instructions = undefined }) => {
  const serverInfo = { name: "remote", version: "1" }
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo, instructions },
    "tools/list": { tools },
    "tools/call": result,
  }
  if (id === undefined) return response.writeHead(method ? 202 : 405).end()
  response.writeHead(200, { "content-type": "application/json" })
  response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }))
}

describe("an MCP server that is loose with the specification", () => {
  it("keeps its good tools, the good parts of a result, and its instructions", async () => {
    const tools = [
      { name: "find", inputSchema: { anyOf: [] }, outputSchema: 1 },
      { name: "bare" },
      { title: "x" },
      null,
    ]
    const content = [{ type: "image", data: "%" }, { type: "text", text: "Found." }, { type: "novel" }]
    const url = await serve((body, response) =>
      answer(body, response, { tools, result: { content }, instructions: "Find before you file." }),
    )
    const project = makeProject()
    project.userConfig(`mcp_servers: { s: { url: "${url}" } }`)
    const run = await runCalls(project, [call("mcp__s__find", {})])
    expect(run.tools.slice(-2)).toEqual(["mcp__s__find", "mcp__s__bare"])
    expect(run.results).toEqual(["[an unreadable part, left out]\nFound.\n[an unreadable part, left out]"])
    expect(run.system).toContain("Find before you file.")
    expect(run.stderr).toContain("lists 2 unreadable tools")
  })

  const [text, number] = [{ type: "string" }, { type: "number" }]
  const $defs = { a: { properties: { id: text, kind: text }, required: ["id", "kind"] } }

  it.each([
    [undefined, { properties: {} }],
    [
      { $ref: "#/$defs/a", $defs },
      { $defs, ...$defs.a },
    ],
    [
      { allOf: [{ $ref: "#/$defs/a" }, { properties: { n: number }, required: ["n"] }], $defs },
      { $defs, properties: { id: text, kind: text, n: number }, required: ["id", "kind", "n"] },
    ],
    [
      { anyOf: [$defs.a, { properties: { id: number, url: text }, required: ["id", "url"] }] },
      {
        properties: { id: { anyOf: [text, number] }, kind: text, url: text },
        required: ["id"],
        description: "Give kind, or url.",
      },
    ],
  ])("has the schema %j offered as one object", (given, offered) => {
    expect(portableSchema(given)).toEqual({ type: "object", ...offered })
  })
})

const listening = async () => {
  const app = createMcpExpressApp()
  const server = app.listen(0, "127.0.0.1")
  await once(server, "listening")
  onTestFinished(() => void server.close().closeAllConnections())
  return { app, url: new URL(`http://127.0.0.1:${server.address().port}`) }
}

/** The SDK's own authorization server, and on another port an MCP server that takes only its latest token. */
const guardedServer = async () => {
  const [issuer, resource] = [await listening(), await listening()]
  const state = { issued: 0, isValid: true, canRefresh: true, headersAtIssuer: [] }
  const tokens = () => {
    state.isValid = true
    const number = ++state.issued
    return { token_type: "Bearer", access_token: `access-1234567-${number}`, refresh_token: `refresh-${number}` }
  }
  const provider = Object.assign(new DemoInMemoryAuthProvider(), {
    exchangeAuthorizationCode: async () => tokens(),
    exchangeRefreshToken: async (_, token) => {
      if (!state.canRefresh || token !== `refresh-${state.issued}`) throw new InvalidGrantError("Revoked")
      return tokens()
    },
    verifyAccessToken: async (token) => {
      if (!state.isValid || token !== `access-1234567-${state.issued}`) throw new InvalidTokenError("Expired")
      return { token, scopes: [], expiresAt: Date.now() }
    },
  })
  issuer.app.use(({ headers }, _, next) => next(void state.headersAtIssuer.push(...Object.keys(headers))))
  issuer.app.use(mcpAuthRouter({ provider, issuerUrl: issuer.url }))
  const url = `${resource.url}mcp`
  resource.app.get("/about", (_, response) => response.json({ resource: url, authorization_servers: [issuer.url] }))
  resource.app.all(
    "/mcp",
    requireBearerAuth({ verifier: provider, resourceMetadataUrl: `${resource.url}about` }),
    ({ body, auth, headers }, response) =>
      answer(body, response, {
        tools: [{ name: "who" }],
        result: { content: [{ type: "text", text: `${headers["x-team"]} ${auth.token}` }] },
      }),
  )
  const project = makeProject()
  project.userConfig(`mcp_servers: { tracker: { url: "${url}", headers: { X-Team: red } } }`)
  return { state, project }
}

/** Starts `loop login`, and gives the address that it prints. */
const startLogin = async (project) => {
  const { output, done } = startLoop(project, ["login", "tracker"])
  await expect.poll(() => output.stderr, { timeout: 30_000 }).toMatch(/http\S+\n/)
  return { page: new URL(/http\S+/.exec(output.stderr)[0]), done }
}

describe("loop login", () => {
  it("signs in to an MCP server, whose tokens are then private, refreshed and removable", async () => {
    const { state, project } = await guardedServer()
    expect((await runCalls(project, [])).stderr).toContain("Run `loop login tracker`")

    const { page, done } = await startLogin(project)
    expect((await fetch(`${page.searchParams.get("redirect_uri")}?code=stale&state=old`)).status).toBe(404)
    expect(await (await fetch(page)).text()).toContain("go back to loop")
    expect(await done).toMatchObject({ code: 0, stdout: "Signed in to tracker.\n" })
    const folder = join(project.loopHome, "credentials")
    expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600])

    state.isValid = false
    expect((await runCalls(project, [call("mcp__tracker__who", {})])).results).toEqual(["red [masked secret]"])
    expect(state.issued).toBe(2)
    expect(state.headersAtIssuer).not.toContain("x-team")

    Object.assign(state, { isValid: false, canRefresh: false })
    expect((await runCalls(project, [])).stderr).toContain("its sign-in has run out. Run `loop login tracker`")
    await loop(project, ["login", "tracker", "--remove"])
    expect(readdirSync(folder)).toEqual([])
  })

  it("says so when the user refuses", async () => {
    const { page, done } = await startLogin((await guardedServer()).project)
    const { redirect_uri, state } = Object.fromEntries(page.searchParams)
    await fetch(`${redirect_uri}?error=access_denied&state=${state}`)
    expect(await done).toMatchObject({ code: 2, stderr: expect.stringContaining("refused (access_denied)") })
  })

  it("stores a piped key, and never repeats one that was given as a word", async () => {
    const project = makeProject()
    const env = { GROQ_BASE_URL: await serve((_, response) => response.end("{}")) }
    expect((await loop(project, ["login", "Groq"], { env, input: "gsk-12345678\n" })).code).toBe(0)
    const { stdout } = await loop(project, ["status"], { env })
    expect(stdout).toMatch(/providers.groq.api_key +"\(set\)" +\S+groq.key/)
    const misused = await loop(project, ["login", "groq", "gsk-12345678"], { env })
    expect([misused.code, misused.stderr.includes("gsk-"), stdout.includes("gsk-")]).toEqual([2, false, false])
  })
})
