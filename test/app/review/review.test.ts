import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { findChange } from "../../../src/app/review/change.ts"
import { parseFindings } from "../../../src/app/review/findings.ts"
import { reviewChange } from "../../../src/app/review/review.ts"
import { numberPatch } from "../../../src/app/review/reviewer.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { textOf } from "../../agent/support.ts"
import { loop } from "../../support/cli.ts"
import { testLayer, withProject } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

const finding = { file: "add.cjs", line: 1, severity: "high", title: "It subtracts", detail: "Use +." }
const reply = (...findings) => JSON.stringify({ summary: "Looked.", findings })
const [adds, subtracts] = ["+", "-"].map((sign) => `module.exports = (a, b) => a ${sign} b\n`)

/** One test already fails, and the tests leave a file behind. */
const tested = {
  "package.json": '{ "scripts": { "test": "node --test" } }',
  "add.cjs": adds,
  "add.test.cjs": `const { test } = require("node:test"), { equal } = require("node:assert")
require("node:fs").writeFileSync("left-by-tests", "")
test("adds", () => equal(require("./add.cjs")(2, 3), 5))
test("was broken", () => equal(1, 2))`,
}

describe("the change", () => {
  const filesOf = (target) => Effect.map(findChange(target), ({ changedFiles }) => changedFiles)
  const errorOf = (target) => Effect.map(Effect.flip(findChange(target)), ({ message }) => message)

  it.live("is the uncommitted work, all since a base, a range or a commit", () =>
    withProject({ "first.txt": "1\n" }, function* (project) {
      const commitFile = (name) => {
        project.write(name, `${name}\n`)
        project.commit(`Add ${name}`)
      }
      project.git("branch", "topic")
      commitFile("on-main.txt")
      project.git("checkout", "-q", "topic")
      commitFile("committed.txt")
      project.write("untracked.txt", "new\n")
      project.write(".env", "TOKEN=hidden\n")

      expect(yield* findChange({})).toMatchObject({ changedFiles: ["untracked.txt"], withheld: [".env"] })
      expect(yield* findChange({ base: "main" })).toMatchObject({
        changedFiles: ["committed.txt", "untracked.txt"],
        messages: "Add committed.txt",
      })
      expect(yield* filesOf({ base: "topic..main" })).toEqual(["on-main.txt"])
      expect(yield* filesOf({ commit: "HEAD" })).toEqual(["committed.txt"])
      expect(yield* filesOf({ commit: "HEAD~1" })).toEqual(["first.txt"])
      expect(yield* errorOf({ base: "--output=x" })).toContain("no branch or commit")
      expect(yield* errorOf({ base: "main", commit: "HEAD" })).toContain("not both")
    }),
  )

  it.live("withholds what a deny rule names, also under a new name", () =>
    withProject(
      { "payroll/a.csv": "old salary\n", "payroll/b.csv": "moved salary\n" },
      function* (project) {
        project.write("payroll/a.csv", "new salary\n")
        project.git("mv", "payroll/b.csv", "b.csv")
        expect(yield* findChange({})).toMatchObject({
          diff: "",
          withheld: expect.arrayContaining(["payroll/a.csv", "b.csv"]),
        })
      },
      { settings: { files: { deny_read: ["payroll/**"] } } },
    ),
  )

  it.live("shows source beside a huge generated file", () =>
    withProject({ "a.lock": "", "b.js": "" }, function* (project) {
      project.write("a.lock", "a line of a lock file\n".repeat(100_000))
      project.write("b.js", "the fix\n")
      expect((yield* findChange({})).diff).toContain("+the fix")
    }),
  )

  it("is numbered by the new version's lines", () => {
    const head = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ f\n"
    expect(numberPatch(`${head} same\n--- old\n+++ new\n${head}`)).toBe(
      `${head}9\t same\n\t--- old\n10\t+++ new\n${head}`,
    )
  })
})

it("reads findings among prose, the worst first, and takes no prose for a clean review", () => {
  const text = `So:\n\`\`\`json\n${reply({ ...finding, severity: "low" }, { ...finding, line: "7", severity: "High" })}\n\`\`\``
  expect(parseFindings(text).right.findings).toMatchObject([{ severity: "high", line: 7 }, { severity: "low" }])
  expect(parseFindings("Looks good to me.").left).toContain("no JSON")
  expect(parseFindings(reply({ ...finding, line: undefined })).left).toContain("line")
})

