import { existsSync, readFileSync, truncateSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it, vi } from "vitest"
import { Conversation } from "../../../src/agent/context/Conversation.ts"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { runTask } from "../../../src/task/runTask.ts"
import { runScripted, testLayer } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { contentsOf, shell, steps } from "../isolate/support.ts"
import { gitStateIn, meanwhile, projectInUse, rewind, runSteps, undo, unsandboxed, write } from "./support.ts"

const appears = (project, name) => vi.waitUntil(() => project.has(name), { timeout: 30_000, interval: 5 })
const waitFor = (name) => `until test -e ${name}; do sleep 0.01; done`
const notices = (events) => events.flatMap(({ type, message }) => (type === "notice" ? message : [])).join("\n")

describe("going back to the best round", () => {
  const run = (project, task, agent, scores, options = {}) =>
    Effect.runPromise(
      runScripted(project, task, {
        scripts: { agent: steps(...agent), judge: scores.map((score) => verdict(score)) },
        settings: { max_iterations: scores.length },
        ...options,
      }),
    )

  it.each([
    ["the tests", { testCommand: "sh wait.sh" }, []],
    ["a command of the agent's", {}, [shell("sh wait.sh")]],
  ])("leaves what the user saved during %s, and names the files", async (_, task, more) => {
    const script = `grep -q worse a.txt || exit 0; touch node_modules/began; ${waitFor("new.md")}`
    const project = makeProject({ "a.txt": "start", "notes.md": "old", "wait.sh": script })
    project.write("node_modules/.keep", "")
    const running = run(project, task, [write("a.txt", "best"), "1", write("a.txt", "worse"), ...more, "2"], [7, 3])
    await appears(project, "node_modules/began")
    project.write("notes.md", "mine")
    project.write("new.md", "mine too")
    const { events, result } = await running

    expect(["a.txt", "notes.md", "new.md"].map(project.read)).toEqual(["best", "mine", "mine too"])
    expect(result.score).toBe(7)
    expect(notices(events)).toMatch(/Put back as of round 1: a.txt\. Left as they are.*: new.md, notes.md\./)
    await rewind(project, "1.2")
    expect(project.read("a.txt")).toBe("worse")
  })

  it("does not happen for a small difference in the score", async () => {
    const project = makeProject()
    const agent = ["one", "two", "three"].flatMap((text) => [write("a.txt", text), text])
    expect((await run(project, {}, agent, [6, 5, 5])).result).toMatchObject({ score: 5, output: "three" })
    expect(project.read("a.txt")).toBe("three")
  })

  it("does not reach past a change of the task", async () => {
    const project = makeProject()
    let conversation = { steer: (_text) => {} }
    const agent = [
      write("a.txt", "a"),
      "1",
      () => conversation.steer("also write NOTES.md"),
      "Yes.",
      write("NOTES.md", "n"),
    ]
    const scripts = { agent: steps(...agent), judge: [verdict(9), verdict(4)] }
    const task = Effect.gen(function* () {
      conversation = yield* Conversation
      return yield* runTask({ text: "Do it.", success: [], failure: [], testCommand: "false" })
    })
    const { layer } = testLayer(project, { scripts, settings: { max_iterations: 2 } })
    expect((await Effect.runPromise(Effect.provide(task, layer))).result.filesChanged).toEqual(["NOTES.md", "a.txt"])
  })

  it("is told to the agent", async () => {
    const agent = [write("a.txt", "best"), "1", write("a.txt", "worse"), "2", "Nothing more."]
    const scripts = { agent, judge: [7, 2, 9].map((score) => verdict(score)) }
    const { layer, requests } = testLayer(makeProject(), { scripts, settings: { max_iterations: 2 } })
    const task = runTask({ text: "Do it.", success: [], failure: [] })
    await Effect.runPromise(Effect.provide(Effect.zipRight(task, task), layer))
    expect(JSON.stringify(requests.agent.at(-1).messages)).toContain("Put back as of round 1: a.txt")
  })

  it("keeps a fix that passed its tests when the cost limit refuses the judge", async () => {
    const project = makeProject(buggyAdd)
    const agent = [write("add.cjs", "broken("), "1", write("add.cjs", "module.exports = (a, b) => a + b"), "2"]
    const options = { settings: { max_cost: 5 }, costPerCall: 1 }
    const { result } = await run(project, { testCommand: "node check.cjs" }, agent, [3], options)
    expect(result).toMatchObject({ status: "limit", rounds: 2, output: "2" })
    expect(project.read("add.cjs")).toContain("a + b")
  })
})

