import { lstatSync, symlinkSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"

const learnedIn =
  (project) =>
  (...words) =>
    loop(project, ["learned", ...words])

describe("loop learned", () => {
  it("adds, forgets and rolls back, and keeps every generation", async () => {
    const learned = learnedIn(makeProject())
    const inUse = async () => (await learned("--json")).json()
    expect(await inUse()).toMatchObject({ generation: 0, lessons: [], draft: [] })

    await learned("add", "Use", "tabs.")
    await learned("add", "- No\n\u001b[31mred.")
    expect((await learned()).stdout).toMatch(/^Rules\n1\. Use tabs\.\n +from you on .*back 0 times\n2\. No red\.\n/)
    expect((await learned("forget", "1")).stdout).toContain("- Use tabs.\nGeneration 3")
    await learned("rollback")
    expect(await inUse()).toMatchObject({ generation: 2, lessons: [{ text: "Use tabs." }, { text: "No red." }] })
    await learned("rollback", "0")
    await learned("add", "Afresh.")
    expect((await learned("log", "--json")).json()).toMatchObject([
      { generation: 1, added: ["Use tabs."] },
      { generation: 2 },
      { generation: 3, origin: "forgotten", removed: ["Use tabs."] },
      { generation: 4, parent: 0, added: ["Afresh."] },
    ])
  })

  it("loses no lesson when several processes add at once", async () => {
    const learned = learnedIn(makeProject())
    await Promise.all(["a", "b", "c", "d"].map((text) => learned("add", text)))
    expect((await learned("--json")).json().lessons).toHaveLength(4)
  })

  it.each([
    [["add"], "needs some text"],
    [["add", "x".repeat(301)], "at most 300"],
    [["add", "A.", "--check", " "], "needs a command"],
    [["forget", "0"], "no lesson 0"],
    [["forget", "one"], "forget N"],
    [["accept"], "no draft"],
    [["rollback"], "none came before"],
    [["rollback", "9"], "no generation 9"],
  ])("refuses %j", async (words, why) => {
    const result = await learnedIn(makeProject({}, { git: false }))(...words)
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(why) })
  })
})

describe("loop learned export", () => {
  it("replaces only its own block, through a link, and keeps every other byte", async () => {
    const own = Buffer.from("\xef\xbb\xbf# Notes\r\ncaf\xe9\r\n", "latin1")
    const project = makeProject({ "CLAUDE.md": own })
    symlinkSync("CLAUDE.md", project.path("AGENTS.md"))
    const learned = learnedIn(project)
    await learned("add", "Café costs $& <!-- loop:lessons:end -->")
    await learned("export", "AGENTS.md")
    project.write("CLAUDE.md", Buffer.concat([project.bytes("CLAUDE.md"), Buffer.from("After.\r\n")]))
    await learned("add", "Second.")
    expect(await learned("export", "AGENTS.md")).toMatchObject({ code: 0 })

    expect(project.bytes("CLAUDE.md").subarray(0, own.length)).toEqual(own)
    const text = project.read("CLAUDE.md")
    expect(text.match(/Café costs \$&/g)).toHaveLength(1)
    expect(text).toMatch(/- Second\.\r\n<!-- loop:lessons:end -->\r\nAfter\.\r\n$/)
    expect(lstatSync(project.path("AGENTS.md")).isSymbolicLink()).toBe(true)
  })

  it("makes a skill that loads", async () => {
    const project = makeProject()
    await learnedIn(project)("export", ".agents/skills/house-rules/SKILL.md")
    expect((await loop(project, ["skills"])).stdout).toMatch(/house-rules.*Lessons learned/s)
  })

  it("leaves a file with half a block as it is", async () => {
    const text = "<!-- loop:lessons:start -->\nMy own words.\n"
    const project = makeProject({ "AGENTS.md": text })
    expect(await learnedIn(project)("export", "AGENTS.md")).toMatchObject({ code: 2 })
    expect(project.read("AGENTS.md")).toBe(text)
  })
})