it.live("vetoes what the change broke, whatever the reviewer says, and changes nothing", () =>
  Effect.gen(function* () {
    needs("sandbox")
    const project = makeProject({ ...tested, "AGENTS.md": "Never subtract.", "lib/AGENTS.md": "Keep lib small." })
    project.write("add.cjs", subtracts)
    project.write("lib/new.cjs", "// New.\n")
    const status = project.git("status", "--porcelain", "--ignored")
    const agent = [
      call("write", { path: "add.cjs", content: "" }),
      call("shell", { command: "rm add.cjs; git log --oneline" }),
      reply(),
    ]
    const { layer, requests } = testLayer(project, { scripts: { agent } })

    expect((yield* Effect.provide(reviewChange({}), layer)).vetoes).toEqual([
      expect.stringMatching(/^The tests fail: [^,]*adds\.$/),
    ])
    expect(requests.agent[0].system).toContain("Never subtract.")
    expect(textOf(requests.agent[0])).toMatch(/Keep lib small.*1\t\+module.*FAILED .*adds.*before.*was broken/s)
    expect(textOf(requests.agent[2])).toMatch(/Read-only file system.* start/s)
    expect([project.git("status", "--porcelain", "--ignored"), project.read("add.cjs")]).toEqual([status, subtracts])
  }),
)

it.live("says that nothing was tested where the command fails on both sides and names no test", () =>
  Effect.gen(function* () {
    needs("make")
    const project = makeProject({ Makefile: "test:\n\t@false\n" })
    project.write("add.cjs", adds)
    const { layer } = testLayer(project, { scripts: { agent: [reply()] } })
    expect(yield* Effect.provide(reviewChange({}), layer)).toMatchObject({
      vetoes: [],
      notTested: "`make test` failed before the change too.",
    })
  }),
)

it.live("reads another commit's own files, and asks again for a finding in no real file", () =>
  Effect.gen(function* () {
    const project = makeProject({ "add.cjs": adds })
    project.write("add.cjs", subtracts)
    project.commit()
    project.write("add.cjs", "later work\n")
    const agent = [
      call("read", { path: "add.cjs" }),
      reply({ ...finding, file: "sum.cjs" }),
      reply({ ...finding, file: "b/add.cjs" }),
    ]
    const { layer, requests } = testLayer(project, { scripts: { agent } })
    const review = yield* Effect.provide(reviewChange({ commit: "HEAD" }), layer)
    expect(review).toMatchObject({
      findings: [finding],
      test: null,
      notTested: expect.stringContaining("No test command"),
    })
    expect(requests.agent[1].messages.at(-1).text).toContain("a - b")
    expect(textOf(requests.agent[2])).toContain("there is no file sum.cjs")
  }),
)

it("gives CI its JSON and exit codes", async () => {
  const project = makeProject({ "add.cjs": adds })
  const server = await modelServer({
    agent: [reply({ ...finding, severity: "medium" }), reply({ ...finding, severity: "medium" }), "Fine.", "Fine!"],
  })
  const review = (...flags) =>
    loop(project, ["review", "-m", "compat/agent", "--base-url", `${server.url}/v1`, ...flags])
  expect(await review()).toMatchObject({ code: 0, stdout: expect.stringContaining("nothing to review") })
  project.write("add.cjs", subtracts)
  const failed = await review("--json")
  expect([failed.code, JSON.parse(failed.stdout)]).toMatchObject([
    1,
    { exitCode: 1, files: ["add.cjs"], findings: [{ line: 1 }] },
  ])
  expect(await review("--fail-on", "high")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1. [medium] add.cjs:1"),
  })
  expect(await review()).toMatchObject({ code: 3, stdout: "", stderr: expect.stringContaining("no valid review") })
})

it("takes up a finding by its number, and holds the change to a rule's check", async () => {
  const project = makeProject({ "add.cjs": adds })
  await loop(project, ["learned", "add", "Never subtract.", "--check", "touch left-by-check; ! grep -e ' - ' add.cjs"])
  project.write("add.cjs", subtracts)
  const server = await modelServer({ agent: [reply(finding), "Later."] })
  const input = "/review\n1\n"
  const { stdout } = await loop(project, ["repl", ...server.flags, "--no-judge", "--no-optimizer", "-i", "1"], {
    input,
  })
  expect(stdout).toMatch(/1\. \[high\] add\.cjs:1.*A rule's check fails: Never subtract\./s)
  expect(JSON.stringify(server.requests.agent[1].messages)).toContain("Fix add.cjs:1: It subtracts")
  expect(project.has("left-by-check")).toBe(false)
})