describe("git's own state", () => {
  it.each([
    ["rm -rf .git && git init -q", ["deleted the branch old"], unsandboxed],
    ["rm -rf .git; git init -q", ["deleted the branch old"], {}],
    ["rm -rf .git", ["deleted the repository"], unsandboxed],
    ["git stash drop -q 'stash@{1}'; git branch -D old; git tag -d v1", ["stash", "branch old", "tag v1"], {}],
    [
      "git reset -q --hard HEAD~; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
      ["moved the branch main", "object files"],
      unsandboxed,
    ],
    ["git switch -qc new; git commit -qam all", ["moved HEAD from main to new", "created the branch new"], {}],
    ["find . -type f -exec sed -i 's/[a-f]/x/' {} +", ["object files"], unsandboxed],
  ])("comes back after `%s`", async (command, report, options) => {
    const project = projectInUse()
    const [files, git] = [contentsOf(project.root), gitStateIn(project)]
    const { result } = await runSteps(project, [shell(command)], options)
    for (const words of report) expect(result.gitChanges.join()).toContain(words)

    expect(await undo(project)).toMatchObject({ status: "undone" })
    expect([contentsOf(project.root), gitStateIn(project)]).toEqual([files, git])
  })

  it("goes forward again, and stays with --keep-git", async () => {
    const project = projectInUse()
    await runSteps(project, [shell("echo agent > a.txt; git commit -qam agent")])
    const committed = gitStateIn(project)
    await undo(project)
    await undo(project)
    expect(gitStateIn(project)).toBe(committed)
    await undo(project, { keepGit: true })
    expect([project.read("a.txt"), gitStateIn(project)]).toEqual(["a\n", committed])
  })

  it("stops at a branch that the user has committed to since", async () => {
    const project = projectInUse()
    await runSteps(project, [shell("echo agent > a.txt; git commit -qam agent")])
    project.git("commit", "-q", "--allow-empty", "-m", "mine")
    const mine = gitStateIn(project)
    expect(await undo(project)).toMatchObject({ status: "stopped", message: expect.stringContaining("branch main") })
    await undo(project, { force: true })
    expect(project.git("log", "-1", "--format=%s")).toBe("second\n")
    await undo(project)
    expect(gitStateIn(project)).toBe(mine)
  })

  it("is the user's where they commit while the model thinks or the tests run", async () => {
    const project = projectInUse()
    const script = [shell("git status"), meanwhile(() => project.commit("thinking")), write("new.txt", "new")]
    const { result } = await runSteps(project, script, {
      task: { testCommand: "git commit -qm testing --allow-empty" },
    })
    expect(result.gitChanges).toBeUndefined()
    expect((await undo(project)).files).toEqual(["new.txt"])
    expect(project.git("log", "-2", "--format=%s")).toBe("testing\nthinking\n")
  })

  it("is covered in a nested repository, and a new one goes whole", async () => {
    const project = makeProject({ "lib/a.txt": "a\n" }, { git: false })
    const lib = { git: (...args) => project.git("-C", "lib", ...args) }
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "lib"],
    ])
      lib.git(...args)
    const git = gitStateIn(lib)
    const { result } = await runSteps(project, [shell("rm -rf lib; git init -q")], unsandboxed)
    expect(result.gitChanges).toEqual(["created the repository", "deleted the repository in lib"])
    await undo(project)
    expect([gitStateIn(lib), project.has(".git")]).toEqual([git, false])
  })

  it("is stored without a config that holds a login", async () => {
    const project = makeProject()
    project.git("remote", "add", "origin", "https://me:made-up-word@example.invalid/repo")
    const blob = project.git("hash-object", ".git/config").trim()
    await runSteps(project, [write("a.txt", "a")])
    expect(Object.keys(contentsOf(project.loopHome)).filter((path) => path.endsWith(blob.slice(2)))).toEqual([])
  })
})

