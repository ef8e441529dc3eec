import { describe, expect, it } from "vitest"
import { fitsPatterns } from "../../src/agent/toolRules.ts"
import { call } from "../../src/sdk/testing/scripted.ts"
import { loop } from "../support/cli.ts"
import { makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"
import { runCalls, skillFile, writeAtHome } from "./extensions/support.ts"

const read = (path) => call("read", { path })
const overwrite = call("write", { path: "a.txt", content: "agent" })

describe("a file that the person changed since the agent read it", () => {
  it.each([[[]], [["--isolate"]]])("is not overwritten by a later run %j of the conversation", async (flags) => {
    const project = makeProject({ "a.txt": "first" })
    await runCalls(project, [read("a.txt")], { flags })
    project.write("a.txt", "person")
    const later = await runCalls(project, [overwrite], { flags: ["--continue", ...flags] })
    expect(later.results.at(-1)).toContain("has changed since you read it")
    expect(project.read("a.txt")).toBe("person")

    await runCalls(project, [read("a.txt")], { flags: ["--continue", ...flags] })
    await runCalls(project, [overwrite], { flags: ["--continue", ...flags] })
    expect(project.read("a.txt")).toBe("agent")
  })
})

describe("instructions", () => {
  it("of a subfolder come once, when the agent first works there, and never from a package", async () => {
    const project = makeProject({
      "AGENTS.md": "Root rule.",
      "web/AGENTS.md": "Web rule.",
      "web/src/a.ts": "",
      "api/AGENTS.md": "Api rule.",
      "node_modules/x/AGENTS.md": "Package rule.",
    })
    const paths = ["node_modules/x/index.js", "web/src/a.ts", "web/src"]
    const server = await modelServer({ agent: [...paths.map(read), "Done."] })
    await loop(project, ["run", "go", "--no-judge", ...server.flags])
    const rules = server.requests.agent.map((request) =>
      JSON.stringify(request)
        .match(/[A-Z][a-z]+(?= rule\.)/g)
        .join(),
    )
    expect(rules).toEqual(["Root", "Root", "Root,Web", "Root,Web"])
  })

  it("of the user's own come before the project's, and bring in no key", async () => {
    const project = makeProject({ "AGENTS.md": "Project." })
    writeAtHome(project, "../loop/AGENTS.md", "Mine.")
    writeAtHome(project, ".claude/CLAUDE.md", "Claude's. @~/style.md @~/.ssh/config")
    writeAtHome(project, "style.md", "Style.")
    writeAtHome(project, ".ssh/config", "SECRET")
    const { system } = await runCalls(project, [])
    expect(system).toMatch(/Mine\..*Claude's\..*Style\..*Project\./s)
    expect(system).not.toContain("SECRET")
  })

  it("leave out the lessons that were exported for other agents", async () => {
    const project = makeProject({ "AGENTS.md": "Before.\r\n" })
    await loop(project, ["learned", "add", "Run make."])
    for (const file of ["AGENTS.md", ".claude/skills/lessons/SKILL.md"])
      await loop(project, ["learned", "export", file])
    project.write("AGENTS.md", `${project.read("AGENTS.md")}After.`)
    const { system, tools } = await runCalls(project, [])
    expect(system).toContain("Before.\n\nAfter.")
    expect(system.match(/Run make/g)).toHaveLength(1)
    expect(tools).not.toContain("skill")
  })
})

describe("in a copy", () => {
  it("the prompt is the same each time, and an ignored skill's files can be read and run", async () => {
    const project = makeProject({
      ".gitignore": ".claude/skills/mine/\n",
      ".claude/skills/shared/SKILL.md": skillFile("shared"),
      ".claude/skills/mine/SKILL.md": skillFile("mine"),
      ".claude/skills/mine/run.sh": "echo ran",
    })
    const agent = ({ messages }) => {
      const folder = /start from (\S+)/.exec(messages[3]?.content)?.[1]
      const steps = [
        call("skill", { name: "mine" }),
        read(`${folder}/run.sh`),
        call("shell", { command: `sh ${folder}/run.sh` }),
      ]
      return steps[messages.length / 2 - 1] ?? "Done."
    }
    const server = await modelServer({ agent })
    await loop(project, ["run", "go", "--no-judge", "--isolate", ...server.flags])
    const { messages } = server.requests.agent.at(-1)
    expect([messages[5].content, messages[7].content]).toEqual(["1\techo ran", "ran\n[exit code 0]"])
    expect((await runCalls(project, [], { flags: ["--isolate"] })).system).toBe(messages[0].content)
  })
})

describe("a pattern in an agent's file", () => {
  it("holds its commands to that, and gives no other tool", async () => {
    const project = makeProject({ ".claude/agents/log.md": "---\ntools: Bash(git log:*), Write(docs/**)\n---\nLook." })
    const shell = (command) => call("shell", { command })
    const steps = [
      call("task", { prompt: "Go.", agent: "log" }),
      shell("git log --format=%s"),
      shell("git log; touch a"),
    ]
    const server = await modelServer({ agent: [...steps, overwrite, "Looked.", "Done."] })
    const run = await loop(project, ["run", "go", "--no-judge", ...server.flags])
    const results = server.requests.agent[4].messages.filter(({ role }) => role === "tool")
    expect(results.map(({ content }) => content).join()).toMatch(/^start.*may run only git log.*no tool "write"/s)
    expect(run.stderr).toContain("write(docs/**) gives the agent nothing")
    expect(project.git("status", "--porcelain")).toBe("")
  })

  it.each([
    ["git log:*", "git log", "git logs"],
    ["git log *", "git log -3 | git log", "git log $(id)"],
    ["npm run test:*", "npm run test:unit", "npm run test > a"],
    ["npm test", "npm  test", "npm test x"],
    ["ls*", "lsof", "rm ls"],
  ])("%s takes `%s` but not `%s`", (pattern, yes, no) => {
    expect([yes, no].map((line) => fitsPatterns(line, [pattern]))).toEqual([true, false])
  })
})
