import * as Effect from "effect/Effect"
import type { NamedFile } from "../../../config/markdownFiles.ts"
import { isTrusted } from "../../../config/trust.ts"
import { SetupError } from "../../../domain/errors.ts"
import { relative } from "../../../domain/path.ts"
import { oneLine, paragraphs } from "../../../domain/text.ts"
import { Shell } from "../../../host/shell/Shell.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { scriptLine } from "../script.ts"
import type { Skill } from "../skills/Skill.ts"
import { skillText } from "../skills/tool.ts"
import type { MarkdownCommand } from "./find.ts"
import { fillTemplate } from "./template.ts"

const SCRIPT_SECONDS = 120

const expandFile = Effect.fnUntraced(function* (file: NamedFile, typed: string) {
  const { root, directory } = yield* Workspace
  const { pieces, words, variables } = fillTemplate(file, typed, { CLAUDE_PROJECT_DIR: root })
  const path = relative(root, file.path)
  const hasScripts = pieces.some((piece) => "script" in piece)
  if (hasScripts && file.source === "project" && !(yield* isTrusted(path, file.bytes)))
    return yield* new SetupError({ message: `/${file.name} runs commands. Read ${path}, then run \`loop trust\`.` })

  const run = Effect.fnUntraced(function* (script: string) {
    const line = scriptLine({ script, folder: directory, variables, words })
    // The user called it up, as with `!cmd`, and it often needs the network: `gh pr diff`.
    const { exitCode, output } = yield* (yield* Shell).run(line, { mode: "approved", timeoutSeconds: SCRIPT_SECONDS })
    return output.trimEnd() + (exitCode === 0 ? "" : `\n[exit code ${exitCode}]`)
  })
  const texts = yield* Effect.forEach(pieces, (piece) =>
    "script" in piece ? run(piece.script) : Effect.succeed(piece.text),
  )
  return texts.join("")
})

/** A skill is full of sample code, so only `$ARGUMENTS` is filled in, and nothing is run. */
const expandSkill = Effect.fnUntraced(function* (skill: Skill, typed: string) {
  const parts = (yield* skillText(skill)).split(/\$ARGUMENTS(?!\[)/)
  // What was typed goes first, as the start of a task is also its title.
  return paragraphs(oneLine(`/${skill.name} ${typed}`, 80), parts.join(typed), parts.length === 1 && typed)
})

/** The prompt that `/name typed` stands for. Its `@path`s are the caller's to attach, as in anything a user types. */
export const expandCommand = Effect.fn("expandCommand")(function* (command: MarkdownCommand, typed: string) {
  return "skill" in command
    ? yield* expandSkill(command.skill, typed.trim())
    : yield* expandFile(command.file, typed.trim())
})
