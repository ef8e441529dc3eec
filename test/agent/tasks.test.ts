import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { askAside, compactConversation, contextUse } from "../../src/agent/commands.ts"
import { Conversation } from "../../src/agent/context/Conversation.ts"
import { loadSubagents } from "../../src/agent/subagents.ts"
import { User } from "../../src/host/User.ts"
import { userAgentLayer } from "../../src/layers.ts"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { runScripted, testLayer } from "../support/layers.ts"
import { makeProject } from "../support/project.ts"
import { calls, doTask, history, textOf } from "./support.ts"

const judge = () => verdict(9)
const names = (request) => request.tools.map(({ name }) => name)
const write = (path) => call("write", { path, content: "new\n" })
const streamed = (events) => events.map(({ type, delta }) => (type === "text" ? delta : "")).join("")
const fixer = {
  ".claude/agents/fixer.md": "---\ndescription: Fixes: things\ntools: Read, Write, Bash\n---\nFix it well.",
}

describe("a subagent", () => {
  it.live("explores in a context of its own, unheard, read-only and metered", () =>
    Effect.gen(function* () {
      const project = makeProject({ "a.txt": "the needle\n" })
      const look = calls(["read", { path: "a.txt" }], ["write", { path: "b.txt", content: "" }])
      const agent = [call("task", { prompt: "Find it." }), look, "It is in a.txt.", "Found."]
      const { result, requests, events } = yield* runScripted(
        project,
        {},
        { scripts: { agent, judge }, costPerCall: 1 / 8 },
      )

      expect(textOf(requests.agent[1])).toBe("Find it.")
      expect(names(requests.agent[1])).toEqual(["read", "search", "glob"])
      expect(textOf(requests.agent[3])).toContain("It is in a.txt.")
      expect(textOf(requests.agent[3])).not.toContain("needle")
      expect(streamed(events)).toBe("Found.")
      expect(result).toMatchObject({ output: "Found.", cost: 5 / 8, filesChanged: [] })
      expect(project.has("b.txt")).toBe(false)
    }),
  )

  it.live("from a file changes files as its caller would, within --tools", () =>
    Effect.gen(function* () {
      const agent = [call("task", { prompt: "Fix.", agent: "Fixer" }), write("b.txt"), "Wrote it.", "Done."]
      const settings = { tools: { allowed_tools: ["task", "read", "write", "edit"] } }
      const { result, requests, episode } = yield* runScripted(
        makeProject(fixer),
        {},
        { scripts: { agent, judge }, settings },
      )

      expect(requests.agent[0].tools.at(-1).description).toContain("fixer: Fixes: things")
      expect(requests.agent[1].system).toContain("Fix it well.")
      expect(names(requests.agent[1])).toEqual(["read", "write"])
      expect(result.filesChanged).toEqual(["b.txt"])
      expect(episode.rounds[0].actions.map(({ tool }) => tool)).toEqual(["write", "task"])
      expect(textOf(requests.judge[0])).toContain("+new")
    }),
  )

  it.live("that goes in circles costs only its own call, but the cost limit stops everyone", () =>
    Effect.gen(function* () {
      const agent = (request) => {
        if (request.system.includes("subagent")) return call("glob", { pattern: "*" })
        return request.messages.length === 1 ? call("task", { prompt: "Look." }) : request.messages.at(-1).text
      }
      const free = yield* runScripted(makeProject(), {}, { scripts: { agent, judge } })
      expect(free.result).toMatchObject({ status: "passed", output: expect.stringContaining("did not finish") })
      const dear = yield* runScripted(makeProject(), {}, { scripts: { agent, judge }, costPerCall: 2 })
      expect(dear.result).toMatchObject({ status: "limit", cost: 6 })
    }),
  )

  it.live("does not let its caller overwrite a person's edit by reading it", () =>
    Effect.gen(function* () {
      const project = makeProject({ "a.txt": "old\n" })
      const read = call("read", { path: "a.txt" })
      const replies = [read, call("task", { prompt: "Look." }), read, "Seen.", write("a.txt"), "Done."]
      const agent = () => {
        if (replies.length === 5) project.write("a.txt", "mine\n")
        return replies.shift()
      }
      yield* runScripted(project, {}, { scripts: { agent, judge } })
      expect(project.read("a.txt")).toBe("mine\n")
    }),
  )

  it.live("is read from files as people save them, the project's before the user's", () => {
    const project = makeProject({
      ".claude/agents/Review.MD":
        "\uFEFF---\r\nName: Reviewer\r\ntools:\r\n  - Read\r\n  - Grep\r\n---\r\n\r\nReview.\r\n",
      ".claude/agents/web.md": "---\ntools: [mcp__docs, Bash(git log:*), Edit]\ndisallowedTools: Edit\n---\nBrowse.",
      ".claude/agents/README.md": "About these agents.",
    })
    mkdirSync(join(project.home, ".claude/agents"), { recursive: true })
    writeFileSync(join(project.home, ".claude/agents/reviewer.md"), "Mine.")
    const tools = ["read", "search", "edit", "shell", "mcp__docs__find", "mcp__docs2__find"]
    return Effect.map(Effect.provide(loadSubagents, testLayer(project).layer), (agents) =>
      expect(
        agents.map(({ name, prompt, mayUse, readOnly }) => [name, prompt, tools.filter(mayUse), readOnly]),
      ).toEqual([
        ["reviewer", "Review.", ["read", "search"], true],
        ["web", "Browse.", ["shell", "mcp__docs__find"], false],
        ["explorer", expect.any(String), ["read", "search"], true],
      ]),
    )
  })
})

