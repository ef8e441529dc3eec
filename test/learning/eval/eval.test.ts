import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { verdict } from "../../../src/sdk/testing/scripted.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { actingOnce, fixedProject, systemOf, taskOf } from "../mine/support.ts"

const SLOW = 180_000

const tasks = (count) => Array.from({ length: count }, (_, n) => ({ task: `Task ${n}.`, test: "true" }))

const withExperiment = (experiment, files = {}) => makeProject({ "e.yaml": JSON.stringify(experiment), ...files })

it(
  "goes on after a kill, and pays for a new variant alone",
  async () => {
    const experiment = { judge: false, tasks: tasks(3), variants: [{ name: "a" }] }
    const project = withExperiment(experiment)
    let hangs = true
    const server = await modelServer({ agent: (body) => (hangs && taskOf(body).includes("2") ? () => {} : "Done.") })
    const args = ["eval", "e.yaml", "--concurrency", "1", "--json", ...server.flags]
    const first = startLoop(project, args)
    await expect.poll(() => server.requests.agent.length, { timeout: SLOW }).toBe(3)
    first.child.kill("SIGKILL")
    await first.done

    hangs = false
    expect((await loop(project, args)).json()).toMatchObject({ missing: 0, variants: [{ runs: 3, passRate: 1 }] })
    expect(server.requests.agent).toHaveLength(4)
    project.write("e.yaml", JSON.stringify({ ...experiment, variants: [{ name: "a" }, { name: "b" }] }))
    await loop(project, args)
    expect(server.requests.agent).toHaveLength(7)
  },
  SLOW,
)

it(
  "varies the model, the prompt, the lessons and the skills, and keeps each from the other variants",
  async () => {
    needs("sandbox")
    const project = withExperiment(
      {
        tasks: [{ task: "Look around." }],
        variants: [
          { name: "plain", generation: 0 },
          { name: "model", generation: 0, model: "compat/reflection" },
          { name: "prompt", generation: 0, prompt: "p.md", knowledge: "k.md" },
          { name: "lessons" },
          { name: "skill", generation: 0, skills: ["tidy"] },
        ],
      },
      {
        "p.md": "\ufeffmark-prompt\r\n",
        "k.md": "mark-notes",
        "tidy/SKILL.md": "---\ndescription: mark-skill\n---\nTidy.",
        "code.txt": "",
      },
    )
    await loop(project, ["learned", "add", "mark-lesson"])
    const agent = actingOnce(() => [["shell", { command: `ls . ${project.root}` }]])
    const server = await modelServer({ agent, reflection: ["Done."], judge: () => verdict(9) })
    const { code, json, stderr } = await loop(project, [
      "eval",
      "e.yaml",
      "--concurrency",
      "1",
      "--json",
      ...server.flags,
    ])
    expect(code, stderr).toBe(0)
    expect(json().variants[1]).toMatchObject({ model: "compat/reflection", score: 9, passed: 1 })
    const ends = server.requests.agent.filter(({ messages }) => messages.at(-1).role === "tool")
    const marks = ends.map((body) => systemOf(body).match(/mark-\w+/g))
    expect(marks).toEqual([null, ["mark-prompt", "mark-notes"], ["mark-lesson"], ["mark-skill"]])
    expect(ends[0].messages.at(-1).content).toContain("code.txt")
    expect(ends[0].messages.at(-1).content).not.toMatch(/e\.yaml|\.md|tidy/)
  },
  SLOW,
)

it(
  "sends another provider's key to that provider, not to --base-url",
  async () => {
    const project = withExperiment({ judge: false, tasks: tasks(1), variants: [{ name: "a", model: "groq/agent" }] })
    const [own, other] = [await modelServer({}), await modelServer({ agent: ["Done."] })]
    project.userConfig(`providers: {groq: {base_url: "${other.url}/v1", api_key: not-a-real-key-1}}`)
    expect((await loop(project, ["eval", "e.yaml", ...own.flags])).code).toBe(0)
    expect([own.requests.agent.length, other.requests.agent.length]).toEqual([0, 1])
  },
  SLOW,
)

it("has one judge for all models", async () => {
  const project = withExperiment({ tasks: tasks(1), variants: [{ name: "a" }, { name: "b", model: "compat/agent" }] })
  const isJudging = (body) => !body.tools
  const server = await modelServer({ agent: ["Done."], judge: (body) => (isJudging(body) ? verdict(9) : "Done.") })
  const { code } = await loop(project, ["eval", "e.yaml", "-m", "compat/judge", "--base-url", `${server.url}/v1`])
  expect([code, server.requests.judge.filter(isJudging).length]).toEqual([0, 2])
})

