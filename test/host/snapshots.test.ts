import { execFileSync, spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { findDependencies } from "../../src/host/dependencies.ts"
import { entriesOf } from "../../src/host/snapshots/entries.ts"
import { Snapshots } from "../../src/host/snapshots/Snapshots.ts"
import { storeOf } from "../../src/host/snapshots/store.ts"
import { Workspace } from "../../src/host/Workspace.ts"
import { makeProject } from "../support/project.ts"
import {
  addSubmodule,
  awkwardFiles,
  changeAwkwardFiles,
  contentsOf,
  manyFiles,
  within,
} from "../task/isolate/support.ts"

const take = Effect.flatMap(Snapshots, (snapshots) => snapshots.take)
const listed = Effect.map(Effect.flatMap(take, entriesOf), (entries) => [...entries.keys()])
const goBackTo = (snapshot) =>
  Effect.gen(function* () {
    const snapshots = yield* Snapshots
    yield* snapshots.apply(yield* snapshots.changes(yield* take, snapshot))
  })
const bash = (project, command) => execFileSync("bash", ["-ec", command], { cwd: project.root, env: project.env })

describe("a snapshot", () => {
  it.each([
    ["a repository", (project) => bash(project, "git init -q") && project.commit()],
    ["a repository with no commits", (project) => project.git("init", "-q")],
    ["a plain folder", () => {}],
  ])("brings back every kind of file in %s, and goes forward again", async (_, setUp) => {
    const project = makeProject(awkwardFiles, { git: false })
    setUp(project)
    fs.chmodSync(project.path("with space.txt"), 0o600)
    const gitFolder = () => (project.has(".git") ? contentsOf(project.path(".git")) : {})
    const [original, originalGit] = [contentsOf(project.root), gitFolder()]
    const before = await within(project, take)
    bash(project, changeAwkwardFiles)
    const changed = contentsOf(project.root)
    const after = await within(project, take)

    await within(project, goBackTo(before))
    expect(contentsOf(project.root)).toEqual(original)
    await within(project, goBackTo(after))
    expect(contentsOf(project.root)).toEqual(changed)
    expect(gitFolder()).toEqual(originalGit)
  })

  it("holds the bytes on disk, whatever attributes and config ask of git", async () => {
    const project = makeProject({ ".gitattributes": "* text eol=crlf ident filter=up\n" })
    const config =
      '[core]\nautocrlf = true\nsplitIndex = true\n[filter "up"]\nclean = tr a-z A-Z\nsmudge = tr a-z A-Z\n'
    fs.writeFileSync(join(project.home, ".gitconfig"), config)
    project.write("mixed.txt", "a\r\nb\n$Id$\n")
    const before = await within(project, take)
    project.write("mixed.txt", "other")
    await within(project, goBackTo(before))
    expect(project.read("mixed.txt")).toBe("a\r\nb\n$Id$\n")
  })

  describe("that is the first of a large repository", () => {
    const storedAs = (snapshot, path) =>
      Effect.flatMap(Snapshots, ({ git }) => git(["cat-file", "blob", `${snapshot}:${path}`]))

    it("holds the bytes on disk and no secret, in private, and needs nothing of the user's git folder", async () => {
      const project = makeProject({ ...manyFiles, ".gitattributes": "*.up filter=up\n*.crlf text\n" })
      project.git("config", "filter.up.clean", "tr a-z A-Z")
      project.write("a.up", "lower\n")
      project.write("a.crlf", "a\r\n")
      project.commit()
      project.git("gc", "-q")
      project.git("update-index", "--assume-unchanged", "d1/1.txt")
      project.write("d1/1.txt", "FILE 1\n")
      project.write(".env", "A=1")
      const secret = project.git("hash-object", ".env").trim()
      const gitFolder = () => bash(project, "find .git -printf '%p %C@ %n\\n'").toString()
      const original = gitFolder()
      const snapshot = await within(project, take)
      expect(gitFolder()).toBe(original)

      fs.rmSync(project.path(".git"), { recursive: true })
      const check = Effect.gen(function* () {
        const { git } = yield* Snapshots
        for (const path of ["a.up", "a.crlf", "d1/1.txt", "d2/2.txt"])
          expect(yield* storedAs(snapshot, path)).toBe(project.read(path))
        yield* git(["fsck"])
        expect(yield* Effect.isSuccess(git(["cat-file", "-e", secret]))).toBe(false)
        // What is committed came in one pack, and was not written again.
        expect(Number.parseInt(yield* git(["count-objects"]), 10)).toBeLessThan(10)
        return storeOf(yield* Workspace)
      })
      expect(`${execFileSync("find", [await within(project, check), "-type", "f", "-perm", "/077"])}`).toBe("")
    })

    it("is whole where the repository has lost an object", async () => {
      const project = makeProject(manyFiles)
      const hash = project.git("rev-parse", "HEAD:d2/2.txt").trim()
      fs.rmSync(project.path(`.git/objects/${hash.slice(0, 2)}/${hash.slice(2)}`))
      const snapshot = await within(project, take)
      expect(await within(project, storedAs(snapshot, "d2/2.txt"))).toBe("file 2\n")
    })
  })

  it("takes in submodules and nested repositories as files", async () => {
    const library = makeProject({ "lib.txt": "lib\n", "kept.log": "" })
    library.write(".gitignore", "*.log\n")
    library.commit()
    const project = makeProject()
    addSubmodule(project, library)
    bash(project, "git init -q nested; echo n > nested/n.txt; echo x > lib/x.log")
    const files = [".gitmodules", "lib/.gitignore", "lib/kept.log", "lib/lib.txt", "nested/n.txt"]
    expect(await within(project, listed)).toEqual(files)
    bash(project, "echo new > nested/new.txt")
    expect(await within(project, listed)).toEqual([...files, "nested/new.txt"])
  })

  it("holds what is committed yet ignored, and no untracked secrets or dependencies", async () => {
    const project = makeProject({
      "dist/a.js": "",
      "fixture/node_modules/m.js": "",
      ".env.ci": "A=1",
      ".env.example": "",
    })
    for (const name of [".env", "prod.env", "keys/id_rsa"]) project.write(name, "B=2")
    bash(
      project,
      "echo dist > .gitignore; touch dist/b.js dist/c.js; mkdir node_modules; touch node_modules/x; mkfifo pipe",
    )
    const files = [".env.ci", ".env.example", ".gitignore", "dist/a.js", "fixture/node_modules/m.js"]
    expect(await within(project, listed)).toEqual(files)
    project.git("add", "-f", "dist/b.js")
    expect(await within(project, listed)).toEqual([...files, "dist/b.js"].sort())
  })

  it("lets go of a newly ignored file between tasks, never within one", async () => {
    const project = makeProject()
    project.write("out/a.js", "")
    const withinTask = await within(
      project,
      Effect.gen(function* () {
        yield* take
        project.write(".gitignore", "out\n")
        expect(yield* Effect.promise(() => within(project, listed))).toEqual([".gitignore"])
        return yield* listed
      }),
    )
    expect(withinTask).toEqual([".gitignore", "out/a.js"])
  })

  it("sees a change of the same size in the same instant", async () => {
    const project = makeProject()
    const write = (digit) =>
      Effect.zipRight(
        Effect.sync(() => project.write("a", `${digit}`)),
        take,
      )
    expect(new Set(await within(project, Effect.forEach([0, 1, 2, 3, 4, 5], write))).size).toBe(6)
  })

  it("is whole while files come, shrink and go, and others take theirs", async () => {
    const project = makeProject({ "still.txt": "still\n" })
    const churn =
      "while :; do for i in 1 2 3; do head -c 99999 /dev/zero > f$i; : > f$i; mkdir d; rm -r f$i d; done; done"
    const writer = spawn("bash", ["-c", churn], { cwd: project.root })
    onTestFinished(() => void writer.kill("SIGKILL"))
    const lists = await Promise.all([1, 2, 3].map(() => within(project, Effect.replicateEffect(listed, 6))))
    for (const list of lists.flat()) expect(list).toContain("still.txt")
    await within(
      project,
      Effect.flatMap(Snapshots, ({ git }) => git(["fsck", "--connectivity-only"])),
    )
  })

  it("is not restored over other files", async () => {
    const project = makeProject({ ".gitignore": "*.log\n", a: "file\n" })
    const before = await within(project, take)
    bash(project, "rm a; mkdir a; echo mine > a/mine.log")
    await expect(within(project, goBackTo(before))).rejects.toThrow("in the way of a")
    expect(project.read("a/mine.log")).toBe("mine\n")
  })

  it("leaves out a huge file, and refuses a huge folder", async () => {
    const project = makeProject({ "a.txt": "" }, { git: false })
    bash(project, "truncate -s 200M huge")
    expect(await within(project, listed)).toEqual(["a.txt"])
    bash(project, "for i in $(seq 45); do truncate -s 100M big$i; done")
    await expect(within(project, take)).rejects.toThrow("too large to keep snapshots of")
  })
})

describe("the store", () => {
  it("drops old snapshots over its cap and what a kill left, but not the one that undo needs", async () => {
    const project = makeProject()
    const withData = Effect.zipRight(
      Effect.sync(() => project.write("data", randomBytes(400_000))),
      take,
    )
    const test = Effect.gen(function* () {
      const { keep, tidy, git } = yield* Snapshots
      const store = storeOf(yield* Workspace)
      const [named, ...others] = yield* Effect.replicateEffect(withData, 6)
      yield* keep(named, "undo-before")
      yield* tidy
      fs.writeFileSync(join(store, "work/left-by-a-kill"), "")
      execFileSync("find", [join(store, "objects"), "-exec", "touch", "-t", "200001010000", "{}", "+"])
      const recent = yield* withData
      vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 2 * 24 * 3_600_000 })
      onTestFinished(() => void vi.useRealTimers())
      yield* tidy

      const isWhole = (tree) => Effect.isSuccess(git(["cat-file", "-e", `${tree}:data`]))
      expect(yield* Effect.forEach([named, recent], isWhole)).toEqual([true, true])
      expect(yield* Effect.forEach(others, isWhole)).toEqual(others.map(() => false))
      expect(fs.readdirSync(join(store, "work"))).not.toContain("left-by-a-kill")
      return store
    })
    const store = await within(project, test, { settings: { snapshots: { max_mb: 1 } } })
    expect(fs.readdirSync(join(store, "work"))).toEqual([])
  })
})

it("finds ignored dependencies, but no build output", async () => {
  const project = makeProject({ ".gitignore": "dist\n.yarn/cache\n", ".yarn/plugin.js": "", "app/a.js": "" })
  for (const path of [
    "node_modules/a/i.js",
    "app/node_modules/b/i.js",
    ".yarn/cache/c.zip",
    "dist/i.js",
    "py/pyvenv.cfg",
  ])
    project.write(path, "")
  project.write("py/.gitignore", "*")
  expect(await within(project, Effect.zipRight(take, findDependencies))).toEqual([
    ".yarn/cache",
    "app/node_modules",
    "node_modules",
    "py",
  ])
})
