import { expect, it } from "vitest"
import { verdict } from "../../../src/sdk/testing/scripted.ts"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { systemOf, taskOf } from "../mine/support.ts"

const SLOW = 300_000

const brief = (url) => `name: Coverage study
groupId: com.example
timeoutMinutes: 5
agent: {description: You write tests., goal: Raise coverage.}
benchmark:
  task: Add tests.
  dataset:
    - {name: remote, url: "${url}", subdirectory: complete}
judges:
  - {name: TestQualityJudge, tier: 1, source: custom, policy: FINAL_TIER}
  - {name: Build, tier: 0, policy: REJECT_ON_ANY_FAIL, command: test -f pom.xml}
variants:
  - {name: control, prompt: v0.txt, knowledge: []}
  - {name: informed, prompt: v0.txt, knowledge: [patterns.md]}
`

it(
  "scaffolds what eval runs as it is, and fetches a repository once",
  async () => {
    const remote = makeProject({ "complete/pom.xml": "" })
    const project = makeProject({ "brief.yaml": brief(`file://${remote.root}`) }, { git: false })
    const forged = await loop(project, ["forge", "--brief", "brief.yaml"])
    expect(forged.stdout, forged.stderr).toContain("Java projects: groupId, judges.source")
    expect(project.read("Coverage-study/knowledge/index.md")).toContain("patterns.md")

    const criteria = [{ criterion: "test quality", met: true, evidence: "" }]
    const server = await modelServer({ agent: () => "Done.", judge: () => verdict(9, { criteria }) })
    const evaluate = () => loop(project, ["eval", "--json", ...server.flags], { cwd: project.path("Coverage-study") })
    expect((await evaluate()).json().variants).toMatchObject([{ name: "control", passed: 1 }, { passed: 1 }])
    expect(systemOf(server.requests.agent[0])).toContain("Raise coverage.")
    expect(taskOf(server.requests.agent[0])).toMatch(/Add tests.*test quality/s)
    remote.write("complete/new", "")
    remote.commit()
    expect((await evaluate()).code).toBe(0)
    expect(server.requests.agent).toHaveLength(2)

    const again = await loop(project, ["forge", "--brief", "brief.yaml"])
    expect([again.code, again.stderr]).toEqual([2, expect.stringContaining("is not empty")])
  },
  SLOW,
)

it(
  "finds a planted difference of 30 points, and none between identical variants",
  async () => {
    const items = Array.from({ length: 23 }, (_, n) => ({ name: `t${n}`, task: `Task ${n}.` }))
    const variants = [{ name: "control" }, { name: "twin" }, { name: "planted", prompt: "Try harder." }]
    const project = makeProject({ "b.json": JSON.stringify({ name: "x", dataset: { items }, variants }) })
    expect((await loop(project, ["forge", "--brief", "b.json"])).stdout).toContain("control and twin are alike")

    const solves = (body) => Number(/\d+/.exec(taskOf(body))) < (systemOf(body).includes("harder") ? 15 : 8)
    const agent = (body) => (solves(body) ? "SOLVED" : "No.")
    const server = await modelServer({
      agent,
      judge: (body) => verdict(JSON.stringify(body).includes("SOLVED") ? 9 : 2),
    })
    const { json } = await loop(project, ["eval", "x", "--json", ...server.flags])
    expect(json().comparisons).toMatchObject([
      { variant: "twin", verdict: "unclear" },
      { variant: "planted", verdict: "better", difference: expect.closeTo(7 / 23) },
    ])
    expect((await loop(project, ["report", "--json"])).json().evals).toEqual([json()])
  },
  SLOW,
)

it(
  "has a model draft what the user has not written, also as /forge-agent",
  async () => {
    const project = makeProject({ "my brief.yaml": brief("owner/name"), "knowledge/patterns.md": "My own notes." })
    const server = await modelServer({ agent: ["A tailored prompt."] })
    const input = '/forge-agent --brief "my brief.yaml" --output out\n'
    const { stdout, stderr } = await loop(project, ["repl", "--no-optimizer", ...server.flags], { input })
    expect(stdout + stderr).toContain("Wrote 6 files")
    expect(project.read("out/prompts/v0.txt")).toBe("A tailored prompt.\n")
    expect(project.read("out/knowledge/patterns.md")).toBe("My own notes.\n")
    expect(project.read("out/dataset/tasks.yaml")).toContain("https://github.com/owner/name")
    await loop(project, ["forge", "--brief", "my brief.yaml", "--no-llm", ...server.flags])
    expect(server.requests.agent).toHaveLength(1)
  },
  SLOW,
)

it("takes any text as a prompt, and gives the index's notes to a variant that lists it", async () => {
  const variants = [{ name: "a", prompt: "/tmp is off limits, as is src/../etc.", knowledge: ["index.md"] }]
  const project = makeProject({
    "b.json": JSON.stringify({ name: "x", variants, knowledge: { files: ["notes.md"] } }),
    "notes.md": "My own notes.",
  })
  await loop(project, ["forge", "--brief", "b.json"])
  const server = await modelServer({ agent: () => "Done.", judge: () => verdict(9) })
  await loop(project, ["eval", "x", ...server.flags])
  expect(systemOf(server.requests.agent[0])).toMatch(/off limits.*My own notes/s)
})

it.each([
  ["name: a\nvariants:\n  - name: b\n  - prompt: c\n", "line 4: variants.1.name: is missing"],
  ["name: a\n\nTimeout_Minutes: soon\n", "line 3: timeoutMinutes"],
  ["name: a\njudges:\n  - name: b\n    policy: maybe\n", "line 4: judges.0.policy: must be one of"],
  [
    "name: a\nknowledge:\n  files:\n    - ok.md\n    - ../../out.md\n",
    "line 5: knowledge.files.1: must be a path inside",
  ],
  ["name: a\nagent:\n\tgoal: b\n", "line 3:"],
])("gives the line of the fault in %j", async (text, message) => {
  const project = makeProject({ "brief.yaml": text }, { git: false })
  const { code, stderr } = await loop(project, ["forge", "--brief", "brief.yaml"])
  expect([code, stderr, project.has("a")]).toEqual([2, expect.stringContaining(message), false])
})
