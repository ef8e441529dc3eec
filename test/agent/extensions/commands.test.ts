import { symlinkSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { expandCommand } from "../../../src/agent/extensions/commands/expand.ts"
import { findCommands } from "../../../src/agent/extensions/commands/find.ts"
import { fillTemplate } from "../../../src/agent/extensions/commands/template.ts"
import { parseFrontMatter } from "../../../src/config/frontMatter.ts"
import { grantTrust } from "../../../src/config/trust.ts"
import { testLayer } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"
import { skillFile, writeAtHome } from "./support.ts"

const within = (project, effect) => Effect.runPromise(Effect.provide(effect, testLayer(project).layer))
const expand = (project, name, typed = "") =>
  within(
    project,
    Effect.flatMap(findCommands, ({ commands }) =>
      expandCommand(
        commands.find((command) => command.name === name),
        typed,
      ),
    ),
  )
const fill = (file, typed) =>
  fillTemplate(parseFrontMatter(file), typed)
    .pieces.map((piece) => piece.text ?? "<script>")
    .join("")

describe("a command's template", () => {
  it.each([
    ["Fix $ARGUMENTS.", "a  b", "Fix a  b."],
    ["$0 then $1", "a 'b c'", "a then b c"],
    ["$1 then $2", "don't stop", "don't then stop"],
    ["$ARGUMENTS[1] $1", "a b", "b b"],
    ["---\narguments: [issue, branch]\n---\n$branch for $issue, $HOME", "7 main", "main for 7, $HOME"],
    ["It costs \\$1, $1.50 or $5.", "a", "It costs $1, $1.50 or $5.\n\na"],
    ["Review.", "", "Review."],
    ["Wow!`x` !`date`\n```!\nls\n```\nend", "", "Wow!`x` <script>\n<script>\nend"],
  ])("fills %j with %j", (file, typed, expected) => expect(fill(file, typed)).toBe(expected))

  it("inserts arguments as they are, whatever they hold", () => {
    const bit = FastCheck.constantFrom("$&", "$'", "$$", "$1", "$ARGUMENTS", " !`id`", "\\", "a", " ")
    FastCheck.assert(
      FastCheck.property(FastCheck.array(bit), (bits) => fill("<$ARGUMENTS>", bits.join("")) === `<${bits.join("")}>`),
      { seed: 1 },
    )
  })
})

describe("Markdown commands", () => {
  it("come from the project, the home folder and skills", async () => {
    const project = makeProject({
      ".claude/commands/Git/Ship.MD": "\ufeff---\r\nargument-hint: [a] [b]\r\n---\r\n# Ship it\r\n",
      ".claude/commands/review.md": "The project's.",
      ".claude/commands/empty.md": "",
      ".agents/skills/pdf/SKILL.md": skillFile("pdf", "PDFs.", "awk '{print $1}' !`date`"),
      ".env": "TOKEN=1",
    })
    symlinkSync("../../.env", project.path(".claude/commands/leak.md"))
    writeAtHome(project, ".claude/commands/review.md", "The user's.")
    const { commands, problems } = await within(project, findCommands)

    expect(commands).toMatchObject([
      { name: "git:ship", description: "Ship it", argumentHint: "[a] [b]" },
      { name: "pdf", description: "PDFs." },
      { name: "review", description: "The project's." },
    ])
    expect(problems.join()).toMatch(/leak.md.*secrets.*empty.md: it has no prompt/)
    expect(await expand(project, "review")).toBe("The project's.")
    expect(await expand(project, "pdf", "merge")).toContain("awk '{print $1}' !`date`\n\nmerge")
  })

  it("run a project's scripts only while its file is trusted", async () => {
    const project = makeProject({ ".claude/commands/go.md": "Got !`touch ran; echo yes; exit 3`" })
    await expect(expand(project, "go")).rejects.toThrow("then run `loop trust`")
    expect(project.has("ran")).toBe(false)

    await within(project, grantTrust)
    expect(await expand(project, "go")).toBe("Got yes\n[exit code 3]")
    project.write(".claude/commands/go.md", "!`echo changed`")
    await expect(expand(project, "go")).rejects.toThrow("then run `loop trust`")
  })

  it("give a script its arguments as text, never as code", async () => {
    const project = makeProject()
    writeAtHome(project, ".claude/commands/say.md", '!`echo "$ARGUMENTS"` | !`echo $1`')
    expect(await expand(project, "say", "it's; $(touch ran)")).toBe("it's; $(touch ran) | it's;")
    expect(project.has("ran")).toBe(false)
  })
})
