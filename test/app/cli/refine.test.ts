import { describe, expect, it } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { loop } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

const editAdd = (old, replacement) => call("edit", { path: "add.cjs", old, new: replacement })

describe("loop run with a test command", () => {
  it("vetoes a wrong fix that the judge likes, and passes once the next round mends it", async () => {
    const project = makeProject(buggyAdd)
    const server = await modelServer({
      agent: [editAdd("a - b", "a * b"), "Fixed, all tests pass.", editAdd("a * b", "a + b"), "Now it adds."],
      judge: [verdict(10, { critique: "Looks splendid." }), verdict(9)],
    })
    const run = await loop(project, ["run", "fix add", "--test", "node check.cjs", ...server.flags])

    expect(run.stderr).toMatch(/Not passed\. The tests failed.*\nJudge: /)
    expect(run).toMatchObject({ code: 0, stdout: "Now it adds.\n" })
    expect(project.read("add.cjs")).toContain("a + b")
    const feedback = server.requests.agent[2].messages.at(-1).content
    expect(feedback).toContain("expected 5, got 6")
    expect(feedback).toContain("Looks splendid.")
    const evidence = server.requests.judge[0].messages.at(-1).content
    expect(evidence).toContain("+module.exports = (a, b) => a * b")
    expect(evidence).toContain("exit code 1")
    expect((await loop(project, ["history", "--json"])).json()).toMatchObject([
      { task: "fix add", score: 9, passed: true, generation: 0 },
    ])
    expect(project.git("status", "--porcelain")).toBe(" M add.cjs\n")
  })

  it("exits 1 when the bug is never fixed, and still records the episode", async () => {
    const project = makeProject(buggyAdd)
    const server = await modelServer({ agent: () => "All tests pass.", judge: () => verdict(10) })
    const run = await loop(project, ["-p", "fix add", "--test", "node check.cjs", "--json", ...server.flags])

    expect(run.code).toBe(1)
    expect(run.events().filter(({ type }) => type === "result")).toHaveLength(1)
    expect(run.json()).toMatchObject({
      type: "result",
      status: "failed",
      rounds: 3,
      turns: 3,
      filesChanged: [],
      cost: null,
      branch: null,
    })
    expect((await loop(project, ["history", "--json"])).json()).toMatchObject([{ task: "fix add", passed: false }])
  })
})

describe("a task that the fallback model took over", () => {
  it.each([
    ["Done.", false],
    [new Error("Down."), true],
  ])("is marked, so that it cannot stand in for a replay: %s", async (reply, assisted) => {
    const server = await modelServer({ agent: [reply], reflection: ["Done."], judge: [verdict(9)] })
    const project = makeProject()
    project.userConfig("fallback_model: compat/reflection\n")
    await loop(project, ["-p", "go", ...server.flags])
    const [{ id }] = (await loop(project, ["history", "--json"])).json()
    expect((await loop(project, ["history", id])).json()).toMatchObject({ passed: true, assisted })
  })
})
