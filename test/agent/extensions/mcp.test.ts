import { join } from "node:path"
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js"
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js"
import { describe, expect, it } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { isRunning, loop, startLoop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer, serve } from "../../support/server.ts"
import { runCalls } from "./support.ts"

const node = (...args) => ({ command: process.execPath, args, startup_timeout: 50 })
const official = (name, ...args) =>
  node(join(import.meta.dirname, `../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args)
/** It and its child have the project's folder in their command lines. */
const unruly = (project) => node(join(import.meta.dirname, "unruly-server.mjs"), project.base)

const trustServers = (project, mcpServers) => {
  project.write(".mcp.json", JSON.stringify({ mcpServers }))
  return loop(project, ["trust"])
}
const problems = async (project) =>
  (await loop(project, ["status", "--json", "-m", "echo"])).json().problems.filter((text) => /mcp/i.test(text))

describe("MCP servers", () => {
  it("work as tool sources: the official everything and filesystem servers", async () => {
    const project = makeProject()
    await trustServers(project, { all: official("everything"), files: official("filesystem", ".") })
    const server = await modelServer({
      agent: [
        call("mcp__all__get-sum", { a: 2, b: 3 }),
        call("mcp__all__get-sum", { a: "two" }),
        call("mcp__all__get-tiny-image", {}),
        call("mcp__files__write_file", { path: project.path("new.txt"), content: "by a server" }),
        "Done.",
      ],
      judge: [verdict(9)],
    })
    const events = (await loop(project, ["run", "go", "--json", ...server.flags])).events()

    expect(events.filter(({ type }) => type === "tool_result")).toMatchObject([
      { output: expect.stringContaining("5"), failed: false },
      { failed: true },
      { output: expect.stringContaining("[image]") },
      { failed: false },
    ])
    expect(events.at(-1)).toMatchObject({ status: "passed", filesChanged: ["new.txt"] })
    const [{ id }] = (await loop(project, ["history", "--json"])).json()
    expect((await loop(project, ["history", id])).json().assisted).toBe(true)
    await loop(project, ["undo"])
    expect(project.has("new.txt")).toBe(false)
  })

  it("work over HTTP, with headers whose values stay hidden", async () => {
    const url = await serve(async (body, response, request) => {
      if (request.headers.authorization !== "Bearer token-123456789") return response.writeHead(401).end()
      const server = new McpServer({ name: "remote", version: "1" })
      server.registerTool("who", {}, () => ({ content: [{ type: "text", text: request.headers.authorization }] }))
      const transport = new StreamableHTTPServerTransport({})
      await server.connect(transport)
      await transport.handleRequest(request, response, body)
    })
    const project = makeProject()
    project.userConfig(`
mcp_servers:
  remote: { url: "${url}", headers: { Authorization: "Bearer token-\${PART:-123456789}" } }
  stranger: { type: http, url: "${url}" }
`)
    const run = await runCalls(project, [call("mcp__remote__who", {})])
    expect(run.results).toEqual(["Bearer [masked secret]"])
    expect(run.stderr).toContain("stranger is left out: it refused access (401)")
    expect((await loop(project, ["status", "-m", "echo"])).stdout).not.toContain("123456789")
  })

  it("cost only their own tools when they hang or die, and leave nothing running", async () => {
    const project = makeProject({ "a.txt": "still here" })
    await trustServers(project, {
      silent: { ...node("-e", "setInterval(() => {}, 1000)", project.base), startup_timeout: 0.5 },
      crashes: node("-e", "console.error('no database'); process.exit(1)"),
      absent: { command: "no-such-program" },
      needy: { command: "true", env: { TOKEN: `\${UNSET_TOKEN}` } },
      odd: { ...unruly(project), tool_timeout: 0.5 },
      mortal: unruly(project),
    })
    const run = await runCalls(
      project,
      [
        call("mcp__odd__hang", {}),
        call("mcp__mortal__die", {}),
        call("mcp__mortal__read_env", { name: "LANG" }),
        call("read", { path: "a.txt" }),
      ],
      { flags: ["--tools", "all,mcp__crashes__query"] },
    )

    for (const why of [/silent.*no answer in 0.5 s/, /crashes.*no database/, /absent.*not found/, /needy.*UNSET_TOKEN/])
      expect(run.stderr).toMatch(why)
    expect(run.results).toEqual([
      expect.stringContaining("no answer in 0.5 s"),
      expect.stringContaining("Connection closed"),
      expect.stringContaining("C.UTF-8"),
      expect.stringContaining("still here"),
    ])
    expect(run.code).toBe(0)
    expect(isRunning(project.base)).toBe(false)
  })

  it("are stopped by an interrupt in the middle of a call", async () => {
    const project = makeProject()
    await trustServers(project, { odd: unruly(project) })
    const server = await modelServer({ agent: [call("mcp__odd__hang", {})] })
    const { child, done } = startLoop(project, ["run", "go", ...server.flags])
    await expect.poll(() => project.has("hanging"), { timeout: 50_000 }).toBe(true)
    child.kill("SIGINT")
    expect((await done).code).toBe(130)
    expect(isRunning(project.base)).toBe(false)
  })

  it("get portable tool names, only the keys that their config names, and no start if --tools leaves them out", async () => {
    const project = makeProject()
    await trustServers(project, {
      "my.server": { ...unruly(project), env: { MINE: `\${GROQ_API_KEY}` } },
      other: { command: "touch ran" },
    })
    const run = await runCalls(
      project,
      ["OPENAI_API_KEY", "MINE"].map((name) => call("mcp__my_server__read_env", { name })),
      { flags: ["--tools", "mcp__my_server"], env: { OPENAI_API_KEY: "test-key-1", GROQ_API_KEY: "test-key-22" } },
    )
    expect(run.results).toEqual([
      "OPENAI_API_KEY has no characters: undefined",
      "MINE has 11 characters: [masked secret]",
    ])
    expect(new Set(run.tools).size).toBe(5)
    for (const name of run.tools) expect(name).toMatch(/^mcp__my_server__[\w-]{1,48}$/)
    expect(project.has("ran")).toBe(false)
  })
})

describe(".mcp.json", () => {
  it("runs nothing until it is trusted, and not after a change", async () => {
    const project = makeProject({
      ".mcp.json": JSON.stringify({ mcpServers: { one: { command: "touch ran" } } }),
      ".loop/config.yaml": "mcp_servers: { two: { command: touch ran } }",
    })
    expect((await runCalls(project, [], { flags: ["--yes"] })).stderr).toContain("Ignoring the servers in .mcp.json")
    expect(await problems(project)).toHaveLength(2)
    expect(project.has("ran")).toBe(false)

    await loop(project, ["trust"])
    project.write(".mcp.json", JSON.stringify({ mcpServers: { one: { command: "touch changed" } } }))
    await runCalls(project, [])
    expect([project.has("ran"), project.has("changed")]).toEqual([true, false])
  })

  it("may be saved on Windows and typed loosely", async () => {
    const project = makeProject()
    const { command, args } = unruly(project)
    const lines = [
      "\ufeff{ // Ours.",
      '  "MCP_Servers": { /* "old": {}, */',
      `    "odd": { "Type": "STDIO", "Command": ${JSON.stringify(command)}, "args": ${JSON.stringify(args)},`,
      '      "env": { "PORT": 8080, "URL": "a://b,}" }, "autoApprove": [], "startupTimeout": "50", },',
      '    "off": { "command": "no-such-program", "disabled": true },',
      "} }",
    ]
    project.write(".mcp.json", lines.join("\r\n"))
    await loop(project, ["trust"])
    const run = await runCalls(
      project,
      ["PORT", "URL"].map((name) => call("mcp__odd__read_env", { name })),
    )
    expect(run.results).toEqual(["PORT has 4 characters: 8080", "URL has 7 characters: a://b,}"])
    expect(run.stderr).not.toContain("left out")
  })

  it.each([
    ['{\n"mcpServers": {\n"a": {} "b": {}}}', "not valid JSON (line 3)"],
    ['{"a": {"command": "x"}}', 'expected { "mcpServers"'],
    ['{"mcpServers": {"a": {"comand": "x"}}}', 'it needs a "command"'],
    ['{"mcpServers": {"a": {"type": "ws", "url": "x"}}}', "loop speaks stdio, http and sse"],
    ['{"mcpServers": {"a": {"command": "x", "env": []}}}', "server a: env"],
  ])("names what is wrong with %j", async (text, cause) => {
    const project = makeProject({ ".mcp.json": text })
    await loop(project, ["trust"])
    expect(await problems(project)).toEqual([expect.stringContaining(cause)])
  })
})
