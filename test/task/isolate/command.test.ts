import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { branchesOf, steps, worktreesOf } from "./support.ts"

const fix = call("edit", { path: "add.cjs", old: "a - b", new: "a + b" })
const resultsOf = (run) => run.events().filter(({ type }) => type === "result")

/** A run that has taken some steps and now waits for the model for ever. */
const stuckRun = async (project, ...script) => {
  let isStuck = false
  const hang = () =>
    new Promise(() => {
      isStuck = true
    })
  const server = await modelServer({ agent: steps(...script, hang) })
  const run = startLoop(project, ["run", "fix add", "--isolate", "--json", ...server.flags])
  await expect.poll(() => isStuck, { timeout: 30_000 }).toBe(true)
  return run
}

describe("loop run --isolate", () => {
  it("gives one result, after the merge, and records the task in the project's history", async () => {
    const project = makeProject(buggyAdd)
    const server = await modelServer({ agent: [fix, "Fixed."], judge: [verdict(9)] })
    const run = await loop(project, ["run", "fix", "--isolate", "--test", "node check.cjs", "--json", ...server.flags])

    expect(run.code).toBe(0)
    expect(resultsOf(run)).toEqual([run.json()])
    expect(run.json()).toMatchObject({ status: "passed", branch: null, filesChanged: ["add.cjs"] })
    expect(project.git("status", "--short")).toBe(" M add.cjs\n")
    expect((await loop(project, ["history", "--json"])).json()).toMatchObject([{ task: "fix", passed: true }])
  })

  it("keeps an interrupted run's work on a branch", async () => {
    const project = makeProject(buggyAdd)
    const { child, done } = await stuckRun(project, fix)
    child.kill("SIGINT")
    const run = await done

    expect([run.code, resultsOf(run)]).toMatchObject([130, [{ status: "interrupted", filesChanged: ["add.cjs"] }]])
    expect(project.git("show", `${run.json().branch}:add.cjs`)).toContain("a + b")
    expect([project.git("status", "--short"), worktreesOf(project)]).toEqual(["", []])
  })

  it("leaves a live worktree alone, and after a kill saves its work and deletes nothing", async () => {
    const project = makeProject(buggyAdd)
    const { child, done } = await stuckRun(project, fix, call("write", { path: "new.txt", content: "new" }))
    expect((await loop(project, ["history"])).stderr).toBe("")
    expect(project.git("worktree", "list")).toContain("locked")
    child.kill("SIGKILL")
    await done

    const [[branch], [worktree]] = [branchesOf(project), worktreesOf(project)]
    expect((await loop(project, ["history"])).stderr).toContain(`Its work is on the branch ${branch}`)
    expect(project.git("diff", "--name-only", "main", branch)).toBe("add.cjs\nnew.txt\n")
    expect(readFileSync(join(worktree, "new.txt"), "utf8")).toBe("new")
    expect((await loop(project, ["history"])).stderr).toBe("")
    project.git("worktree", "remove", worktree)
  })

  it("clears away a killed run that had done nothing", async () => {
    const project = makeProject(buggyAdd)
    const { child, done } = await stuckRun(project)
    child.kill("SIGKILL")
    await done
    await loop(project, ["history"])
    expect([worktreesOf(project), branchesOf(project)]).toEqual([[], ["main"]])
  })

  it("says so where there is no repository", async () => {
    const server = await modelServer({})
    const run = await loop(makeProject({}, { git: false }), ["run", "fix", "--isolate", "--json", ...server.flags])
    expect([run.code, resultsOf(run)]).toMatchObject([
      2,
      [{ reason: expect.stringContaining("needs a git repository") }],
    ])
  })
})
