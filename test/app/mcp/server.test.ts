import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
import { describe, expect, it, onTestFinished } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { bin, isRunning, loop, uniqueSleep } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

const connect = async (project, flags) => {
  const client = new Client({ name: "test", version: "1" })
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [bin, "mcp", ...flags],
      cwd: project.root,
      env: project.env,
    }),
  )
  onTestFinished(() => client.close())
  return client
}

describe("loop mcp, driven by the official client", () => {
  it("holds a task to its own --test outright, although that failed before too", async () => {
    const project = makeProject({ "a.test.js": 'require("node:test")("old", () => { throw new Error("no") })' })
    const server = await modelServer({
      agent: [call("write", { path: "b", content: "" }), "Done."],
      judge: [verdict(9)],
    })
    const client = await connect(project, [...server.flags, "--test", "node --test", "-i", "1"])
    const { structuredContent } = await client.callTool({ name: "run", arguments: { task: "add b" } })
    expect(structuredContent).toMatchObject({ status: "failed", tests: "failed" })
  })

  it.each([false, true])("runs a task with progress (isolate: %s)", async (isolate) => {
    const project = makeProject(buggyAdd)
    const server = await modelServer({
      agent: [call("edit", { path: "add.cjs", old: "-", new: "+" }), "Fixed."],
      judge: [verdict(9)],
    })
    const client = await connect(project, server.flags)
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["run", "judge", "learned"])

    const progress = []
    const input = { task: "fix add", test: "node check.cjs", isolate }
    const result = await client.callTool({ name: "run", arguments: input }, undefined, {
      onprogress: ({ message }) => progress.push(message),
    })
    expect(result).toMatchObject({
      isError: false,
      structuredContent: { status: "passed", output: "Fixed.", filesChanged: ["add.cjs"] },
    })
    expect(progress).toContain("Tests passed.")
    expect(project.read("add.cjs")).toContain("a + b")
  })

  it.each(["cancels", "leaves"])("stops a task when the client %s", async (how) => {
    const sleep = uniqueSleep()
    const server = await modelServer({ agent: [call("shell", { command: sleep }), "Next."], judge: [verdict(9)] })
    const client = await connect(makeProject(), server.flags)
    const controller = new AbortController()
    const running = client
      .callTool({ name: "run", arguments: { task: "wait" } }, undefined, { signal: controller.signal })
      .catch(() => "stopped")
    await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true)
    await (how === "cancels" ? controller.abort() : client.close())
    expect(await running).toBe("stopped")
    await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(false)
    if (how === "cancels")
      expect((await client.callTool({ name: "run", arguments: { task: "go" } })).structuredContent.output).toBe("Next.")
  })

  it("judges uncommitted work on its diff and a real test run, and shows no secret file", async () => {
    const project = makeProject(buggyAdd)
    project.write("add.cjs", "module.exports = (a, b) => a * b\n")
    project.write("new file.txt", "brand new\n")
    project.write(".env", "MODE=classified\n")
    const server = await modelServer({ judge: [verdict(10)] })
    const client = await connect(project, server.flags)
    const { structuredContent } = await client.callTool({
      name: "judge",
      arguments: { task: "fix add", test: "node check.cjs" },
    })

    expect(structuredContent).toMatchObject({ score: 10, passed: false, vetoes: ["The tests failed (exit code 1)."] })
    const evidence = server.requests.judge[0].messages.at(-1).content
    expect(evidence).toMatch(/\+module.exports = \(a, b\) => a \* b.*\+brand new/s)
    expect(evidence).not.toContain("classified")
  })

  it("gives the lessons, names bad arguments, and runs no caller's command outside a sandbox", async () => {
    const project = makeProject()
    await loop(project, ["learned", "add", "Use tabs."])
    const client = await connect(project, ["--sandbox", "off", "-m", "echo/echo"])
    expect((await client.callTool({ name: "learned" })).structuredContent.lessons).toMatchObject([
      { text: "Use tabs." },
    ])
    expect(await client.callTool({ name: "run", arguments: {} })).toMatchObject({
      isError: true,
      content: [{ text: "Bad arguments for run: task: is missing" }],
    })
    expect(
      (await client.callTool({ name: "judge", arguments: { task: "x", test: "touch ran" } })).content[0].text,
    ).toContain("Denied")
    expect(project.has("ran")).toBe(false)
  })
})
