import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { Approver } from "../../../src/agent/tools/Approver.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { undoLastTask } from "../../../src/task/undo/undo.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import * as support from "./support.ts"

const { addSubmodule, branchesOf, contentsOf, isolated, manyFiles, numbered, shell, within, worktreesOf } = support
const failing = { testCommand: "false" }
const editLine2 = shell("sed -i 's/^line 2$/agent/' a.txt")
const commit = "git -c user.name=a -c user.email=a@example.invalid commit -q"
const gitState = (project) => ["index", "HEAD", "config"].map((name) => project.bytes(`.git/${name}`))

describe("a pass", () => {
  it("merges files of every kind, leaves nothing behind, and can be undone", async () => {
    const project = makeProject(support.awkwardFiles)
    const [original, git] = [contentsOf(project.root), gitState(project)]
    const twin = makeProject(support.awkwardFiles)
    twin.git("-c", `alias.change=!${support.changeAwkwardFiles}`, "change")
    const untouched = () => expect(contentsOf(project.root)).toEqual(original)
    const run = await isolated(project, [shell(support.changeAwkwardFiles), untouched], {
      testCommand: "test -x run.sh",
    })

    expect(run).toMatchObject({ status: "passed", branch: null, exitCode: 0 })
    expect(contentsOf(project.root)).toEqual(contentsOf(twin.root))
    expect([worktreesOf(project), branchesOf(project), gitState(project)]).toEqual([[], ["main"], git])
    await within(project, undoLastTask())
    untouched()
  })

  it("starts from staged, unstaged and untracked work, and leaves the index and stash alone", async () => {
    const project = makeProject({ "a.txt": numbered(), "deleted.txt": "" })
    project.write("a.txt", "stashed")
    project.git("stash")
    project.write("a.txt", numbered({ 6: "staged" }))
    project.git("add", "a.txt")
    project.write("a.txt", numbered({ 6: "staged", 10: "unstaged" }))
    project.write("new.txt", "untracked\n")
    fs.rmSync(project.path("deleted.txt"))
    const [git, stash] = [gitState(project), project.git("stash", "list")]
    const run = await isolated(project, [shell("git status --short"), editLine2])

    expect(run.outputs[0]).toContain(" M a.txt\n D deleted.txt\n?? new.txt")
    expect(run).toMatchObject({ status: "finished", filesChanged: ["a.txt"], branch: null })
    expect(project.read("a.txt")).toBe(numbered({ 2: "agent", 6: "staged", 10: "unstaged" }))
    expect([gitState(project), project.git("stash", "list")]).toEqual([git, stash])
  })

  it.each(["edit", "commit"])("joins a user's %s during the run, to the same file and another", async (kind) => {
    const project = makeProject({ "a.txt": numbered(), "b.txt": "b\n" })
    const user = () => {
      project.write("a.txt", numbered({ 10: "mine" }))
      project.write("b.txt", "mine\n")
      if (kind === "commit") project.commit()
    }
    expect(await isolated(project, [editLine2, user])).toMatchObject({ status: "finished", filesChanged: ["a.txt"] })
    expect([project.read("a.txt"), project.read("b.txt")]).toEqual([numbered({ 2: "agent", 10: "mine" }), "mine\n"])
    await within(project, undoLastTask())
    expect(project.read("a.txt")).toBe(numbered({ 10: "mine" }))
  })

  it("keeps the agent's own commits on the branch", async () => {
    const project = makeProject({ "a.txt": numbered() })
    const head = project.git("rev-parse", "HEAD")
    const run = await isolated(project, [editLine2, shell(`${commit} -am "By the agent"`)])
    expect(project.read("a.txt")).toBe(numbered({ 2: "agent" }))
    expect(project.git("log", "--format=%s", run.branch)).toBe("By the agent\nstart\n")
    expect(project.git("rev-parse", "HEAD")).toBe(head)
  })

  it("brings along an ignored file that the agent wrote, and keeps a worktree whose .env changed", async () => {
    const project = makeProject({ ".gitignore": "*.local\n.env\n" })
    const write = (path) => call("write", { path, content: "A=1\n" })
    const run = await isolated(project, [write("notes.local"), write(".env")], { approver: Approver.always(true) })
    expect(project.read("notes.local")).toBe("A=1\n")
    expect(fs.readFileSync(join(worktreesOf(project)[0], ".env"), "utf8")).toBe("A=1\n")
    expect(run.events.at(-2).message).toContain(worktreesOf(project)[0])
  })

  it("is shared by several runs at once", async () => {
    const project = makeProject({ "a.txt": numbered() })
    const runs = await Promise.all([2, 6, 10].map((n) => isolated(project, [shell(`sed -i '${n}s/.*/run/' a.txt`)])))
    expect(runs.map(({ status }) => status)).toEqual(["finished", "finished", "finished"])
    expect(project.read("a.txt")).toBe(numbered({ 2: "run", 6: "run", 10: "run" }))
    expect([worktreesOf(project), branchesOf(project)]).toEqual([[], ["main"]])
  })
})

