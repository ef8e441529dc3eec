import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { skillFile } from "../../agent/extensions/support.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { openTerminal } from "../../support/tmux.ts"
import { gate, lastSaid, patiently } from "./support.ts"

const script = (project, server, lines) =>
  loop(project, ["repl", "--no-judge", ...server.flags], { input: lines.join("\n") })
const toolsOf = (request) => request.tools.map((tool) => tool.function.name)

describe("a session", () => {
  it("takes up a skill, a subagent and an AGENTS.md that were added during it, and says what is wrong once", async () => {
    const project = makeProject({
      "new/AGENTS.md": "Use tabs.",
      "new/.claude/skills/ship/SKILL.md": skillFile("ship"),
      "new/.claude/agents/critic.md": "Find faults.",
      "new/CLAUDE.md": Buffer.from("Rules", "utf16le"),
    })
    const server = await modelServer({ agent: ["One.", call("skill", { name: "ship" }), "Two.", "Three."] })
    const run = await script(project, server, ["one", "!cp -R new/. .", "two", "/ship now"])
    const [before, after, loaded, last] = server.requests.agent

    expect(toolsOf(before)).not.toContain("skill")
    expect(after.messages[0].content).toMatch(/Use tabs.*ship: About ship/s)
    expect(JSON.stringify(after.tools)).toContain("critic")
    expect(lastSaid(loaded)).toContain("Steps for ship.")
    expect(lastSaid(last)).toMatch(/^\/ship now\n/)
    expect([last.messages[0], last.tools]).toEqual([after.messages[0], after.tools])
    expect(run.stderr.match(/CLAUDE.md was left out/g)).toHaveLength(1)
  })

  it("does not wait for a slow MCP server, and offers its tools once it is up", async () => {
    const project = makeProject()
    const unruly = join(import.meta.dirname, "../../agent/extensions/unruly-server.mjs")
    const args = ["-c", 'until [ -e go ]; do sleep 0.1; done; exec "$@"', "sh", process.execPath, unruly, project.base]
    project.userConfig(JSON.stringify({ mcp_servers: { slow: { command: "sh", args, startup_timeout: 600 } } }))
    const server = await modelServer({ agent: () => "Done." })
    const terminal = openTerminal(project, ["--no-judge", ...server.flags])
    await terminal.isIdle()
    terminal.send("one")
    await terminal.sees(/slow is still starting.*Done/s)
    project.write("go", "")
    // Each task is seen to its end: lines that reach the UI in one burst are a paste, and are not sent.
    const ask = async () => {
      const asked = server.requests.agent.length
      terminal.send("again")
      await expect.poll(() => server.requests.agent.length, patiently).toBe(asked + 1)
      await terminal.isIdle()
      return toolsOf(server.requests.agent.at(-1))
    }
    await expect.poll(ask, { ...patiently, interval: 1000 }).toContain("mcp__slow__hang")
    terminal.send("quit")
    await terminal.sees("exited with 0")
  })

  it("holds the next task until the last one's after_task hook has run", async () => {
    const project = makeProject()
    project.userConfig("hooks:\n  after_task: ['cat a >> log']\n")
    const judge = gate()
    const write = (content) => call("write", { path: "a", content })
    const server = await modelServer({ agent: [write("1"), "One.", write("2"), "Two."], judge: () => judge.reply })
    const { output, done } = startLoop(project, ["repl", ...server.flags], { input: "one\n/context\ntwo\n" })
    await expect.poll(() => output.stdout, patiently).toContain("In all")
    judge.open(verdict(9))
    await done
    expect(project.read("log")).toBe("12")
  })

  it("makes sense of careless input", async () => {
    const project = makeProject({ "src/a.ts": "alpha", "b.ts": "beta" })
    const server = await modelServer({ agent: ["Seen."] })
    const lines = ["?", "/new", "/q", "/hlep", "/vim", "/session LIST", "/skills List", "/learned forget 9", "!cd src"]
    const run = await script(project, server, [...lines, "see @src/a.ts:1, @b.ts#L1-2, @src/c.ts and @types/node"])

    expect(run.stdout).toMatch(/\/compact.*No conversation is saved.*No skills/s)
    expect(run.stderr).toMatch(/mean \/clear\?.*mean \/quit\?.*mean \/help\?.*\/vim\. See.*`\/learned.*!cd src &&/s)
    expect(run.stderr.match(/\S+(?= is not attached)/g)).toEqual(["src/c.ts"])
    expect(lastSaid(server.requests.agent[0])).toMatch(/alpha.*beta/s)
  })
})

describe("!command", () => {
  it("shows its output as it comes, with secrets masked", async () => {
    const project = makeProject()
    const input = "!echo early tok-12345678; until [ -e go ]; do sleep 0.1; done; printf '\\n50%%\\rlate'; exit 3"
    const env = { SOME_API_KEY: "tok-12345678" }
    const { output, done } = startLoop(project, ["repl", "-m", "echo"], { input, env })
    await expect.poll(() => output.stdout, patiently).toContain("early")
    writeFileSync(project.path("go"), "")
    expect((await done).stdout).toBe("early [masked secret]\n\nlate\n[exit code 3]\n")
  })

  it("shows only the start and the end of a flood", async () => {
    const { stdout } = await loop(makeProject(), ["repl", "-m", "echo"], { input: "!seq 1000000" })
    expect(stdout).toMatch(/^1\n2\n.*left out.*\n1000000\n$/s)
    expect(stdout.length).toBeLessThan(210_000)
  })
})
