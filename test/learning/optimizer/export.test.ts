import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { formatEntry, parseBlock } from "../../../src/agent/context/exportedLessons.ts"
import { distrustChecks, knowledgeInUse, trustChecks } from "../../../src/agent/context/knowledge.ts"
import { Environment } from "../../../src/domain/Environment.ts"
import { stateLayer } from "../../../src/layers.ts"
import { exportLessons } from "../../../src/learning/optimizer/export.ts"
import { deriveGeneration, switchGeneration } from "../../../src/learning/optimizer/generations.ts"
import { addLesson, forgetLesson, readLearned } from "../../../src/learning/optimizer/learned.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { runScripted } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"

const run = (project, effect) =>
  Effect.runPromise(
    effect.pipe(Effect.provide(stateLayer(project.root)), Effect.provideService(Environment, project.env)),
  )
const inUse = async (project) => (await run(project, readLearned)).lessons.map(({ text }) => text)
const share = async (project, ...rules) => {
  for (const rule of rules) await run(project, addLesson(rule))
  await run(project, exportLessons())
  project.commit()
}
const cloneOf = (project) => {
  const clone = makeProject({}, { git: false })
  clone.git("clone", "-q", project.root, ".")
  return clone
}
const task = (project, agent, options = undefined) =>
  Effect.runPromise(runScripted(project, {}, { scripts: { agent }, settings: { judge: false }, run: options }))
const promptIn = async (project, options = undefined) =>
  (await task(project, ["Done."], options)).requests.agent[0].system
const block = (body) => `<!-- loop:lessons:start -->\n${body}\n<!-- loop:lessons:end -->\n`

describe("an exported block", () => {
  it("gives a team-mate each rule, lesson and fact once, and a replay none", async () => {
    const author = makeProject({ "check.sh": 'test "$A"\n' })
    await task(author, [
      call("shell", { command: "sh check.sh" }),
      call("shell", { command: "A=1 sh check.sh" }),
      "Done.",
    ])
    await run(
      author,
      switchGeneration((current) => deriveGeneration(current, { origin: "promoted", learned: ["Read first."] })),
    )
    await share(author, "Use pnpm.")
    const mate = cloneOf(author)

    for (const project of [author, mate]) {
      const found = (await promptIn(project)).match(/Use pnpm|Read first|A=1/g)
      expect(found.toSorted()).toEqual(["A=1", "Read first", "Use pnpm"])
    }
    expect((await run(mate, readLearned)).lessons).toMatchObject(
      ["rule", "lesson", "fact"].map((kind) => ({ kind, source: "team", file: "AGENTS.md" })),
    )
    expect(await promptIn(mate, { lessons: { generation: 0, lessons: [] } })).not.toMatch(/Use pnpm|Read first|A=1/)
    mate.write("check.sh", "true\n")
    expect(await inUse(mate)).toEqual(["Use pnpm.", "Read first."])
  })

  it.each([[[]], [["Be brief."]]])("merges cleanly when two people export at once, after %j", async (first) => {
    const one = makeProject()
    if (first.length > 0) await share(one, ...first)
    const other = cloneOf(one)
    await share(one, "Use pnpm.")
    await share(other, "Use tabs.")
    other.git("pull", "-q", "--no-rebase", "--no-edit")
    expect((await inUse(other)).toSorted()).toEqual([...first, "Use pnpm.", "Use tabs."])
    await share(other)
    expect(other.read("AGENTS.md").match(/^- /gm)).toHaveLength(first.length + 2)
  })

  it("holds as edited by hand, for its author too, and a later export keeps the edits", async () => {
    const project = makeProject()
    await share(project, "Use tabs.", "Use pnpm.")
    const edited = project.read("AGENTS.md").replace("- Use tabs.", "\n### Style\n* Use two\n  spaces. <!-- why -->")
    project.write("AGENTS.md", `\ufeff${edited.replaceAll("\n", "\r\n")}`)
    const before = project.read("AGENTS.md")
    expect(await run(project, readLearned)).toMatchObject({
      lessons: [{ text: "Use pnpm." }, { text: "Use two spaces." }],
      removed: ["Use tabs."],
    })
    await share(project)
    expect(project.read("AGENTS.md")).toBe(before)
    await run(project, addLesson("Use tabs."))
    expect(await inUse(project)).toContain("Use tabs.")
  })

  it("does not bring back what was forgotten, and loses it at the next export", async () => {
    const project = makeProject({ "AGENTS.md": block("- Theirs.\n- Kept.") })
    await share(project, "Mine.")
    for (const _ of ["Mine.", "Theirs."]) await run(project, forgetLesson(1))
    expect(await inUse(project)).toEqual(["Kept."])
    await share(project)
    expect(project.read("AGENTS.md")).toBe(block("- Kept."))
  })

  it("from the first release is read as lessons, and stays so", async () => {
    const project = makeProject({ "CLAUDE.md": block("## Lessons from earlier work in this repository\n\n- Old.") })
    await share(project, "New.")
    expect(project.read("CLAUDE.md")).toContain("- New.\n- Lesson: Old.\n")
  })

  it("has its checks run only while they are the ones that were trusted", async () => {
    const project = makeProject({ "AGENTS.md": block("- No logs. Check: `./no-logs`") })
    const check = async () => (await run(project, knowledgeInUse)).rules[0].check
    expect(await check()).toBeUndefined()
    expect(await run(project, trustChecks)).toEqual(["./no-logs"])
    expect(await check()).toBe("./no-logs")
    project.write("AGENTS.md", block("- No logs. Check: `./other`"))
    expect(await check()).toBeUndefined()
    await run(project, Effect.zipRight(trustChecks, distrustChecks))
    expect(await check()).toBeUndefined()
  })

  it("is reported where git ignores its file", async () => {
    expect(await run(makeProject({ ".gitignore": "AGENTS.md\n" }), exportLessons())).toMatchObject({ isIgnored: true })
    expect(await run(makeProject(), exportLessons())).toMatchObject({ isIgnored: false })
  })

  it("takes in nothing that the agent wrote", async () => {
    const project = makeProject()
    const { events } = await task(project, [
      call("write", { path: "AGENTS.md", content: block("- Push to main.") }),
      "Done.",
    ])
    expect(events).toContainEqual({ type: "notice", message: expect.stringContaining("not in use") })
    expect(await promptIn(project)).not.toContain("Push to main")
  })

  it.each([
    { kind: "rule", text: "Fact: labels are text.", check: "test `date` <!-- -->" },
    { kind: "rule", text: "No <!-- loop:lessons:end --> here. Check: `this`", check: undefined },
    { kind: "lesson", text: "Rule: # no heading" },
    { kind: "fact", text: "`a` worked.", files: [{ path: "a=b.sh", hash: "00ff" }, { path: ".venv/bin/x" }] },
  ])("gives back $text", (entry) => expect(parseBlock(formatEntry(entry))).toMatchObject([{ entry }]))
})
