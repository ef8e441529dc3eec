import { rmSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { contentsOf, isolated, shell } from "../isolate/support.ts"
import { gitStateIn, projectInUse, rewind, runSteps, undo, write } from "./support.ts"

describe("loop rewind", () => {
  it("lists the checkpoints, goes back N tasks, and is itself taken back", async () => {
    const project = projectInUse()
    const stateOf = () => [contentsOf(project.root), gitStateIn(project)]
    await runSteps(project, [write("one.txt", "1")], { task: { text: "One" } })
    const afterOne = stateOf()
    await runSteps(project, [shell("git branch -D old; rm dev.db one.txt")], { task: { text: "Two" } })
    await runSteps(project, [shell("git commit -qam three; touch three.txt")], { task: { text: "Three" } })
    project.write("notes.md", "written since")
    const atEnd = stateOf()

    const { stdout } = await loop(project, ["rewind"])
    expect(stdout).toMatch(/^1 .*Before "Three"\n1\.1 .*changed three.txt\n2 .*Before "Two"\n.*\n3 .*Before "One"/m)
    const done = await loop(project, ["rewind", "2", "--json"])
    expect(done.json()).toMatchObject({ status: "rewound", files: ["dev.db", "notes.md", "one.txt", "three.txt"] })
    expect(stateOf()).toEqual(afterOne)
    expect((await rewind(project, "2")).status).toBe("nothing")
    await undo(project)
    expect(stateOf()).toEqual(atEnd)
  })

  it("can still be taken back after another task", async () => {
    const project = makeProject()
    await runSteps(project, [write("a.txt", "agent")])
    project.write("a.txt", "mine")
    await rewind(project, "1")
    await runSteps(project, [write("b.txt", "b")])
    await rewind(project, "2.2")
    expect([project.read("a.txt"), project.has("b.txt")]).toEqual(["mine", false])
  })

  it("removes a new ignored file that has since come into view", async () => {
    const project = makeProject({ ".gitignore": "*.db\n" })
    project.write("a.db", "mine")
    await runSteps(project, [shell("rm a.db .gitignore; mkdir a.db; touch a.db/inner")])
    await rewind(project, "1")
    expect(project.read("a.db")).toBe("mine")
  })

  it("leaves the user's own commits, unless forced", async () => {
    const project = makeProject()
    await runSteps(project, [write("a.txt", "agent")])
    project.commit("mine")
    const subject = () => project.git("log", "-1", "--format=%s").trim()
    await rewind(project, "1")
    expect([project.has("a.txt"), subject()]).toEqual([false, "mine"])
    await rewind(project, "1", { force: true })
    expect([project.git("status", "--short"), subject()]).toEqual(["", "start"])
  })

  it("takes back an isolated task's merge, and nothing that its checkpoint lacks", async () => {
    const project = projectInUse()
    const original = contentsOf(project.root)
    await isolated(project, [write("a.txt", "agent")])
    expect((await rewind(project, "1")).files).toEqual(["a.txt"])
    expect(contentsOf(project.root)).toEqual(original)
  })

  it("says what is wrong, and changes nothing", async () => {
    const project = makeProject({ ".gitignore": "*.o\n", a: "file" })
    await expect(rewind(project, "1")).rejects.toThrow("No task has run here yet")
    await runSteps(project, [shell("rm a; mkdir a; touch a/b.o")])
    for (const name of ["0", "2", "-1", "one", "1.", "1e0"])
      await expect(rewind(project, name)).rejects.toThrow("from 1 to 1")
    await expect(rewind(project, "1.9")).rejects.toThrow("Task 1 has 1 step")
    expect(await rewind(project, "1")).toMatchObject({ status: "stopped", files: ["a"] })

    const store = Object.keys(contentsOf(project.loopHome)).find((path) => path.endsWith("snapshots/HEAD"))
    for (const name of ["objects", "index"])
      rmSync(`${project.loopHome}/${store.slice(0, -4)}${name}`, { recursive: true })
    await expect(rewind(project, "1")).rejects.toThrow("snapshots.max_mb")
  })
})

describe("/rewind and /diff all", () => {
  /** Runs the lines in the REPL. Each task `add NAME` writes a file of that name. */
  const converse = async (project, ...lines) => {
    const agent = ({ messages }) => {
      const name = /add (\w+)/.exec(messages.at(-1).content)?.[1]
      return messages.at(-1).role === "user" && name ? write(name, `${name}\n`) : "Done."
    }
    const server = await modelServer({ agent })
    const { stdout, stderr } = await loop(project, ["repl", "--no-judge", ...server.flags], { input: lines.join("\n") })
    return { output: stdout + stderr, told: JSON.stringify(server.requests.agent.at(-1).messages.slice(1)) }
  }

  it("take back the files and the conversation, which stays saved", async () => {
    const project = makeProject()
    const { output, told } = await converse(
      project,
      "add one",
      "add two",
      "/diff all",
      "/rewind 1",
      "add three",
      "/rewind",
    )
    expect(output).toMatch(/\+one[\s\S]*\+two/)
    expect(["one", "two", "three"].map(project.has)).toEqual([true, false, true])
    expect([told.includes("add one"), told.includes("two")]).toEqual([true, false])
    expect(output).toMatch(/^1 .*"add three"\n.*\n2 .*"add one"/m)

    const [wayBack] = /\/session load \S+/.exec(output)
    expect((await converse(project, wayBack, "Go on.")).told).toContain("add two")
  })

  it("take back either alone", async () => {
    const project = makeProject()
    const lines = [
      "add one",
      "add two",
      "/rewind 1 conversation",
      "/rewind 1 all",
      "add three",
      "/rewind 1 files",
      "Go on.",
    ]
    const { output, told } = await converse(project, ...lines)
    expect(["one", "two", "three"].map(project.has)).toEqual([true, true, false])
    expect(told).toMatch(/^(?!.*add two).*add three.*The user ran \/rewind/)
    expect(output).toContain("Usage: /rewind")
  })
})