describe("a conflict is no pass, and loses neither side", () => {
  it.each([
    ["the same line", "echo agent > a.txt", (project) => project.write("a.txt", "mine\n")],
    ["a binary file", "printf 1 >> b.bin", (project) => project.write("b.bin", "mine\0\n\n\n\n\n")],
    ["a file that the agent deleted", "rm a.txt", (project) => project.write("a.txt", "mine\n")],
    ["a file that the user deleted", "echo agent > a.txt", (project) => fs.rmSync(project.path("a.txt"))],
    ["a new file of both", "echo agent > n", (project) => project.write("n", "mine\n")],
    ["a file where a folder is needed", "mkdir n; touch n/x", (project) => project.write("n", "mine\n")],
    ["a folder where a file is needed", "touch n", (project) => project.write("n/x.log", "mine\n")],
    ["an ignored file", "rm .gitignore; echo agent > x.log", (project) => project.write("x.log", "mine\n")],
  ])("%s", async (_, command, user) => {
    const project = makeProject({ "a.txt": "a\n", "b.bin": "\0\n\n\n\n\n", ".gitignore": "*.log\n" })
    let mine = {}
    const run = await isolated(project, [
      shell(`${command}; echo agent > other.txt`),
      () => {
        user(project)
        mine = contentsOf(project.root)
      },
    ])
    expect(run).toMatchObject({ status: "failed", exitCode: 1, reason: expect.stringContaining("conflicts with your") })
    expect(contentsOf(project.root)).toEqual(mine)
    expect(project.git("diff", "--name-only", "main", run.branch).trim().split("\n")).toEqual(run.filesChanged)
  })
})

