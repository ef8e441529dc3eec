import { readdirSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { rules, sampleFiles, sampleTask } from "../../../src/app/demo/sample.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { openTerminal } from "../../support/tmux.ts"
import { copiesLeft, fingerprint, simulatedScripts } from "../support.ts"

describe("loop optimize", () => {
  it("resumes after an interrupt and a kill, promotes, and the next task is told", { timeout: 180_000 }, async () => {
    const project = makeProject(sampleFiles)
    const scripts = simulatedScripts()
    let verdictsLeft = Number.POSITIVE_INFINITY
    const judge = (body) => (verdictsLeft-- > 0 ? scripts.judge(body) : () => {})
    const server = await modelServer({ ...scripts, judge })
    const runTask = (number) =>
      loop(project, ["run", sampleTask(number).text, "--test", "node check.cjs", ...server.flags])
    const optimize = ["optimize", "--once", "--budget", "18", "--json", ...server.flags]

    expect(await loop(project, optimize)).toMatchObject({ code: 0, stdout: expect.stringContaining("too-few-tasks") })
    for (let number = 0; number < 6; number++) await runTask(number)
    const before = fingerprint(project.root)

    const calls = Object.values(server.requests).flat().length
    const estimate = await loop(project, ["optimize", "--estimate", "--budget", "18", "--json", ...server.flags])
    expect(estimate.json()).toMatchObject({ replays: 18, cost: null, basis: "tasks" })
    const terminal = openTerminal(project, ["optimize", "--once", ...server.flags])
    await terminal.sees(/Up to 42 replays.*Go on\?/s)
    terminal.send("n")
    await terminal.sees("Nothing was spent.")
    expect(Object.values(server.requests).flat()).toHaveLength(calls)

    /** Lets two replays end, and stops `loop` while the third waits for its judge. */
    const stopWith = async (signal) => {
      verdictsLeft = 2
      const { child, done } = startLoop(project, [...optimize, "--concurrency", "1"])
      await expect.poll(() => verdictsLeft, { timeout: 60_000 }).toBe(-1)
      child.kill(signal)
      return done
    }
    expect(await stopWith("SIGINT")).toMatchObject({ code: 130 })
    expect(copiesLeft(project)).toEqual([])
    await stopWith("SIGKILL")
    expect(copiesLeft(project)).toHaveLength(1)

    verdictsLeft = 1000
    const report = (await loop(project, optimize)).json()
    expect(report).toMatchObject({ outcome: "promoted", generation: 1, replays: 18, resumed: 4 })
    expect(1000 - verdictsLeft).toBe(14)
    expect(fingerprint(project.root)).toEqual(before)
    expect([...copiesLeft(project), ...readdirSync(project.temp)]).toEqual([])

    await runTask(6)
    expect(server.requests.agent.at(-1).messages[0].content).toContain(rules.exported.lesson)
  })
})

describe("loop demo", () => {
  it("shows all three loops, says that its model is simulated, and leaves nothing", { timeout: 180_000 }, async () => {
    const project = makeProject()
    project.userConfig("not: [valid")
    const { code, stdout } = await loop(project, ["demo"])

    expect(code).toBe(0)
    expect(stdout).toMatch(/SIMULATED.*Learned: `NODE_PATH.*Learned rule 1.*check: .*Promoted: generation 1/s)
    expect(readdirSync(project.loopHome)).not.toContain("projects")
    expect([...readdirSync(project.temp), ...readdirSync(project.root)]).toEqual([".git"])
  })
})
