import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Instructions } from "../../../src/agent/context/Instructions.ts"
import { Environment } from "../../../src/domain/Environment.ts"
import { Events } from "../../../src/domain/Event.ts"
import { stateLayer } from "../../../src/layers.ts"
import { makeProject } from "../../support/project.ts"

const load = async (project, { folder = ".", env = {}, sections = [] } = {}) => {
  const notices = []
  const { files, systemPrompt } = await Instructions.pipe(
    Effect.provide(Instructions.layer(undefined, sections)),
    Effect.provide(stateLayer(project.path(folder))),
    Effect.provideService(Environment, { ...project.env, ...env }),
    Effect.provideService(Events, ({ message }) => Effect.sync(() => notices.push(message))),
    Effect.runPromise,
  )
  return { files, paths: files.map(({ path }) => path), prompt: systemPrompt(["A lesson."]), notices }
}

describe("AGENTS.md and CLAUDE.md", () => {
  it("load from the root down to the working folder, before other sections and the lessons", async () => {
    const project = makeProject({
      "AGENTS.md": "Root.",
      ".claude/CLAUDE.md": "Hidden.",
      "CLAUDE.local.md": "Local.",
      "app/CLAUDE.md": "App.",
      "app/deeper/AGENTS.md": "Deeper.",
      "other/AGENTS.md": "Other.",
    })
    writeFileSync(join(project.base, "AGENTS.md"), "Above.")
    const { paths, prompt } = await load(project, { folder: "app", sections: ["Skills."] })
    expect(paths).toEqual(["AGENTS.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "app/CLAUDE.md"])
    expect(prompt).toMatch(/Root\..*App\..*Skills\..*A lesson\./s)
  })

  it.each(["a link", "a copy", "an import"])("count once when one is %s of the other", async (kind) => {
    const project = makeProject({ "AGENTS.md": "Use tabs.\n" })
    if (kind === "a link") symlinkSync("AGENTS.md", project.path("CLAUDE.md"))
    else project.write("CLAUDE.md", kind === "a copy" ? "Use tabs.\r\n" : "@AGENTS.md\n")
    expect((await load(project)).files).toEqual([{ path: "AGENTS.md", text: "Use tabs." }])
  })

  it("import from the importing file, four hops deep, but not from code or comments", async () => {
    const chain = [1, 2, 3, 4, 5].map((n) => [`docs/${n}.md`, `Hop ${n}, see @${n + 1}.md and @../CLAUDE.md`])
    const { paths, prompt, notices } = await load(
      makeProject({
        ...Object.fromEntries(chain),
        "my notes.md": "Notes.",
        "no.md": "No.",
        "CLAUDE.md":
          "See @docs/1.md, (@my\\ notes.md).\nUse @types/node, me@no.md and `@no.md`.\n<!-- private\n@no.md -->\n```\n@no.md\n<!-- sample -->\n```",
      }),
    )
    expect(paths).toEqual(["CLAUDE.md", "docs/1.md", "docs/2.md", "docs/3.md", "docs/4.md", "my notes.md"])
    expect(prompt).toContain("<!-- sample -->")
    expect(prompt).not.toContain("private")
    expect(notices).toEqual([])
  })

  it("never bring in a secret or a file from outside, by import or by link", async () => {
    const project = makeProject({
      ".env": "SECRET",
      "deploy.pem": "SECRET",
      ".loop/config.yaml": "# SECRET",
      "AGENTS.md":
        "Token tok-12345678. @.env @deploy.pem @harmless.md @../outside.md @~/notes.md @.git/config @.loop/config.yaml",
    })
    for (const path of [join(project.base, "outside.md"), join(project.home, "notes.md")]) writeFileSync(path, "SECRET")
    symlinkSync(".env", project.path("harmless.md"))
    symlinkSync("../outside.md", project.path("CLAUDE.md"))
    const { paths, prompt, notices } = await load(project, { env: { SOME_API_KEY: "tok-12345678" } })
    expect(paths).toEqual(["AGENTS.md"])
    expect(prompt).not.toMatch(/SECRET|tok-12345678/)
    expect(notices).toHaveLength(8)
    expect(notices.at(-1)).toBe("CLAUDE.md was left out of the prompt: it is outside the repository.")
  })

  it.each(["agents.md", "Agents.md", "AGENTS.MD"])("read as %s, saved on Windows, like a clean file", async (name) => {
    const text = "\uFEFF\r\n# Rules\r\n@docs\\style.md\r\n\r\n"
    const { files } = await load(makeProject({ [name]: text, "docs/style.md": "Tabs." }))
    expect(files.map((file) => file.text)).toEqual(["# Rules\n@docs\\style.md", "Tabs."])
  })

  it("are left out, with the cause, when huge or not text", async () => {
    const project = makeProject({ "AGENTS.md": "x".repeat(300_000), "CLAUDE.md": Buffer.from("Rules", "utf16le") })
    mkdirSync(project.path("CLAUDE.local.md"))
    expect(await load(project)).toMatchObject({
      files: [],
      notices: [expect.stringContaining("200 KB"), expect.stringContaining("not UTF-8")],
    })
  })
})
