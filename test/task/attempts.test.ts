import { readdirSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { describe, expect, it } from "vitest"
import { Agent } from "../../src/agent/Agent.ts"
import { Conversation } from "../../src/agent/context/Conversation.ts"
import { Instructions } from "../../src/agent/context/Instructions.ts"
import { Tools } from "../../src/agent/tools/Tools.ts"
import { Shell } from "../../src/host/shell/Shell.ts"
import { agentLayer, askingAgentLayer } from "../../src/layers.ts"
import { runLoop } from "../../src/sdk/index.ts"
import { call, scriptedModel, verdict } from "../../src/sdk/testing/scripted.ts"
import { runIsolated } from "../../src/task/isolate/runIsolated.ts"
import { runTask } from "../../src/task/runTask.ts"
import { undoLastTask } from "../../src/task/undo/undo.ts"
import { runScripted, testLayer } from "../support/layers.ts"
import { buggyAdd, makeProject } from "../support/project.ts"
import { branchesOf, numbered, shell, within } from "./isolate/support.ts"

const write = (path, content) => call("write", { path, content })
const [wrong, right] = ["module.exports = () => 6\n", "module.exports = (a, b) => a + b\n"]
const tested = { testCommand: "node check.cjs" }
const plain = { text: "Do it.", success: [], failure: [] }
const never = () => new Promise(() => {})

/** Each attempt makes one of the calls, and then answers. None gets its call before all have asked, and `meanwhile` has run. */
const sideBySide = (calls, meanwhile = () => {}) => {
  const waiting = []
  return ({ messages }) => {
    if (messages.at(-1).role === "tool") return "Done."
    return new Promise((resolve) => {
      if (waiting.push(resolve) < calls.length) return
      Promise.resolve(meanwhile()).then(() => {
        for (const [index, each] of waiting.entries())
          each(typeof calls[index] === "function" ? calls[index]() : calls[index])
      })
    })
  }
}

/** Gives the score that the diff asks for. */
const judge = ({ messages }) => verdict(Number(/^\+.*score (\d+)/m.exec(messages[0].text)?.[1] ?? 9))

const run = (project, task, calls, { settings = {}, meanwhile = undefined, scripts = {} } = {}) =>
  Effect.runPromise(
    runScripted(project, task, {
      scripts: { agent: sideBySide(calls, meanwhile), judge, ...scripts },
      settings: { attempts: calls.length, ...settings },
      costPerCall: 1 / 8,
    }),
  )

const undo = (project) => within(project, undoLastTask())
const notices = (events) => events.flatMap((event) => (event.type === "notice" ? event.message : [])).join("\n")

describe("attempts", () => {
  it("are picked by the tests and then the judge; one is merged, all are metered, and undo takes it back", async () => {
    const project = makeProject(buggyAdd)
    const attempt = (name, code, score) => shell(`echo '${code.trim()} // score ${score}' > add.cjs; touch ${name}`)
    const calls = [attempt("a", wrong, 10), attempt("b", right, 8), attempt("c", right, 9)]
    const { result, events, episode } = await run(project, tested, calls)

    expect(result).toMatchObject({
      status: "passed",
      score: 9,
      rounds: 1,
      turns: 6,
      cost: 9 / 8,
      filesChanged: ["add.cjs", "c"],
    })
    expect([project.has("a"), project.has("b"), episode.assisted]).toEqual([false, false, true])
    const ids = events.filter(({ type }) => type === "tool_call").map(({ id }) => id)
    expect(new Set(ids).size).toBe(3)
    expect(events.filter(({ type }) => ["text", "test", "verdict", "result"].includes(type))).toHaveLength(4)

    expect((await undo(project)).status).toBe("undone")
    expect(project.git("status", "--porcelain")).toBe("")
  })

  it("keep what the user saves meanwhile, also in the same file and after an undo", async () => {
    const project = makeProject({ "a.txt": numbered() }, { git: false })
    const meanwhile = () => {
      project.write("a.txt", numbered({ 1: "mine" }))
      project.write("notes.txt", "mine")
    }
    const edit = call("edit", { path: "a.txt", old: "line 12", new: "agent" })
    const { result } = await run(project, {}, [edit, edit], { meanwhile })
    expect([result.filesChanged, project.read("a.txt")]).toEqual([["a.txt"], numbered({ 1: "mine", 12: "agent" })])

    expect((await undo(project)).status).toBe("undone")
    expect([project.read("a.txt"), project.read("notes.txt")]).toEqual([numbered({ 1: "mine" }), "mine"])
  })

  it("merge nothing on a conflict, and keep the work as a patch", async () => {
    const project = makeProject({ "a.txt": "start\n" })
    const both = shell("echo agent | tee a.txt b.txt")
    const { result } = await run(project, {}, [both, both], { meanwhile: () => project.write("a.txt", "mine\n") })
    expect(result).toMatchObject({ status: "failed", filesChanged: [], reason: expect.stringContaining("your a.txt") })
    expect([project.read("a.txt"), project.has("b.txt")]).toEqual(["mine\n", false])

    project.write("a.txt", "start\n")
    project.git("apply", /\S+\.patch/.exec(result.reason)[0])
    expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["agent\n", "agent\n"])
  })

  it("hand the best failure to the next round, and to the stronger model once", async () => {
    const project = makeProject(buggyAdd)
    const calls = [write("add.cjs", `${wrong}// score 2`), write("add.cjs", `${wrong}// score 5`)]
    const scripts = { escalation: [call("edit", { path: "add.cjs", old: `${wrong}// score 5`, new: right }), "Fixed."] }
    const { result, requests } = await run(project, tested, calls, {
      scripts,
      settings: { escalation_model: "strong" },
    })
    expect([result.status, result.rounds, project.read("add.cjs")]).toEqual(["passed", 2, right])
    expect(JSON.stringify(requests.escalation[0].messages)).toMatch(/^(?!.*score 2).*score 5/)
  })

  it("share the cost limit, and merge no work that was cut short", async () => {
    const project = makeProject(buggyAdd)
    const calls = [write("add.cjs", right), write("add.cjs", right)]
    const { result, events } = await run(project, tested, calls, { settings: { max_cost: 0.2 } })
    expect(result).toMatchObject({ status: "limit", cost: 2 / 8, filesChanged: [] })
    expect(notices(events)).toMatch(/was not merged.*\.patch/)
  })

  it("go on without one whose provider fails", async () => {
    const project = makeProject(buggyAdd)
    const { result, events } = await run(project, tested, [new Error("out of order"), write("add.cjs", right)])
    expect([result.status, project.read("add.cjs")]).toEqual(["passed", right])
    expect(notices(events)).toContain("was cut short. out of order")
  })

  it("leave the files alone, and no copy behind, when interrupted", async () => {
    const project = makeProject(buggyAdd)
    const agent = sideBySide([shell("touch a; pwd"), never])
    const { layer, events } = testLayer(project, { scripts: { agent, judge: never }, settings: { attempts: 2 } })
    const fiber = Effect.runFork(Effect.provide(runTask(plain), layer))
    await expect.poll(() => events.find(({ type }) => type === "tool_result"), { timeout: 30_000 }).toBeDefined()
    await Effect.runPromise(Fiber.interrupt(fiber))

    expect(events.at(-1)).toMatchObject({ type: "result", status: "interrupted", filesChanged: [] })
    expect([project.git("status", "--porcelain"), notices(events)]).toEqual(["", expect.stringContaining(".patch")])
    const [copy] = events.find(({ type }) => type === "tool_result").output.split("\n")
    expect(() => readdirSync(copy)).toThrow("ENOENT")
  })

  it("each hear what the user types meanwhile, and the conversation goes on from the one that is picked", async () => {
    const project = makeProject()
    const conversation = await Effect.runPromise(Effect.provide(Conversation, Conversation.inMemory))
    const first = sideBySide([write("a", "score 3"), write("a", "score 9")], () => conversation.steer("Be brief."))
    const agent = (request) => (request.messages.length > 1 ? "Done." : first(request))
    const { layer, requests } = testLayer(project, { scripts: { agent, judge }, settings: { attempts: 2 } })
    await Effect.runPromise(
      runTask(plain).pipe(Effect.provideService(Conversation, conversation), Effect.provide(layer)),
    )

    expect(requests.agent.slice(2).map(({ messages }) => messages.at(-1).text)).toEqual(["Be brief.", "Be brief."])
    expect(conversation.messages().map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user", "assistant"])
    expect([conversation.messages()[1].calls[0].arguments, conversation.takeSteering()]).toEqual([
      expect.stringContaining("score 9"),
      [],
    ])
  })

  it("differ in text mode, and stop at the first that passes", async () => {
    const project = makeProject(buggyAdd)
    const agent = [wrong, right].map((code) => `add.cjs\n\`\`\`js\n${code}\`\`\``)
    const settings = { attempts: 3, tool_mode: "text", judge: false }
    const { result, requests } = await Effect.runPromise(
      runScripted(project, { ...tested, text: "Fix add.cjs" }, { scripts: { agent }, settings }),
    )
    expect([result.status, result.pickedAttempt, project.read("add.cjs")]).toEqual(["passed", 2, right])
    expect(requests.agent.map(({ temperature }) => temperature)).toEqual([0.1, 0.7])
  })

  it("are not made where nothing could pick one", async () => {
    const options = { scripts: { agent: ["Done."] }, settings: { attempts: 3, judge: false } }
    const { result, events } = await Effect.runPromise(runScripted(makeProject(), {}, options))
    expect([result.status, notices(events)]).toEqual(["finished", expect.stringContaining("only one attempt")])
  })

  it.each(Object.entries({ Agent, Tools, Shell }))("refuse a swapped %s, and run nothing", async (name, tag) => {
    const { layer, requests } = testLayer(makeProject(), { settings: { attempts: 2 } })
    const swapped = Effect.updateService(runTask(plain), tag, (service) => ({ ...service }))
    const { result } = await Effect.runPromise(Effect.provide(swapped, layer))
    expect([result.exitCode, result.reason, requests.agent]).toEqual([
      2,
      expect.stringContaining(`swapped ${name},`),
      [],
    ])
  })

  it("keep swapped instructions, and take the agent that the UI builds anew for loop's own", async () => {
    const scripts = { agent: () => "Done.", judge }
    const { layer, requests } = testLayer(makeProject(), { scripts, settings: { attempts: 2 } })
    await runTask(plain).pipe(
      Effect.updateService(Instructions, (own) => ({ ...own, systemPrompt: () => "Mine." })),
      Effect.provide(Layer.fresh(askingAgentLayer())),
      Effect.provide(layer),
      Effect.runPromise,
    )
    expect(requests.agent.map(({ system }) => system.slice(0, 5))).toEqual(["Mine.", "Mine."])
  })

  it("work in an isolated task", async () => {
    const project = makeProject(buggyAdd)
    const agent = sideBySide([write("add.cjs", wrong), write("add.cjs", right)])
    const options = { scripts: { agent, judge }, settings: { attempts: 2 } }
    const { result } = await within(project, runIsolated(agentLayer, { ...plain, ...tested }), options)
    expect([result.status, project.read("add.cjs"), branchesOf(project)]).toEqual(["passed", right, ["main"]])
  })

  it("run the library's own tools and the user's hooks in their copies", async () => {
    const project = makeProject()
    const folders = []
    const parameters = { type: "object", properties: {} }
    const where = {
      name: "where",
      description: "Where.",
      parameters,
      run: (_, { directory }) => folders.push(directory),
    }
    const result = await runLoop({
      task: "Do it.",
      attempts: 2,
      model: scriptedModel({ agent: sideBySide([call("where", {}), call("where", {})]), judge }),
      tools: [where],
      settings: { hooks: { after_tool: ["echo tool >> log"], after_task: ["echo task >> log"] } },
      directory: project.root,
      env: project.env,
    })
    expect([result.status, project.read("log")]).toEqual(["passed", "tool\ntask\n"])
    expect(new Set([project.root, ...folders]).size).toBe(3)
  })
})
