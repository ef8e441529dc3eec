import { chmodSync, readdirSync, rmSync } from "node:fs"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { changesUnderWay, lastChanges } from "../../../src/storage/changes.ts"
import { finishAbandonedWork } from "../../../src/task/isolate/recover.ts"
import { lastTaskDiff } from "../../../src/task/undo/undo.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { addSubmodule, awkwardFiles, changeAwkwardFiles, contentsOf, shell, steps, within } from "../isolate/support.ts"
import { meanwhile, pastTheTick, runSteps, undo, write } from "./support.ts"

describe("undo", () => {
  it.each([true, false])("takes back a command's changes of every kind, and then itself (git: %s)", async (git) => {
    const project = makeProject(awkwardFiles, { git })
    const original = contentsOf(project.root)
    await runSteps(project, [shell(changeAwkwardFiles)])
    const changed = contentsOf(project.root)
    expect(changed).not.toEqual(original)

    expect(await undo(project)).toMatchObject({ status: "undone" })
    expect(contentsOf(project.root)).toEqual(original)
    expect(await undo(project)).toMatchObject({ status: "redone" })
    expect(contentsOf(project.root)).toEqual(changed)
  })

  it("leaves the user's staged, unstaged and untracked work, and their git folder", async () => {
    const project = makeProject({ "a.txt": "committed\n", "b.txt": "b\n" })
    addSubmodule(project, makeProject({ "lib.txt": "lib\n" }))
    project.write("a.txt", "staged\n")
    project.git("add", "a.txt")
    project.write("a.txt", "unstaged\n")
    project.write("before.txt", "mine\n")
    const [original, gitFolder] = [contentsOf(project.root), contentsOf(project.path(".git"))]
    await runSteps(project, [
      shell("echo agent | tee -a a.txt lib/lib.txt; mkdir new; touch new/agent.txt"),
      meanwhile(() => project.write("b.txt", "during\n")),
    ])
    project.write("new/after.txt", "mine\n")
    expect(await within(project, lastTaskDiff)).toMatch(/^(?!.*during).* unstaged\n\+agent/s)

    expect((await undo(project)).files).toEqual(["a.txt", "lib/lib.txt", "new/agent.txt"])
    const anything = expect.any(String)
    expect(contentsOf(project.root)).toEqual({ ...original, "b.txt": anything, "new/after.txt": anything })
    expect(project.read("b.txt")).toBe("during\n")
    expect(contentsOf(project.path(".git"))).toEqual(gitFolder)
    expect(await within(project, lastTaskDiff)).toBe("")
  })

  it("stops at a file that the user has changed since; forced, it can still give that change back", async () => {
    const project = makeProject({ "a.txt": "a\n" })
    await runSteps(project, [shell("echo agent | tee a.txt b.txt")])
    project.write("a.txt", "mine\n")

    const refused = await loop(project, ["undo", "--json"])
    expect([refused.code, refused.json()]).toMatchObject([1, { status: "stopped", files: ["a.txt"] }])
    expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["mine\n", "agent\n"])
    expect(await loop(project, ["undo", "--force"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Undid"),
    })
    expect([project.read("a.txt"), project.has("b.txt")]).toEqual(["a\n", false])
    await undo(project)
    expect(project.read("a.txt")).toBe("mine\n")
  })

  it("stops at a file that the user changed during the task, before the agent did", async () => {
    const project = makeProject({ "a.txt": "a\n" })
    await runSteps(project, [
      write("b.txt", "b\n"),
      meanwhile(() => project.write("a.txt", "a\nmine\n")),
      call("edit", { path: "a.txt", old: "a\n", new: "agent\n" }),
    ])
    expect(await undo(project)).toMatchObject({ status: "stopped", files: ["a.txt"] })
  })

  it("does not delete what came into view when an ignore rule went away", async () => {
    const project = makeProject({ ".gitignore": "dist/\n*.db\n" })
    for (const path of ["dist/a.js", "app.db", "cache/c"]) project.write(path, `${path}\n`)
    project.write("cache/.gitignore", "*\n")
    await pastTheTick()
    const { result } = await runSteps(project, [
      shell("rm .gitignore cache/.gitignore; echo row | tee -a app.db dist/a.js; touch new"),
    ])
    expect(result.filesChanged).toEqual([".gitignore", "app.db", "new"])
    await undo(project)
    expect(Object.keys(contentsOf(project.root))).toEqual([".gitignore", "app.db", "cache/c", "dist/a.js"])
    expect(project.read("app.db")).toBe("app.db\n")
  })

  it("moves a folder back, and keeps a private file private", async () => {
    const project = makeProject({ "old/a.txt": "a\n", private: "p\n" })
    chmodSync(project.path("private"), 0o600)
    const original = contentsOf(project.root)
    await pastTheTick()
    await runSteps(project, [shell("mv old new; chmod u+x private")])
    await undo(project)
    expect(contentsOf(project.root)).toEqual(original)
    expect(project.has("new")).toBe(false)
  })

  it("finds a file whose name spells a secret", async () => {
    const project = makeProject()
    await runSteps(project, [shell("touch postgres-main.conf")], { env: { DB_PASSWORD: "postgres-main" } })
    expect((await undo(project)).files).toEqual(["postgres-main.conf"])
  })

  it("says when there is nothing to take back", async () => {
    expect(await loop(makeProject(), ["undo"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("nothing to undo"),
    })
  })

  it.each(["SIGINT", "SIGKILL"])("works after %s, and spares what the user did afterwards", async (signal) => {
    const project = makeProject({ "a.txt": "a\n" })
    const kill = () => run.child.kill(signal) && new Promise(() => {})
    const server = await modelServer({ agent: steps(shell("echo agent > a.txt"), write("b.txt", "b"), kill) })
    const run = startLoop(project, ["run", "change things", ...server.flags])
    await run.done
    project.write("mine.txt", "mine\n")

    expect((await loop(project, ["undo", "--json"])).json()).toMatchObject({ files: ["a.txt", "b.txt"] })
    expect([project.read("a.txt"), project.has("b.txt"), project.has("mine.txt")]).toEqual(["a\n", false, true])
  })
})

describe("a change of the files that was killed half way", () => {
  /** The state in which `a` has been written and `b` has not. */
  const halfDone = async () => {
    const project = makeProject({ a: "old\n", b: "old\n" })
    await runSteps(project, [shell("echo new | tee a b")])
    await within(project, Effect.zipRight(Effect.flatMap(lastChanges.read, changesUnderWay.write), lastChanges.remove))
    project.write("b", "old\n")
    return project
  }

  it("is completed by any next command, even with a broken config", async () => {
    const project = await halfDone()
    project.userConfig("model: [")
    expect((await loop(project, ["history"])).stderr).toContain("Completed")
    expect([project.read("a"), project.read("b")]).toEqual(["new\n", "new\n"])
    rmSync(`${project.loopHome}/config.yaml`)
    expect((await undo(project)).files).toEqual(["a", "b"])
  })

  it("is rolled back where the user has since changed a file", async () => {
    const project = await halfDone()
    project.write("b", "mine\n")
    await within(project, finishAbandonedWork)
    expect([project.read("a"), project.read("b")]).toEqual(["old\n", "mine\n"])
    expect(readdirSync(project.root).sort()).toEqual([".git", "a", "b"])
  })
})