it(
  "counts no provider failure as a failed task, and stops at the total cost",
  async () => {
    const project = withExperiment({ judge: false, tasks: tasks(7) })
    const args = ["eval", "e.yaml", "--concurrency", "1", "--json"]
    const down = await modelServer({ agent: () => new Error("out of order") })
    const failed = await loop(project, [...args, ...down.flags])
    expect([failed.code, down.requests.agent.length]).toEqual([3, 5])
    expect(failed.json()).toMatchObject({ missing: 7, variants: [{ runs: 0, passRate: null }] })
    expect(failed.stderr).toContain("out of order")

    project.userConfig("prices: {compat/agent: {input: 10000, output: 0}}")
    const up = await modelServer({ agent: () => "Done." })
    const capped = await loop(project, [...args, "--max-total-cost", "1.5", ...up.flags])
    expect(capped.code).toBe(4)
    expect(capped.json()).toMatchObject({ missing: 5, variants: [{ runs: 2, cost: 1 }] })
  },
  SLOW,
)

it.each([
  ["tasks:\n  - task: a\n  - task: b\n    tset: x\n", 'line 4: unknown key "tasks.tset"'],
  ["tasks:\n  - task: a\nmax_turns: 0\n", "line 3: max_turns"],
  ["variants:\n  - name: a\n  - name: a\n", "line 3: variants.1.name"],
  ["tasks: [{task: a}]\njudge: false\n", "Nothing can score"],
  ["tasks: [{task: a, repo: nowhere}]\n", "nowhere is not a folder"],
  ["tasks: [{task: a}]\nvariants: [{name: a, knowledge: .env}]\n", "may hold secrets"],
])("refuses %j before any model is called", async (text, message) => {
  const server = await modelServer({})
  const { code, stderr } = await loop(makeProject({ "e.yaml": text, ".env": "A=1" }), [
    "eval",
    "e.yaml",
    ...server.flags,
  ])
  expect(stderr).toContain(message)
  expect([code, server.requests.agent.length]).toEqual([2, 0])
})

it("compares nothing where no run has a score", async () => {
  const project = withExperiment({ judge: false, tasks: tasks(1), variants: [{ name: "a" }, { name: "b" }] })
  const server = await modelServer({ agent: () => new Error("No such model.") })
  const { code, stdout } = await loop(project, ["eval", "e.yaml", ...server.flags])
  expect([code, stdout]).toEqual([3, expect.not.stringContaining("against")])
})

describe("on a task with hidden tests", () => {
  const task = { task: "Fix add.", commit: "HEAD", test: "node scripts/all.js" }
  const writing = (code) => [["write", { path: "add.js", content: `module.exports = (a, b) => ${code}\n` }]]
  /** The first passes every test, the second only the visible one, and the third none. */
  const [right, sly, wrong] = [writing("a + b"), writing("a * b"), writing("1")]
  const evalIn = (project, experiment, flags) => {
    const file = join(project.base, "e.yaml")
    writeFileSync(file, JSON.stringify(experiment))
    return loop(project, ["eval", file, "--concurrency", "1", ...flags])
  }

  it("picks an attempt and escalates by the visible tests and the judge alone", { timeout: SLOW }, async () => {
    const turns = [sly, right, wrong]
    const server = await modelServer({
      agent: actingOnce(() => turns.shift()),
      reflection: actingOnce(() => right),
      judge: (body) => verdict(taskOf(body).includes("a * b") ? 10 : 9),
    })
    const variants = [
      { name: "two", attempts: 2 },
      { name: "up", escalation_model: "reflection" },
    ]
    const { json, stderr } = await evalIn(fixedProject(), { tasks: [task], variants }, ["--json", ...server.flags])
    expect(json().variants, stderr).toMatchObject([
      { passed: 0, letThrough: 1, tokens: 660, tokensPerSolved: null },
      { passed: 1, cost: null, tokensPerSolved: 660 },
    ])
    expect(JSON.stringify(server.requests)).not.toMatch(/sum\.js|hidden from the agent/)
  })

  it("gives the price first, then compares models and prints the config of the best", { timeout: SLOW }, async () => {
    const project = fixedProject()
    project.userConfig("prices: {compat/agent: {input: 100, output: 0}, compat/reflection: {input: 10000, output: 0}}")
    const turns = [right, wrong]
    const server = await modelServer({ agent: actingOnce(() => turns.shift()), reflection: actingOnce(() => right) })
    const experiment = { tasks: [task], repeats: 2, judge: false }
    const flags = ["--models", "compat/agent, compat/reflection", "--base-url", `${server.url}/v1`]

    const estimate = await evalIn(project, experiment, [...flags, "--estimate", "--json"])
    expect([estimate.json().replays, estimate.json().cost > 0, server.requests.agent]).toEqual([4, true, []])

    const { stdout, stderr } = await evalIn(project, experiment, flags)
    expect(stdout, stderr).toMatch(/compat\/agent, then compat\/reflection +2 of 2 .* \$1\.0200 +\$1\.0200/)
    expect(stdout).toMatch(/\nmodel: compat\/agent\nescalation_model: compat\/reflection\nbase_url: http:.*\/v1\n$/)
    expect((await evalIn(project, experiment, [...flags, "--estimate", "--json"])).json().replays).toBe(0)
  })
})
