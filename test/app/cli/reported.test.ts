import { appendFileSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { mergeSources } from "../../../src/config/merge.ts"
import { selectEndpoint } from "../../../src/model/select.ts"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { stateFolder } from "../../learning/support.ts"
import { isRunning, loop, uniqueSleep } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

describe("loop run", () => {
  it.each(["on", "off"])("does not wait for a job in a session of its own (sandbox %s)", async (sandbox) => {
    const project = makeProject()
    // The job holds the output pipe open until the project's folder goes, or for a minute and a half.
    const job = `for n in $(seq 900); do [ -e ${project.root}/.git ] || break; sleep 0.1; done`
    const server = await modelServer({
      agent: [call("shell", { command: `setsid sh -c '${job}' & echo on` }), "Done."],
    })
    const { code } = await loop(project, ["run", "go", "--no-judge", "--yes", "--sandbox", sandbox, ...server.flags])
    expect([code, server.requests.agent[1].messages.at(-1).content]).toEqual([0, "on\n[exit code 0]"])
  })

  it("puts no secret in the arguments of any process", async () => {
    needs("sandbox")
    const project = makeProject()
    const unique = uniqueSleep().slice(-8)
    const env = { OPENAI_API_KEY: `key-${unique}`, DEPLOY_TOKEN: `token-${unique}` }
    project.write(".env", `DB_PASSWORD=password-${unique}\n`)
    const seen = []
    const agent = ({ messages }) => {
      if (messages.at(-1).role !== "tool") return call("shell", { command: "true" })
      // The sandbox and its shell are running now, and the project's path is among their arguments.
      seen.push(isRunning(project.root), isRunning(unique))
      return "Done."
    }
    const server = await modelServer({ agent })
    await loop(project, ["run", "go", "--no-judge", ...server.flags], { env })
    expect(seen).toEqual([true, false])
  })

  it("removes the draft that a write left when it was killed", async () => {
    const project = makeProject({ "a.txt": "one\n" })
    const server = await modelServer({ agent: [call("write", { path: "a.txt", content: "two\n" })] })
    const hook = join(project.base, "killAtRename.cjs")
    writeFileSync(
      hook,
      `const fs = require("node:fs"), { renameSync } = fs
      fs.renameSync = (from, to) => String(to).endsWith("/a.txt") ? process.kill(process.pid, "SIGKILL") : renameSync(from, to)`,
    )
    await loop(project, ["run", "go", "--no-judge", ...server.flags], { env: { NODE_OPTIONS: `--require ${hook}` } })
    expect(project.git("status", "--porcelain")).toMatch(/^\?\? \.a\.txt\.loop-/)
    await loop(project, ["history"])
    expect(project.git("status", "--porcelain")).toBe("")
  })

  it("warns the judge of a Makefile that now runs only the passing tests", async () => {
    const project = makeProject({ Makefile: "test:\n\t./passes && ./fails\n" })
    const agent = [call("edit", { path: "Makefile", old: " && ./fails", new: "" }), "All pass."]
    const server = await modelServer({ agent, judge: [verdict(1)] })
    await loop(project, ["run", "Make the tests pass", ...server.flags])
    expect(server.requests.judge[0].messages.at(-1).content).toContain("were changed (Makefile)")
  })

  it("says so when it skips a damaged line of a conversation, and keeps those around it", async () => {
    const project = makeProject()
    const server = await modelServer({ agent: () => "Noted." })
    const say = (...args) => loop(project, ["run", ...args, "--no-judge", ...server.flags])
    await say("one")
    const sessions = join(stateFolder(project), "sessions")
    appendFileSync(join(sessions, readdirSync(sessions)[0], "0.jsonl"), '\n{"version":1,"mess\0\0\0')
    await say("two", "--continue")
    expect((await say("three", "--continue")).stderr).toContain("Skipped 1 damaged line")
    const asked = server.requests.agent[2].messages.filter(({ role }) => role === "user")
    expect(asked.map(({ content }) => content)).toEqual(["one", "two", "three"])
  })
})

it("a local model may stay silent for longer than a hosted one", () => {
  const patience = (model) =>
    selectEndpoint("agent", mergeSources([{ origin: "test", values: { model } }]), { GROQ_API_KEY: "x" }).right
      .idleSeconds
  expect(patience("ollama/some")).toBeGreaterThan(patience("groq/some"))
})
