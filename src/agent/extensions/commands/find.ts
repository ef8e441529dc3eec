import * as Effect from "effect/Effect"
import { listField, type MarkdownDocument } from "../../../config/frontMatter.ts"
import { loadMarkdownFolder, type NamedFile } from "../../../config/markdownFiles.ts"
import { COMMANDS } from "../../../config/trust.ts"
import { oneLine } from "../../../domain/text.ts"
import { findSkills } from "../skills/find.ts"
import type { Skill } from "../skills/Skill.ts"

/** A slash command that stands for a prompt: a file in `.claude/commands`, or a skill. */
export type MarkdownCommand = {
  /** Without the slash. */
  readonly name: string
  readonly description: string
  /** How its arguments are shown, such as `[issue]`. */
  readonly argumentHint: string
} & ({ readonly file: NamedFile } | { readonly skill: Skill })

const describe = (fields: MarkdownDocument["fields"], body = "") => ({
  description: oneLine(fields.description || (body.split("\n", 1)[0] ?? "").replace(/^#+/, ""), 100),
  argumentHint: oneLine(fields["argument-hint"] ?? listField(fields.arguments).join(" "), 60),
})

/** Every command, by name. A skill wins over a file of the same name. */
export const findCommands = Effect.gen(function* () {
  const { files, problems } = yield* loadMarkdownFolder(COMMANDS)
  const { skills } = yield* findSkills
  const all: Array<MarkdownCommand> = [
    ...files
      .filter(({ body }) => body !== "")
      .map((file) => ({ name: file.name, ...describe(file.fields, file.body), file })),
    ...skills
      .filter(({ fields }) => !/^(false|no|off)$/i.test(fields["user-invocable"] ?? ""))
      .map((skill) => ({ name: skill.name, ...describe(skill.fields), skill })),
  ]
  const byName = new Map(all.map((command) => [command.name, command]))
  const empty = files.filter(({ body }) => body === "").map(({ path }) => `${path}: it has no prompt.`)
  return {
    commands: [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    problems: [...problems, ...empty],
  }
})