describe("a failure", () => {
  it("keeps files of every kind on a branch", async () => {
    const project = makeProject(support.awkwardFiles)
    const twin = makeProject(support.awkwardFiles)
    twin.git("-c", `alias.change=!${support.changeAwkwardFiles}`, "change")
    const original = contentsOf(project.root)
    const run = await isolated(project, [shell(support.changeAwkwardFiles)], failing)
    expect([run.status, contentsOf(project.root), worktreesOf(project)]).toEqual(["failed", original, []])
    project.git("checkout", "-q", run.branch)
    expect(contentsOf(project.root)).toEqual(contentsOf(twin.root))
  })

  it("commits the user's uncommitted work apart, with their line endings and without their .env", async () => {
    const project = makeProject({ ".gitattributes": "*.txt text eol=crlf\n", "a.txt": "a\r\n", "b.txt": "b\r\n" })
    project.write("a.txt", "mine\r\n")
    project.write(".env", "TOKEN=abcdefghijkl\n")
    const { branch } = await isolated(project, [shell("printf 'agent\\r\\n' >> b.txt")], failing)
    const filesOf = (commit) => project.git("show", "--format=", "--name-only", commit)
    expect([filesOf(`${branch}~`), filesOf(branch)]).toEqual(["a.txt\n", "b.txt\n"])
    expect(project.git("show", `${branch}:b.txt`)).toBe("b\nagent\n")
    expect(worktreesOf(project)).toEqual([])
  })

  it("keeps commits that were made away from the branch", async () => {
    const project = makeProject({ "a.txt": numbered() })
    const run = await isolated(
      project,
      [editLine2, shell(`git checkout -q --detach; ${commit} -am Away; touch b`)],
      failing,
    )
    expect(project.git("log", "--format=%s", run.branch)).toBe("Do it.\nAway\nstart\n")
  })

  it("leaves no branch where nothing changed, nor where the task never began", async () => {
    const project = makeProject()
    expect(await isolated(project, [], failing)).toMatchObject({ status: "failed", branch: null })
    await expect(isolated(project, [], { settings: { tools: { allowed_tools: ["nope"] } } })).rejects.toThrow(
      "Unknown tool",
    )
    expect([worktreesOf(project), branchesOf(project)]).toEqual([[], ["main"]])
  })
})

