import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { Storage } from "../../src/storage/Storage.ts"
import { runTask } from "../../src/task/runTask.ts"
import { planTests } from "../../src/task/testPlan.ts"
import { doTask, textOf } from "../agent/support.ts"
import { loop } from "../support/cli.ts"
import { runScripted, testLayer } from "../support/layers.ts"
import { makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const test = (name, body) => it.live(name, () => Effect.gen(body))
const write = (path, content) => call("write", { path, content })
const good = "exports.add = (a, b) => a + b\n"
const check = (name, sum) =>
  `require("node:test")("${name}", () => require("node:assert").equal(require("./add.js").add(2, 3), ${sum}))\n`
const files = {
  "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
  "add.js": good,
  "add.test.js": check("adds two numbers", 5),
}
const withOldFailure = { ...files, "old.test.js": check("an old failure", 6) }
const lenient = () => verdict(10)

describe("tests with no set-up", () => {
  it("veto a broken edit that the judge likes, name the failure first, and bring another round", async () => {
    const agent = [
      write("add.js", "exports.add = (a, b) => a - b\n"),
      "Done.",
      write("add.js", `// Sums.\n${good}`),
      "Fixed.",
    ]
    const server = await modelServer({ agent, judge: lenient })
    const run = await loop(makeProject(files), ["run", "comment it", "--json", ...server.flags])

    expect(run.json()).toMatchObject({ status: "passed", rounds: 2, tests: "passed" })
    const feedback = server.requests.agent[2].messages.at(-1).content
    expect(feedback).toMatch(/<test_output>\nFAILED .*adds two numbers\n.*-1 == 5/)
    expect(feedback).not.toMatch(/npm error|node:internal|duration_ms/)
  })

  it("say so where none ran, and can be turned off", async () => {
    const server = await modelServer({
      agent: ({ messages }) => (messages.length > 2 ? "Done." : write("add.js", "(")),
      judge: lenient,
    })
    for (const [given, flags] of [
      [{}, []],
      [files, ["--no-test"]],
    ]) {
      const { code, stderr } = await loop(makeProject(given), ["run", "go", ...flags, ...server.flags])
      expect([code, stderr]).toEqual([0, expect.stringContaining("1 file changed, not tested")])
    }
  })

  test("excuse an old failure, in one round, and name it", function* () {
    const scripts = { agent: [write("add.js", `// Sums.\n${good}`), "Done."], judge: lenient }
    const { result, events, requests } = yield* runScripted(makeProject(withOldFailure), {}, { scripts })
    expect(result).toMatchObject({ status: "passed", rounds: 1, tests: "failed_before" })
    expect(events.find(({ type }) => type === "test").failures).toMatchObject([
      { name: expect.stringContaining("an old failure"), old: true },
    ])
    expect(textOf(requests.judge[0])).toMatch(/Failed before the task too: .*an old failure/)
  })

  it.live.each([
    { testCommand: "node --test" },
    { text: "Fix the failing tests" },
    { text: "Look into an old failure" },
  ])("do not excuse it for %j", (task) =>
    Effect.gen(function* () {
      const scripts = { agent: [write("notes", "x"), "Done."], judge: lenient }
      const { result } = yield* runScripted(makeProject(withOldFailure), task, {
        scripts,
        settings: { max_iterations: 1 },
      })
      expect(result).toMatchObject({ status: "failed", tests: "failed" })
    }),
  )

  test("do not run for a question, nor with rights that the agent lacks", function* () {
    const marker = { "package.json": JSON.stringify({ scripts: { test: "touch ran" } }) }
    const edits = [write("a", "x"), "Done."]
    for (const [agent, settings] of [
      [["Five."], {}],
      [edits, { tools: { allowed_tools: ["write"] } }],
      [edits, { sandbox: { enabled: false } }],
    ]) {
      const project = makeProject(marker)
      const { result } = yield* runScripted(project, {}, { scripts: { agent, judge: lenient }, settings })
      expect([result.status, result.tests, project.has("ran")]).toEqual(["passed", null, false])
    }
  })

  it("run beside the config that names them, and show in status and init", async () => {
    const project = makeProject({
      ".loop/config.yaml": "test_command: sh scripts/test.sh\n",
      "scripts/test.sh": "true",
      "web/a": "",
    })
    await loop(project, ["trust"])
    const server = await modelServer({ agent: [write("a", "x"), "Done."], judge: lenient })
    const run = await loop(project, ["run", "go", "--json", ...server.flags], { cwd: project.path("web") })
    expect(run.json().tests).toBe("passed")
    expect(server.requests.agent[0].messages[0].content).toContain("Tests: sh scripts/test.sh (in ..)")

    const fresh = makeProject(files)
    const { tests } = (await loop(fresh, ["status", "--json"])).json()
    await loop(fresh, ["init"])
    expect(tests).toContain("test")
    expect(fresh.read(".loop/config.yaml")).toContain(`# test_command: "${tests}"`)
  })

  test("that are slow let go of the files in a conversation, and run on a copy", function* () {
    const project = makeProject({
      ...files,
      "package.json": JSON.stringify({ scripts: { test: "touch ran && node --test" } }),
    })
    const { layer, events } = testLayer(project, {
      scripts: { agent: [write("add.js", "exports.add = () => 0"), "Done."], judge: lenient },
    })
    const { result } = yield* Effect.gen(function* () {
      const { command } = yield* planTests({})
      yield* (yield* Storage).write("slow-tests.json", JSON.stringify({ version: 1, commands: [command] }))
      return yield* runTask({ text: "Do it.", success: [], failure: [] }, { mayBeChat: true })
    }).pipe(Effect.provide(layer))
    expect(events.find(({ type }) => type === "testing").final).toBe(true)
    expect([result.status, result.rounds, project.has("ran")]).toEqual(["failed", 1, false])
  })
})

describe("the judge", () => {
  test("sees the end of each check, the project's instructions, and source before a huge lock file", function* () {
    const project = makeProject({ "AGENTS.md": "Use tabs.", "src/app.js": "old\n" })
    const command = "seq 400000 > package-lock.json; echo new > src/app.js; sh -c 'echo 2 failing; exit 1' | tail -5"
    const { requests } = yield* runScripted(
      project,
      {},
      { scripts: { agent: [call("shell", { command }), "Done."], judge: lenient } },
    )
    const evidence = textOf(requests.judge[0])
    expect(evidence).toMatch(
      /Use tabs\..*<changed_files>\nsrc\/app.js\npackage-lock.json\n.*\+new.*b\/package-lock.json.*\n2 failing\n/s,
    )
    expect(evidence.length).toBeLessThan(10_000)
  })

  test("and the agent see nothing of a denied file, through a diff or an import", function* () {
    const project = makeProject({ "AGENTS.md": "See @payroll/a.csv for more.", "payroll/a.csv": "salaries" })
    const steps = [write("b", "news"), "Done."]
    const agent = () => {
      if (steps.length === 1) project.write("payroll/a.csv", "higher salaries")
      return steps.shift()
    }
    const settings = { files: { deny_read: ["./payroll/**"] } }
    const { requests } = yield* runScripted(project, {}, { scripts: { agent, judge: lenient }, settings })
    expect(textOf(requests.judge[0])).toContain("+news")
    expect(JSON.stringify(requests)).not.toContain("salaries")
  })

  test("is asked again for a criterion that it left out, which is never a pass", function* () {
    const silent = verdict(9, { criteria: [] })
    const run = (judge) =>
      runScripted(
        makeProject(),
        { failure: ["It is rude"] },
        { scripts: { agent: ["Hello."], judge }, settings: { max_iterations: 1 } },
      )
    const { result, requests } = yield* run([silent, silent])
    expect(result).toMatchObject({ status: "failed", reason: "The judge did not answer a criterion: It is rude" })
    expect(requests.judge[1].messages.at(-1).text).toContain("- It is rude")
    expect((yield* run([silent, verdict(9)])).result.status).toBe("passed")
  })
})

test("the agent hears the last verdict, under a brief that stays the same", function* () {
  const project = makeProject({ ...files, "src/a.js": "" })
  project.write("draft.md", "")
  const agent = ["A haiku.", write("b.md", ""), "Better."]
  const { layer, requests } = testLayer(project, {
    scripts: { agent, judge: [verdict(4, { critique: "It has no season." }), verdict(9)] },
  })
  yield* Effect.provide(
    Effect.all([
      doTask("Write a haiku."),
      Effect.sync(() => project.write("later", "")),
      doTask("Fix what the judge said."),
    ]),
    layer,
  )

  expect(textOf(requests.agent[1])).toMatch(/4\/10.*It has no season\..*Fix what the judge said/s)
  expect(requests.agent[0].system).toMatch(
    /Date: \d{4}-\d\d-\d\d\nBranch: main\nUncommitted: draft.md\nHere: src\/ add.js .*\nTests: .*test/,
  )
  expect(requests.agent[2].system).toBe(requests.agent[0].system)
})

test("a reply that is only a call's JSON is run, and other JSON is an answer", function* () {
  const project = makeProject()
  const json = JSON.stringify({ name: "write", arguments: { path: "a", content: "x" } })
  const agent = [json.slice(0, -3), `\`\`\`json\n${json}\n\`\`\``, '{"name":"Ada","arguments":{}}']
  const { result, requests } = yield* runScripted(project, {}, { scripts: { agent }, settings: { judge: false } })
  expect([project.read("a"), result.output]).toEqual(["x", agent[2]])
  expect(textOf(requests.agent[1])).toContain("came as text")
})
