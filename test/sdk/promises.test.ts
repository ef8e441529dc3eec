import * as Schema from "effect/Schema"
import { describe, expect, it, vi } from "vitest"
import { createAgent, defineTool, runLoop } from "../../src/sdk/index.ts"
import { call, scriptedModel, verdict } from "../../src/sdk/testing/index.ts"
import { isRunning, loop, uniqueSleep } from "../support/cli.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const inProject = (project) => ({ directory: project.root, env: project.env, settings: { judge: false } })
const toolResults = (model) =>
  model.requests.agent
    .at(-1)
    .messages.filter(({ role }) => role === "tool")
    .map(({ text }) => text)

describe("runLoop", () => {
  it("reaches a server by its name and address, with a prompt of the caller's", async () => {
    const server = await modelServer({ agent: ["Done."], judge: [verdict(9)] })
    const { root: directory, env } = makeProject()
    const options = {
      model: "compat/agent",
      judgeModel: "compat/judge",
      baseUrl: `${server.url}/v1`,
      systemPrompt: "You review SQL.",
    }
    expect(await runLoop({ task: "go", directory, env, ...options })).toMatchObject({
      status: "passed",
      score: 9,
      output: "Done.",
    })
    expect(server.requests.agent[0].messages[0].content).toMatch(/^You review SQL\./)
  })

  it("ends as interrupted when aborted, with nothing left running", async () => {
    const sleep = uniqueSleep()
    const controller = new AbortController()
    const model = scriptedModel({ agent: [call("shell", { command: `touch begun; ${sleep}` })] })
    const options = { ...inProject(makeProject()), task: "go", model, signal: controller.signal }
    const running = runLoop(options)
    await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true)
    controller.abort()
    expect(await running).toMatchObject({ status: "interrupted", filesChanged: ["begun"] })
    expect(isRunning(sleep)).toBe(false)
    expect(await runLoop(options)).toMatchObject({ status: "interrupted", turns: 0 })
  })

  it.each([
    [{ settings: { max_turn: 1 } }, 'Did you mean "max_turns"'],
    [{ directory: "/no/such/folder" }, "is not a folder"],
    [{ task: " " }, "No task"],
    [{ tools: [{ name: "a b", description: "", parameters: { type: "object" }, run: () => "" }] }, 'The tool "a b"'],
    [
      { tools: [{ name: "read", description: "", parameters: { type: "object" }, run: () => "" }] },
      'Two tools are named "read"',
    ],
  ])("rejects %j with the cause", async (options, cause) => {
    await expect(
      runLoop({ ...inProject(makeProject()), task: "go", model: scriptedModel({}), ...options }),
    ).rejects.toThrow(cause)
  })

  it("asks `approve` for what goes beyond the defaults", async () => {
    const project = makeProject()
    const calls = ["../yes", "../no"].flatMap((path) => call("write", { path, content: "" }).calls)
    const model = scriptedModel({ agent: [{ calls }, "Done."] })
    await runLoop({ ...inProject(project), task: "go", model, approve: ({ subject }) => subject.endsWith("yes") })
    expect([project.has("../yes"), project.has("../no")]).toEqual([true, false])
  })
})

describe("custom tools", () => {
  it.each([
    ["an Effect Schema", Schema.Struct({ n: Schema.Number })],
    ["a JSON Schema", { type: "object", properties: { n: { type: "number" } }, required: ["n"] }],
  ])("check their arguments against %s, and report what they throw", async (_, parameters) => {
    const run = async ({ n }) => (n > 0 ? { half: n / 2 } : Promise.reject(new Error("Not positive.")))
    const model = scriptedModel({
      agent: [call("halve", { n: 4 }), call("halve", { n: "x" }), call("halve", { n: 0 }), "Done."],
    })
    await runLoop({
      ...inProject(makeProject()),
      task: "go",
      model,
      tools: [defineTool({ name: "halve", description: "", parameters, run })],
    })
    expect(toolResults(model)).toEqual([
      '{"half":2}',
      expect.stringContaining("Bad arguments for halve"),
      "Not positive.",
    ])
  })
})

describe("createAgent", () => {
  it("shares nothing between two agents in one process", async () => {
    needs("sandbox")
    const written = []
    const start = async (name) => {
      const project = makeProject({ "name.txt": name })
      const replies = [
        call("shell", { command: "cat name.txt | tee copy.txt /tmp/seen" }),
        call("shell", { command: "cat /tmp/seen" }),
        "One.",
        "Two.",
      ]
      const model = scriptedModel({
        agent: async () => {
          // Neither reads /tmp/seen before both have written it.
          if (replies.length === 3 && written.push(name)) await vi.waitUntil(() => written.length === 2, 30_000)
          return replies.shift()
        },
        judge: () => verdict(9),
      })
      const events = []
      const agent = createAgent({
        directory: project.root,
        env: project.env,
        model,
        onEvent: (event) => events.push(event),
      })
      const results = await Promise.all([agent.run(`first of ${name}`), agent.run(`second of ${name}`)])
      await agent.close()
      await expect(agent.run("late")).rejects.toThrow("closed")
      return { project, model, events, results, name }
    }
    const both = await Promise.all([start("left"), start("right")])

    for (const [own, other] of [both, both.toReversed()]) {
      expect(own.project.read("copy.txt")).toBe(own.name)
      expect(own.results.map(({ output, turns }) => [output, turns])).toEqual([
        ["One.", 3],
        ["Two.", 1],
      ])
      expect(own.model.requests.agent[3].messages[0].text).toBe(`first of ${own.name}`)
      expect(JSON.stringify([own.events, own.model.requests.agent.map(({ messages }) => messages)])).not.toContain(
        other.name,
      )
      expect((await loop(own.project, ["history", "--json"])).json()).toHaveLength(2)
    }
  })
})