describe("both a pass and a failure work from", () => {
  const files = { "sub/a.txt": "a\n" }
  const after = (setUp, options) => () => {
    const project = makeProject(files, options)
    return setUp(project) ?? project
  }
  it.each([
    [
      "a feature branch",
      after((project) => {
        project.git("checkout", "-qb", "feature")
        project.write("feature.txt", "")
        project.commit()
      }),
    ],
    ["a detached HEAD", after((project) => void project.git("checkout", "-q", "--detach"))],
    ["a branch named loop", after((project) => void project.git("checkout", "-qb", "loop"))],
    ["a repository with no commits", after((project) => void project.git("init", "-q"), { git: false })],
    [
      "a SHA-256 repository",
      after((project) => void (project.git("init", "-q", "--object-format=sha256") || project.commit()), {
        git: false,
      }),
    ],
    ["a subfolder", after((project) => ({ ...project, root: project.path("sub") }))],
    [
      "a linked worktree",
      after((project) => {
        const root = join(project.base, "linked é")
        project.git("worktree", "add", "-qb", "linked", root)
        return { ...project, root, git: (...args) => project.git("-C", root, ...args) }
      }),
    ],
  ])("%s", async (name, setUp) => {
    const project = setUp()
    const path = name === "a subfolder" ? "a.txt" : "sub/a.txt"
    const script = [shell(`git status --short && echo agent >> ${path}`)]
    const head = () => project.git("status", "--porcelain=v2", "--branch").match(/^#.*/gm)
    const before = head()

    const { branch } = await isolated(project, script, failing)
    expect(project.git("show", `${branch}:sub/a.txt`)).toBe("a\nagent\n")
    if (!name.includes("no commits"))
      expect(project.git("rev-parse", `${branch}~`)).toBe(project.git("rev-parse", "HEAD"))
    expect(await isolated(project, script)).toMatchObject({ status: "finished", filesChanged: ["sub/a.txt"] })
    expect(fs.readFileSync(join(project.root, path), "utf8")).toBe("a\nagent\n")
    expect(head()).toEqual(before)
  })

  it("a large repository, whose files are checked out before they have been looked at", async () => {
    const project = makeProject({ ...manyFiles, ".gitattributes": "*.crlf text\n", "a.crlf": "a\r\n", gone: "" })
    addSubmodule(project, makeProject({ "lib.txt": "lib\n" }))
    project.write("d1/1.txt", "FILE 1\n")
    fs.rmSync(project.path("gone"))
    const look = "cat a.crlf d1/1.txt lib/lib.txt; git status --short d1 gone; test ! -e gone && echo new > d2/2.txt"
    const { outputs, filesChanged } = await isolated(project, [shell(look)])
    expect(outputs[0]).toContain("a\r\nFILE 1\nlib\n M d1/1.txt\n D gone\n")
    expect([filesChanged, project.read("d2/2.txt")]).toEqual([["d2/2.txt"], "new\n"])
  })

  it("a repository whose objects the agent removes", async () => {
    needs("sandbox")
    const project = makeProject({ "a.txt": "packed" })
    project.git("gc", "-q")
    project.write("a.txt", "loose")
    project.commit()
    await isolated(project, [shell('echo b > b.txt; rm -rf "$(git rev-parse --git-common-dir)"/objects/*')])
    expect([project.git("show", "HEAD~:a.txt", "HEAD:a.txt"), project.read("b.txt")]).toEqual(["packedloose", "b\n"])
  })

  it("a repository with a submodule", async () => {
    const project = makeProject()
    addSubmodule(project, makeProject({ "lib.txt": "lib\n", "other.txt": "other\n" }))
    const outside = await isolated(project, [shell("cp lib/lib.txt copy.txt")], failing)
    expect(project.git("diff", "--name-only", "main", outside.branch)).toBe("copy.txt\n")

    const script = [shell("echo agent >> lib/lib.txt")]
    const inside = await isolated(project, script, failing)
    expect(project.git("show", `${inside.branch}:lib/lib.txt`, `${inside.branch}:lib/other.txt`)).toBe(
      "lib\nagent\nother\n",
    )
    await isolated(project, script)
    expect(project.git("-C", "lib", "status", "--short")).toBe(" M lib.txt\n")
  })
})

describe("in the worktree", () => {
  const monorepo = () => {
    const project = makeProject({ ".gitignore": "node_modules/\n.env\n", "own/index.js": "module.exports = 'old'" })
    project.write("node_modules/dep/index.js", "module.exports = 'dep'")
    fs.mkdirSync(project.path("node_modules/@app"))
    fs.symlinkSync("../../own", project.path("node_modules/@app/own"))
    project.write(".env", "COLOUR=green\n")
    return project
  }

  it.each([true, false])("tests have the dependencies, the .env and the new code (sandbox: %s)", async (enabled) => {
    const project = monorepo()
    const testCommand = `grep -q green .env && node -e 'process.exit(+(require("dep") + require("@app/own") !== "depnew"))'`
    const script = [
      call("edit", { path: "own/index.js", old: "old", new: "new" }),
      () => project.write(".env", "COLOUR=red\n"),
    ]
    const run = await isolated(project, script, { testCommand, settings: { sandbox: { enabled } } })
    expect(run).toMatchObject({ status: "passed", filesChanged: ["own/index.js"] })
    expect([project.has("node_modules/dep/index.js"), worktreesOf(project)]).toEqual([true, []])
  })

  it("the user's path leads to the copy, and their dependencies, .env and git state are out of reach", async () => {
    needs("sandbox")
    const project = monorepo()
    const [original, git] = [contentsOf(project.root), gitState(project)]
    const run = await isolated(
      project,
      [
        call("write", { path: project.path("by-tool"), content: "" }),
        shell(`cd ${project.root} && touch by-shell && git status --short; cat .env; touch node_modules/dep/x`),
        shell(
          "echo 1 >> own/index.js; git -c user.name=a -c user.email=a@example.invalid stash; git branch -f other; git config a.b c",
        ),
      ],
      failing,
    )
    expect(run.outputs[1]).toContain("?? by-shell\n?? by-tool")
    expect(run.outputs[1]).not.toContain("green")
    expect(run.filesChanged).toEqual(["by-shell", "by-tool", "own/index.js"])
    expect([contentsOf(project.root), gitState(project), project.git("stash", "list")]).toEqual([original, git, ""])
    expect(branchesOf(project)).toEqual([run.branch, "main"])
  })
})
