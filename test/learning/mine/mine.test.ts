import { execFileSync } from "node:child_process"
import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { fingerprint, stateFolder } from "../support.ts"
import { actingOnce, fixedProject, systemOf, taskOf } from "./support.ts"

const SLOW = 180_000

/** Each step is a commit's message, the value of the code and the test of it. */
const history = (steps) => {
  const project = makeProject({ value: "0", "test.sh": "true" })
  for (const [message, value, test] of steps) {
    if (value) project.write("value", value)
    if (test) project.write("test.sh", test)
    project.commit(message)
  }
  return project
}

it(
  "keeps what fails before and passes after, says why it skips the rest, and leaves the repository alone",
  async () => {
    const project = history([
      ["Good", "1", "grep 1 value"],
      ["Only code", "11"],
      ["Only tests", undefined, "grep 11 value"],
      ["Refactor", "111", "grep 1 value # again"],
      ["Broken", "2", "grep 3 value"],
      // The build cache is all that outlasts a run.
      ["Flaky", "4", "grep 4 value && mkdir -p ~/.cache && mkdir ~/.cache/once"],
    ])
    const before = fingerprint(project.root)
    const { code, json, stderr } = await loop(project, ["mine", "--test", "sh test.sh", "--json"])
    expect(code, stderr).toBe(0)
    expect(json()).toMatchObject([{ task: "Good", commit: project.git("rev-parse", "HEAD~5").trim() }])
    for (const why of ["no tests", "no code", "its own tests", "without the change", "flaky tests", "no parent"])
      expect(stderr).toMatch(new RegExp(`- 1 .*${why}`))
    expect(stderr).toContain("needs 5 tasks")
    expect(fingerprint(project.root)).toEqual(before)
    expect((await loop(project, ["history", "--json"])).json()).toEqual([])
  },
  SLOW,
)

it(
  "has a model restate the task without seeing the fix, once, and the task outlives pruning",
  async () => {
    const project = fixedProject()
    const server = await modelServer({ agent: ["add(2, 3) should be 5."] })
    const args = ["mine", "--test", "node scripts/all.js", "--json", ...server.flags]
    expect((await loop(project, args)).json()).toMatchObject([{ task: "add(2, 3) should be 5." }])
    expect((await loop(project, args)).json()).toHaveLength(1)
    expect(server.requests.agent).toHaveLength(1)
    expect(taskOf(server.requests.agent[0])).toContain("the-hidden-check")
    expect(taskOf(server.requests.agent[0])).not.toMatch(/the-real-fix|Signed-off/)

    const store = join(stateFolder(project), "snapshots")
    rmSync(join(store, "refs/snapshots"), { recursive: true })
    execFileSync("git", ["--git-dir", store, "gc", "--quiet", "--prune=now"], { env: project.env })
    const solver = await modelServer({
      agent: actingOnce(() => [["shell", { command: "sed -i s/-/+/ add.js" }]]),
    })
    const { json } = await loop(project, ["eval", "--no-judge", "--json", ...solver.flags])
    expect(json().variants).toMatchObject([{ name: "no lessons", passed: 1 }])
  },
  SLOW,
)

it(
  "feeds learning, and leaves tasks that the lessons never saw for eval",
  async () => {
    const numbers = Array.from({ length: 11 }, (_, index) => index + 1)
    const project = history(numbers.map((n) => [`Set it to ${n}.`, `v${n}`, `grep -x v${n} value`]))
    project.userConfig("judge: false")
    const server = await modelServer({
      agent: actingOnce((body) => {
        const [n] = /\d+/.exec(taskOf(body))
        return systemOf(body).includes("Prefix values") ? [["shell", { command: `echo v${n} > value` }]] : []
      }),
      reflection: () => "```\n- Prefix values with v.\n```",
    })
    const mined = await loop(project, ["mine", "--test", "sh test.sh", "--no-llm", "--out", "../tasks.json"])
    expect(mined.stdout).toContain("leaves 1 out")
    const cycle = await loop(project, ["optimize", "--once", "--budget", "15", "--json", ...server.flags])
    expect(cycle.json(), cycle.stderr).toMatchObject({ outcome: "promoted" })
    expect(JSON.stringify(server.requests)).not.toContain("Set it to 1.")
    expect(JSON.stringify(server.requests.reflection)).toMatch(/exit code 1.*<real_change>.*\+v\d/)

    const { json } = await loop(project, ["eval", "--json", ...server.flags])
    expect(json().tasks).toMatchObject([{ name: expect.stringContaining("Set it to 1."), passRates: [0, 1] }])
    const listed = await loop(project, ["eval", "../tasks.json", "--json", ...server.flags])
    expect(listed.json().tasks).toEqual(json().tasks)
    expect(listed.stderr).toContain("Left out 10 tasks")
  },
  SLOW,
)

it(
  "finds the tests from a subfolder, and words a stored task once there is a model",
  async () => {
    needs("make")
    const project = makeProject({ "lib/value": "0", Makefile: "test:\n\tsh test.sh\n" })
    project.write("lib/value", "1")
    project.write("test.sh", "grep 1 lib/value")
    project.commit("Set it")
    const args = ["mine", "-d", "lib", "--json"]
    const plain = await loop(project, [...args, "--out", "tasks.json"])
    expect(plain.json(), plain.stderr).toMatchObject([{ task: "Set it", test: "make test", subdirectory: "" }])
    expect(project.has("lib/tasks.json")).toBe(true)
    const server = await modelServer({ agent: ["```text\nIt should be 1.\n```"] })
    expect((await loop(project, [...args, ...server.flags])).json()).toMatchObject([{ task: "It should be 1." }])
  },
  SLOW,
)

it("says that a shallow clone lacks history", async () => {
  const project = fixedProject()
  project.git("clone", "--depth=1", `file://${project.root}`, "../shallow")
  project.write("tasks.json", JSON.stringify([{ task: "Fix add.", commit: "HEAD", test: "true" }]))
  for (const args of [
    ["mine", "--test", "true"],
    ["eval", "tasks.json", "-m", "echo"],
  ]) {
    const { stdout, stderr } = await loop(project, [...args, "-d", "../shallow"])
    expect(stdout + stderr).toContain("git fetch --unshallow")
  }
})

it("names what it lacks", async () => {
  const says = async (project, ...args) => (await loop(project, ["mine", ...args])).stderr
  expect(await says(makeProject({}, { git: false }))).toContain("no git history")
  expect(await says(makeProject())).toContain("--test")
  expect(await says(makeProject(), "--limit", "many")).toContain("--limit needs a whole number")
})
