import { Readable, Writable } from "node:stream"
import { pathToFileURL } from "node:url"
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk"
import { expect, it, vi } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { isRunning, startLoop, uniqueSleep } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

const PATIENCE = { timeout: 20_000 }

/** The official client on the built bin, which is started outside the project, as editors do. */
const connect = async (project, flags, { approve = () => "once", answer = undefined } = {}) => {
  const { child, done } = startLoop(project, ["acp", ...flags], { input: "open", cwd: project.home })
  const [updates, asked] = [[], []]
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", async ({ params }) => {
      asked.push(params)
      return { outcome: { outcome: "selected", optionId: await approve(params) } }
    })
    .onRequest("elicitation/create", () => ({ action: "accept", content: { answer } }))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout.map((text) => Buffer.from(text)))))
  const clientCapabilities = answer ? { elicitation: { form: {} } } : {}
  await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities })
  const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind)
  const place = { cwd: project.root, mcpServers: [] }
  return {
    agent,
    asked,
    of,
    place,
    text: (kind = "agent_message_chunk") => of(kind).reduce((all, { content }) => all + (content.text ?? ""), ""),
    prompt: async (sessionId, text, ...more) =>
      (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] })).stopReason,
    quit: () => {
      child.stdin.end()
      return done
    },
  }
}

it("takes an editor through a task, approvals, a cancel and a reload", async () => {
  const project = makeProject({ ...buggyAdd, "add.cjs": `// Adds.\n${buggyAdd["add.cjs"]}` })
  const sleep = uniqueSleep()
  const server = await modelServer({
    agent: [
      call("todo", { items: [{ text: "Fix add", status: "doing" }] }),
      call("edit", { path: "add.cjs", old: "a - b", new: "a + b" }),
      call("shell", { command: "touch ../allowed", unsandboxed: true }),
      call("write", { path: "../denied", content: "x" }),
      "Fixed.",
      call("shell", { command: `echo started; ${sleep}` }),
      "I remember.",
    ],
    judge: [verdict(9)],
  })
  const flags = [...server.flags, "--test", "node check.cjs"]
  const editor = await connect(project, flags, {
    approve: ({ toolCall }) => (toolCall.kind === "edit" ? "deny" : "once"),
  })
  const { sessionId } = await editor.agent.request("session/new", editor.place)

  expect(await editor.prompt(sessionId, "fix add")).toBe("end_turn")
  const [calls, ends] = [editor.of("tool_call"), editor.of("tool_call_update").filter(({ status }) => status)]
  expect(calls.map(({ kind }) => kind)).toEqual(["think", "edit", "execute", "edit", "execute"])
  expect(ends.map(({ status }) => status)).toEqual(["completed", "completed", "completed", "failed", "completed"])
  expect(new Set(ends.map(({ toolCallId }) => toolCallId)).size).toBe(5)
  expect(ends[1].content[0]).toEqual({
    type: "diff",
    path: project.path("add.cjs"),
    oldText: "// Adds.\nmodule.exports = (a, b) => a - b\n",
    newText: "// Adds.\nmodule.exports = (a, b) => a + b\n",
  })
  expect(editor.of("plan")[0].entries).toMatchObject([{ content: "Fix add", status: "in_progress" }])
  expect(editor.asked.map(({ toolCall }) => toolCall.toolCallId)).toEqual([calls[2].toolCallId, calls[3].toolCallId])
  expect([project.has("../allowed"), project.has("../denied")]).toEqual([true, false])
  expect(editor.text()).toMatch(/Fixed\..*9\/10.*passed/s)
  expect(editor.of("usage_update")[0].used).toBeGreaterThan(0)

  const waiting = editor.prompt(sessionId, "wait")
  await vi.waitFor(() => expect(isRunning(sleep)).toBe(true), PATIENCE)
  await vi.waitFor(() => expect(JSON.stringify(editor.of("tool_call_update").at(-1))).toContain("started"), PATIENCE)
  await editor.agent.notify("session/cancel", { sessionId })
  expect(await waiting).toBe("cancelled")
  await vi.waitFor(() => expect(isRunning(sleep)).toBe(false), PATIENCE)
  expect(await editor.quit()).toMatchObject({ code: 0, stderr: "" })

  const later = await connect(project, [...server.flags, "--no-judge"])
  expect((await later.agent.request("session/list", { cwd: project.root })).sessions).toMatchObject([
    { sessionId, title: expect.stringMatching(/^fix add/) },
  ])
  await later.agent.request("session/load", { ...later.place, sessionId })
  expect(later.text("user_message_chunk")).toMatch(/^fix add.*wait/s)
  expect(later.of("tool_call")[1].content).toMatchObject([{ type: "diff", oldText: "a - b", newText: "a + b" }])
  expect(await later.prompt(sessionId, "what did you do?")).toBe("end_turn")
  expect(JSON.stringify(server.requests.agent.at(-1))).toContain("Fixed.")
})