describe("ignored files", () => {
  it.each([
    [shell("git clean -fdxq"), ["config.local.json", "data/rows.csv", "dev.db", "notes.md"]],
    [write("config.local.json", "{}"), ["config.local.json"]],
    [shell("mv dev.db /tmp/"), ["dev.db"]],
  ])("are reported and come back (%#)", async (step, changed) => {
    const project = projectInUse()
    const original = contentsOf(project.root)
    const { result } = await runSteps(project, [call("read", { path: "config.local.json" }), step])
    expect(result.filesChanged).toEqual(changed)
    await undo(project)
    expect(contentsOf(project.root)).toEqual(original)
  })

  it("are not shown to the judge, and build output is not covered", async () => {
    const scripts = {
      agent: [shell("echo private > dev.db; mkdir dist; touch dist/a.js"), "Done."],
      judge: [verdict(9)],
    }
    const { result, episode } = await runSteps(projectInUse(), [], { scripts, settings: { judge: true } })
    expect([result.filesChanged, episode.diff]).toEqual([["dev.db"], ""])
  })

  it("are read-only where they are too large to keep, until the user allows more", async () => {
    needs("sandbox")
    const project = projectInUse()
    const large = ["huge.db", "not-ignored.bin", "data/1", "data/2", "data/3"]
    for (const path of large) {
      project.write(path, "")
      truncateSync(project.path(path), (path.startsWith("data") ? 100 : 200) * 2 ** 20)
    }
    const { result } = await runSteps(project, [shell("git clean -fdx"), write("data/rows.csv", "")])
    expect([...large, "data/rows.csv"].filter((path) => !project.has(path))).toEqual([])
    expect(result.filesChanged).toEqual(["config.local.json", "dev.db", "notes.md"])
    expect(project.read("data/rows.csv")).toContain("the user's")

    await runSteps(project, [shell("rm data/1")], { settings: { sandbox: { writable: ["data"] } } })
    expect(project.has("data/1")).toBe(false)
  })
})

describe("a task's changes", () => {
  it("take in a background job's", async () => {
    const project = makeProject()
    const job = shell(`(${waitFor("node_modules/go")}; echo x > a.txt) &`)
    const letItWrite = async () => {
      project.write("node_modules/go", "")
      await appears(project, "a.txt")
    }
    expect((await runSteps(project, [job, letItWrite])).result.filesChanged).toEqual(["a.txt"])
    expect((await undo(project)).files).toEqual(["a.txt"])
  })

  it.each([
    ["a file tool", write("b.txt", "b")],
    ["a command", shell("echo b > b.txt")],
  ])("leave out what another task wrote meanwhile with %s", async (_, other) => {
    const project = makeProject()
    const slow = runSteps(project, [shell(`echo a > a.txt; ${waitFor("node_modules/go")}`)])
    await appears(project, "a.txt")
    expect((await runSteps(project, [other])).result.filesChanged).toEqual(["b.txt"])
    project.write("node_modules/go", "")
    expect((await slow).result.filesChanged).toEqual(["a.txt"])
    await undo(project)
    expect([project.has("a.txt"), project.has("b.txt")]).toEqual([false, true])
  })

  it("take in files whose names are not UTF-8", async () => {
    const project = makeProject({ ".gitignore": "*.db\n" })
    const paths = ["caf\xe9.txt", "caf\xe9.db"].map((name) => Buffer.from(join(project.root, name), "latin1"))
    for (const path of paths) writeFileSync(path, "mine")
    expect((await runSteps(project, [shell("rm caf*")])).result.filesChanged).toHaveLength(2)
    expect(paths.filter((path) => existsSync(path))).toEqual([])
    await undo(project)
    expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(["mine", "mine"])
  })

  it("are undone to what the user had just written, where a command wiped that", async () => {
    const project = makeProject({ "a.txt": "committed" })
    const save = () => ["a.txt", "new.txt"].map((path) => project.write(path, "saved meanwhile"))
    await runSteps(project, [shell("true"), meanwhile(save), shell("git checkout -q . && git clean -fq")])
    await undo(project)
    expect(["a.txt", "new.txt"].map(project.read)).toEqual(["saved meanwhile", "saved meanwhile"])
  })
})
