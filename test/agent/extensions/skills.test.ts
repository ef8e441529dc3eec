import { accessSync, chmodSync, constants, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { runCalls, skillFile, writeAtHome } from "./support.ts"

/** No mistake in a test can make git leave this machine. */
const skills = (project, ...words) => loop(project, ["skills", ...words], { env: { GIT_ALLOW_PROTOCOL: "file" } })
const installed = (project) => {
  const folder = join(project.home, ".agents/skills")
  return existsSync(folder) ? readdirSync(folder) : []
}

describe("finding and loading skills", () => {
  it("finds the project's, the user's and those of named npm dependencies, the first of a name winning", async () => {
    const project = makeProject({
      ".agents/skills/a/SKILL.md": skillFile("a"),
      ".claude/skills/group/B Skill/skill.md": "\ufeff---\r\nDescription: Use when: x\r\n---\r\nBody\r\n",
      ".claude/skills/broken/SKILL.md": "# No front matter",
      ".claude/skills/wide/SKILL.md": Buffer.from(skillFile("wide"), "utf16le"),
      "package.json": JSON.stringify({ devDependencies: { "@scope/kit": "1" } }),
      "node_modules/@scope/kit/skills/d/SKILL.md": skillFile("d"),
      "node_modules/unnamed/skills/e/SKILL.md": skillFile("e"),
    })
    writeAtHome(project, ".claude/skills/a/SKILL.md", skillFile("a", "Another.", "Other steps."))
    writeAtHome(project, ".agents/skills/c/SKILL.md", skillFile("c"))

    expect((await skills(project, "--json")).json()).toMatchObject([
      { name: "a", source: "project", description: "About a." },
      { name: "b-skill", source: "project", description: "Use when: x" },
      { name: "c", source: "home" },
      { name: "d", source: "npm" },
    ])
    const status = (await loop(project, ["status", "--json", "-m", "echo"])).json()
    expect(status.skills).toBe(4)
    expect(status.problems.join("\n")).toMatch(/broken.*needs a `description:`.*wide.*Save it as UTF-8.*same name/s)
  })

  it("shows the model a skill's body only once it asks, and lets it read and run the other files", async () => {
    const project = makeProject({
      ".claude/skills/deploy/SKILL.md": "---\ndescription: Ship.\ndisable-model-invocation: true\n---\nShip it.",
    })
    writeAtHome(project, ".agents/skills/pdf/SKILL.md", skillFile("pdf", "For PDFs.", "Run scripts/go.sh"))
    writeAtHome(project, ".agents/skills/pdf/scripts/go.sh", "echo ran-$((1 + 1))")
    const script = join(project.home, ".agents/skills/pdf/scripts/go.sh")
    const run = await runCalls(project, [
      call("skill", { name: "PDF" }),
      call("read", { path: script }),
      call("shell", { command: `sh ${script}` }),
      call("skill", { name: "deploy" }),
    ])

    expect(run.system).toContain("- pdf: For PDFs.")
    expect(run.system).not.toMatch(/go\.sh|deploy/)
    expect(run.results[0]).toMatch(/\.agents\/skills\/pdf\n.*Its files: scripts\/go.sh.*Run scripts\/go.sh/s)
    expect(run.results.slice(1)).toEqual([
      "1\techo ran-$((1 + 1))",
      expect.stringContaining("ran-2"),
      expect.stringContaining('no skill "deploy"'),
    ])
  })

  it("offers no skill tool without skills, though --tools may name it", async () => {
    const run = await runCalls(makeProject(), [], { flags: ["--tools", "read,skill,fetch,web_search"] })
    expect(run).toMatchObject({ code: 0, tools: ["read"] })
    expect(run.system).not.toContain("Skills")
  })

  it("names all of 200 skills, with their descriptions cut to a budget", async () => {
    const files = Array.from({ length: 200 }, (_, n) => [
      `.agents/skills/s${n}/SKILL.md`,
      skillFile(`s${n}`, "x".repeat(900)),
    ])
    const { system } = await runCalls(makeProject(Object.fromEntries(files)), [])
    expect(system.match(/^- s\d+: x/gm)).toHaveLength(200)
    expect(system.length).toBeLessThan(20_000)
  })
})

describe("adding and removing skills", () => {
  const makeRemote = () =>
    makeProject({
      "skills/pdf/SKILL.md": skillFile("pdf"),
      "skills/pdf/scripts/go.sh": "#!/bin/sh\n",
      "skills/page/SKILL.md": "<html>404: Not Found</html>",
      "skills/climber/SKILL.md": skillFile("../../up"),
      "common/notes.md": "Notes.",
    })

  it("installs a whole folder at a recorded commit, and keeps a copy on removing it", async () => {
    const [project, remote] = [makeProject(), makeRemote()]
    chmodSync(remote.path("skills/pdf/scripts/go.sh"), 0o755)
    symlinkSync("../../common/notes.md", remote.path("skills/pdf/notes.md"))
    remote.commit()
    const commit = remote.git("rev-parse", "HEAD").trim()
    remote.write("skills/pdf/SKILL.md", skillFile("pdf", "Newer."))
    remote.commit()

    const { folder } = (await skills(project, "add", `file://${remote.root}#${commit}`, "pdf", "--json")).json()
    expect(readFileSync(join(folder, "notes.md"), "utf8")).toBe("Notes.")
    accessSync(join(folder, "scripts/go.sh"), constants.X_OK)
    expect((await skills(project, "info", "pdf", "--json")).json()).toMatchObject({
      description: "About pdf.",
      files: ["notes.md", "scripts/go.sh"],
      origin: { commit, path: "skills/pdf" },
    })
    expect((await skills(project, "add", remote.root, "pdf")).stderr).toContain("is there already")

    writeAtHome(project, ".agents/skills/pdf/mine.md", "My edit.")
    const { kept } = (await skills(project, "remove", "pdf", "--json")).json()
    expect(installed(project)).toEqual([])
    expect(readFileSync(join(kept, "mine.md"), "utf8")).toBe("My edit.")
    expect(project.git("status", "--porcelain")).toBe("")
    expect(readdirSync(project.temp)).toEqual([])
  })

  it("takes a catalog name or a GitHub page, and installs into the project when asked", async () => {
    const [project, remote] = [makeProject(), makeRemote()]
    remote.git("config", "uploadpack.allowFilter", "true")
    writeAtHome(
      project,
      ".gitconfig",
      `[url "file://${remote.root}"]\ninsteadOf = https://github.com/anthropics/skills`,
    )
    expect((await skills(project, "search", "PDF", "--json")).json()).toMatchObject([{ name: "pdf" }])
    expect((await skills(project, "add", "pdf", "--project")).code).toBe(0)
    expect(project.has(".agents/skills/pdf/scripts/go.sh")).toBe(true)

    await skills(project, "add", "https://github.com/anthropics/skills/blob/main/skills/climber/SKILL.md")
    expect(installed(project)).toEqual(["up"])
  })

  it("installs a repository that is one skill, without its .git", async () => {
    const [project, remote] = [makeProject(), makeProject({ "SKILL.md": skillFile("solo") })]
    const { folder } = (await skills(project, "add", remote.root, "--json")).json()
    expect(readdirSync(folder)).toEqual([".origin.json", "SKILL.md"])
  })

  it("installs nothing that is not one valid skill, and says why", async () => {
    const [project, remote] = [makeProject(), makeRemote()]
    symlinkSync(remote.home, remote.path("skills/pdf/outside"))
    remote.commit()
    for (const [words, reason] of [
      [[remote.root], "several skills. Name one after the URL: skills/climber, skills/page, skills/pdf"],
      [[remote.root, "page"], "skills/page/SKILL.md: it needs a `description:`"],
      [[remote.root, "../common"], 'has no skill "../common"'],
      [[remote.root, "pdf"], "the link skills/pdf/outside does not lead to a file of the repository"],
      [[`file://${remote.base}/nothing`], "Could not fetch"],
      [["pfd"], 'Did you mean "pdf"?'],
    ]) {
      expect(await skills(project, "add", ...words)).toMatchObject({ code: 2, stderr: expect.stringContaining(reason) })
    }
    expect(installed(project)).toEqual([])
  })

  it("removes only what is a skill's name, and of a link only the link", async () => {
    const project = makeProject({ "mine/SKILL.md": skillFile("linked") })
    writeAtHome(project, ".agents/skills/a/SKILL.md", skillFile("a"))
    symlinkSync(project.path("mine"), join(project.home, ".agents/skills/linked"))
    for (const name of ["..", "a/.."]) expect((await skills(project, "remove", name)).code).toBe(2)

    expect((await skills(project, "remove", "linked")).code).toBe(0)
    expect(installed(project)).toEqual(["a"])
    expect(project.has("mine/SKILL.md")).toBe(true)
  })
})