it("holds every prompt to --test, even one that changes nothing, where a failure from before is no excuse", async () => {
  const project = makeProject(buggyAdd)
  const server = await modelServer({
    agent: ["It looks fine.", call("edit", { path: "add.cjs", old: "a - b", new: "a + b" }), "Fixed."],
  })
  const editor = await connect(project, [...server.flags, "--no-judge", "--test", "node check.cjs"])
  const { sessionId } = await editor.agent.request("session/new", editor.place)

  expect(await editor.prompt(sessionId, "is add right?")).toBe("end_turn")
  expect(server.requests.agent[1].messages.at(-1).content).toContain("expected 5, got -1")
  const testRuns = editor.of("tool_call_update").filter(({ status }) => status)
  expect(testRuns.map(({ status }) => status)).toEqual(["failed", "completed", "completed"])
  expect(project.read("add.cjs")).toContain("a + b")
})

it("offers commands and modes, takes attachments, and outlasts errors", async () => {
  const project = makeProject({ "a b.txt": "linked text", ".claude/commands/greet.md": "Greet $ARGUMENTS" })
  const server = await modelServer({
    agent: [
      call("ask", { question: "Whom?" }),
      "Hello.",
      call("write", { path: "new.txt", content: "x" }),
      "Seen.",
      new Error("The server is broken."),
      call("shell", { command: "touch ../late", unsandboxed: true }),
    ],
  })
  const editor = await connect(project, [...server.flags, "--no-judge"], {
    answer: "the whole team",
    approve: () => new Promise(() => {}),
  })
  const { agent, prompt } = editor
  await expect(agent.request("session/new", { ...editor.place, cwd: project.path("nope") })).rejects.toThrow(
    "not a folder",
  )
  await expect(agent.request("session/load", { ...editor.place, sessionId: "nope" })).rejects.toThrow("no saved")
  const { sessionId, modes } = await agent.request("session/new", editor.place)
  expect(modes.currentModeId).toBe("work")

  await prompt(sessionId, "/greet everyone")
  const names = editor.of("available_commands_update")[0].availableCommands.map(({ name }) => name)
  expect(names).toEqual(expect.arrayContaining(["undo", "greet"]))
  expect(names).not.toContain("clear")
  expect(JSON.stringify(server.requests.agent[1])).toMatch(/Greet everyone.*the whole team/)

  await agent.request("session/set_mode", { sessionId, modeId: "plan" })
  await prompt(
    sessionId,
    "look at",
    { type: "resource_link", name: "a b.txt", uri: pathToFileURL(project.path("a b.txt")).href },
    { type: "resource", resource: { uri: "file:///unsaved.txt#L1:2", text: "selected text" } },
    { type: "image", mimeType: "image/png", data: Buffer.from("ffd8ffe000104a464946", "hex").toString("base64") },
  )
  expect(JSON.stringify(server.requests.agent[2])).toMatch(/linked text.*selected text.*data:image\/jpeg/)
  expect(project.has("new.txt")).toBe(false)
  await prompt(sessionId, "/plan off")
  expect(editor.of("current_mode_update").at(-1).currentModeId).toBe("work")

  await expect(prompt(sessionId, "fail")).rejects.toThrow("The server is broken.")
  const unanswered = prompt(sessionId, "ask me")
  await vi.waitFor(() => expect(editor.asked).toHaveLength(1), PATIENCE)
  await agent.notify("session/cancel", { sessionId })
  expect([await unanswered, project.has("../late")]).toEqual(["cancelled", false])
  await agent.request("session/close", { sessionId })
  await expect(prompt(sessionId, "more")).rejects.toThrow("is open")
})
