import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { isRunning, loop, startLoop } from "../../support/cli.ts"
import { runScripted } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { runCalls, skillFile } from "./support.ts"

const write = (path) => call("write", { path, content: "text" })

describe("hooks", () => {
  it("can block a call, add to a result and hear of the task's end", async () => {
    const project = makeProject()
    project.userConfig(`
hooks:
  before_tool:
    - command: '! grep -q locked || { echo "Leave that alone."; exit 1; }'
      tools: Write
  after_tool:
    - { command: 'echo formatted >> "$LOOP_PATH"', tools: [edit, wri*] }
    - echo "$LOOP_TOOL is untidy"; false
  after_task: cat > ended.json; echo "$LOOP_STATUS"; exit 7
`)
    const odd = "it's $(touch ran).txt"
    const run = await runCalls(project, [write("locked.txt"), write(odd)])

    expect(run.results[0]).toMatch(/blocked.*Leave that alone\.$/s)
    expect(run.results[1]).toContain("write is untidy")
    expect([project.has("locked.txt"), project.has("ran"), project.read(odd)]).toEqual([
      false,
      false,
      "textformatted\n",
    ])
    expect(JSON.parse(project.read("ended.json"))).toMatchObject({ event: "after_task", filesChanged: [odd] })
    expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining("exit code 7:\nfinished") })
  })

  it("block the call when they hang", async () => {
    const project = makeProject()
    project.userConfig("hooks: { before_tool: { command: sleep 4171, timeout: 0.2 } }")
    expect((await runCalls(project, [write("a")])).results[0]).toMatch(/blocked.*timed out/s)
    expect([project.has("a"), isRunning("sleep 4171")]).toEqual([false, false])
  })

  it("stay in the sandbox and see no provider key, unless their config says so", async () => {
    needs("sandbox")
    const project = makeProject()
    project.userConfig(`
hooks:
  after_task:
    - printenv OPENAI_API_KEY > default; touch ~/default; true
    - { command: printenv OPENAI_API_KEY > named; touch ~/free, env: OPENAI_API_KEY, sandbox: off }
`)
    await runCalls(project, [], { env: { OPENAI_API_KEY: "test-key-1234" } })
    expect([project.read("default"), project.read("named")]).toEqual(["", "test-key-1234\n"])
    expect(["default", "free"].map((name) => existsSync(join(project.home, name)))).toEqual([false, true])
  })

  it("of a project run only once it is trusted, even with --yes", async () => {
    const project = makeProject({ ".loop/config.yaml": "hooks:\n  after_task: touch ran\n" })
    expect((await runCalls(project, [], { flags: ["--yes"] })).stderr).toContain("Ignoring hooks")
    expect(project.has("ran")).toBe(false)
    await loop(project, ["trust"])
    await runCalls(project, [])
    expect(project.has("ran")).toBe(true)
  })

  it("of a project run after the user's own, not in their place", async () => {
    const project = makeProject({ ".loop/config.yaml": "hooks: { after_task: echo project >> log }" })
    project.userConfig("hooks: { after_task: echo user >> log }")
    await loop(project, ["trust"])
    await runCalls(project, [])
    expect(project.read("log")).toBe("user\nproject\n")
  })

  it("end at an interrupt, and the result is still printed", async () => {
    const project = makeProject()
    project.userConfig("hooks: { after_task: touch started; sleep 4172 }")
    const server = await modelServer({ agent: ["Done."] })
    const { child, done } = startLoop(project, ["run", "go", "--no-judge", "--json", ...server.flags])
    await expect.poll(() => project.has("started"), { timeout: 30_000 }).toBe(true)
    child.kill("SIGINT")
    expect((await done).events().filter(({ type }) => type === "result")).toHaveLength(1)
    expect(isRunning("sleep 4172")).toBe(false)
  })
})

it("gives an agent that works alone, as in a replay, skills but no hooks, MCP servers or web tools", async () => {
  const project = makeProject({ ".agents/skills/a/SKILL.md": skillFile("a") })
  const settings = {
    judge: false,
    hooks: { before_tool: ["touch ran"], after_task: ["touch ran"] },
    mcp_servers: { one: { command: "touch", args: ["ran"] } },
    tools: { allowed_tools: ["skill", "web_search", "mcp__one__tool"] },
  }
  const scripts = { agent: [call("skill", { name: "a" }), "Done."] }
  const { requests } = await Effect.runPromise(
    runScripted(project, {}, { settings, scripts, env: { BRAVE_API_KEY: "k" } }),
  )
  expect(requests.agent[0].tools.map(({ name }) => name)).toEqual(["skill"])
  expect(project.has("ran")).toBe(false)
})