describe("plan mode", () => {
  it.live("refuses changes, a subagent's too, under the same prefix, and ends with its task", () => {
    const project = makeProject(fixer)
    const tries = calls(["shell", { command: "touch a" }], ["task", { prompt: "Fix.", agent: "fixer" }])
    const agent = [tries, write("b"), "I could not.", "The plan.", write("c"), "Done."]
    const { layer, requests } = testLayer(project, { scripts: { agent, judge } })
    return Effect.gen(function* () {
      expect(yield* doTask("Plan it.", { readOnly: true })).toMatchObject({
        result: { output: "The plan." },
        episode: undefined,
      })
      expect(project.git("status", "--porcelain")).toBe("")
      expect((yield* doTask("Do it.")).result.filesChanged).toEqual(["c"])
      const [first, last] = [requests.agent[0], requests.agent.at(-1)]
      expect([last.system, last.tools]).toEqual([first.system, first.tools])
    }).pipe(Effect.provide(layer))
  })
})

describe("the user", () => {
  it.live("can be asked only if there, one question at a time, and the episode is then assisted", () => {
    const agent = [
      "Alone.",
      calls(["ask", { question: "Which?", choices: ["a", "b"] }], ["ask", { question: "Sure?" }]),
      "Done.",
    ]
    const { layer, requests } = testLayer(makeProject(), { scripts: { agent, judge } })
    const log = []
    const ask = (question, choices) =>
      Effect.sync(() => log.push(question)).pipe(
        Effect.andThen(Effect.repeatN(Effect.yieldNow(), 100)),
        Effect.andThen(() => log.push("answered")),
        Effect.as(choices?.[1] ?? "yes"),
      )
    const anew = (task) => task.pipe(Effect.provide(userAgentLayer), Effect.provide(Conversation.inMemory))
    return Effect.gen(function* () {
      expect((yield* anew(doTask("One."))).episode.assisted).toBe(false)
      expect((yield* Effect.provideService(anew(doTask("Two.")), User, { ask })).episode.assisted).toBe(true)
      expect(requests.agent.map((request) => names(request).includes("ask"))).toEqual([false, true, true])
      expect(log).toEqual(["Which?", "answered", "Sure?", "answered"])
      expect(textOf(requests.agent[2])).toMatch(/b\nyes$/)
    }).pipe(Effect.provide(layer))
  })

  it.live("steers the judge as well as the agent, and the episode is assisted", () => {
    const { layer, requests } = testLayer(makeProject(), { scripts: { agent: ["Done."], judge } })
    return Effect.gen(function* () {
      const conversation = yield* Conversation
      conversation.steer("Leave the tests alone.")
      const { episode } = yield* doTask("Tidy up.")
      expect(textOf(requests.judge[0])).toContain("Leave the tests alone.")
      expect(episode).toMatchObject({
        assisted: true,
        task: { text: expect.stringContaining("Leave the tests alone.") },
      })
    }).pipe(Effect.provide(layer))
  })

  it.live("can ask by the way, which changes neither files nor conversation", () => {
    const project = makeProject()
    const { layer, requests, events } = testLayer(project, {
      scripts: { agent: ["Done.", write("a"), "Because."], judge },
    })
    return Effect.gen(function* () {
      yield* doTask("Tidy up.")
      const before = [...(yield* history)]
      expect(yield* askAside("Why?")).toBe("Because.")
      expect(textOf(requests.agent[1])).toMatch(/^Tidy up.*Why\?$/s)
      expect(requests.agent[1].system).toBe(requests.agent[0].system)
      expect([yield* history, project.has("a"), streamed(events)]).toEqual([before, false, "Done."])
    }).pipe(Effect.provide(layer))
  })
})

describe("a follow-up", () => {
  it.live("is judged and recorded with what came before, after /compact too, and a replay is told it", () => {
    const project = makeProject({ "big.txt": "filler line\n".repeat(1000) })
    const agent = [call("read", { path: "big.txt" }), "I wrote slugify.", "Tests added."]
    const { layer, requests } = testLayer(project, { scripts: { agent, judge, summary: ["It is in slug.js."] } })
    return Effect.gen(function* () {
      yield* doTask("Write a slug function.")
      const { used } = yield* contextUse
      const { before, after } = yield* compactConversation("file names")
      expect(Math.abs(before - used)).toBeLessThan(5)
      expect(after).toBeLessThan(before / 3)
      expect(textOf(requests.summary[0])).toContain("dwell on: file names")

      const { episode } = yield* doTask("Now add tests.")
      const replay = yield* runScripted(project, episode.task, { scripts: { agent: ["Done."], judge } })
      for (const request of [requests.judge[1], replay.requests.agent[0]])
        expect(textOf(request)).toMatch(/Write a slug function.*It is in slug\.js.*I wrote slugify/s)
    }).pipe(Effect.provide(layer))
  })
})

it.live("the default prompt and tools take under 800 tokens", () =>
  Effect.gen(function* () {
    const { used } = yield* Effect.provide(contextUse, testLayer(makeProject()).layer)
    expect(used).toBeLessThan(800)
  }),
)
