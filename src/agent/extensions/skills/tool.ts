import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { closest } from "fastest-levenshtein"
import { visibleNames } from "../../../config/files.ts"
import { Environment } from "../../../domain/Environment.ts"
import { join } from "../../../domain/path.ts"
import { bullets, oneLine, paragraphs } from "../../../domain/text.ts"
import { exists, reasonOf } from "../../../host/files.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { isSensitive } from "../../../host/sensitive.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { redirect } from "../../tools/files/access.ts"
import { fittingStart } from "../../tools/limits.ts"
import { makeTool, ToolError } from "../../tools/Tool.ts"
import { isSkillFile, type Skill } from "./Skill.ts"

/** Characters for all descriptions together: every request pays for them. */
const PROMPT_BUDGET = 16_000
const MIN_DESCRIPTION = 60
const MAX_DESCRIPTION = 1024
const MAX_FILES = 100

export const skillsSection = (skills: ReadonlyArray<Skill>): string => {
  const share = Math.min(MAX_DESCRIPTION, Math.max(MIN_DESCRIPTION, Math.floor(PROMPT_BUDGET / skills.length)))
  const lines = skills.map(({ name, description }) => `${name}: ${oneLine(description.slice(0, share + 1), share)}`)
  return `Skills. When one fits the task, load it with the skill tool first, and follow it:\n${bullets(lines)}`
}

/** The files that come with a skill, the nearest first. */
export const companionFiles = Effect.fnUntraced(function* ({ folder }: Skill) {
  const files: Array<string> = []
  const queue = (yield* visibleNames(folder)).filter((name) => !isSkillFile(name) && name !== "node_modules")
  for (const path of queue) {
    if (files.length === MAX_FILES || queue.length > 20 * MAX_FILES) return [...files, "…"]
    const inner = yield* visibleNames(join(folder, path))
    if (inner.length === 0) files.push(path)
    queue.push(...inner.slice(0, MAX_FILES).map((name) => join(path, name)))
  }
  return files
})

/** What the model reads on loading a skill. The folder comes first, so that it is there even if the rest is cut. */
export const skillText = Effect.fnUntraced(function* (skill: Skill) {
  const files = yield* companionFiles(skill)
  return paragraphs(
    `Skill ${skill.name}. Its relative paths start from ${skill.folder}`,
    files.length > 0 && `Its files: ${files.join(", ")}`,
    skill.body().replace(/\$\{CLAUDE_SKILL_DIR\}/g, () => skill.folder),
  )
})

/** Links stay links, so that nothing outside the folder is copied. */
const copyExcept = (
  isLeftOut: (path: string) => boolean,
  from: string,
  to: string,
): Effect.Effect<void, PlatformError, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    if (isLeftOut(from)) return
    const target = yield* Effect.orElseSucceed(fs.readLink(from), () => undefined)
    if (target !== undefined) return yield* fs.symlink(target, to)
    const { type } = yield* fs.stat(from)
    if (type === "File") yield* fs.copyFile(from, to)
    if (type !== "Directory") return
    yield* fs.makeDirectory(to, { recursive: true })
    for (const name of yield* fs.readDirectory(from)) yield* copyExcept(isLeftOut, join(from, name), join(to, name))
  })

/** A copy of the project lacks a skill that git ignores, so that one's files are put where commands can read them. */
const withinReach = Effect.fnUntraced(function* (skill: Skill) {
  const workspace = yield* Workspace
  const folder = redirect(workspace, skill.folder)
  if (yield* exists(folder)) return { ...skill, folder }
  const env = yield* Environment
  const lent = join((yield* Scratch).folder("output"), "skills", skill.name)
  if (!(yield* exists(lent)))
    yield* (yield* FileSystem).realPath(skill.folder).pipe(
      Effect.flatMap((real) => copyExcept((path) => isSensitive(path, workspace.root, env), real, lent)),
      Effect.mapError((error) => new ToolError({ message: `Could not load ${skill.name}: ${reasonOf(error)}` })),
    )
  return { ...skill, folder: lent }
})

export const skillTool = (skills: ReadonlyArray<Skill>) =>
  makeTool({
    name: "skill",
    description: "Load a listed skill's instructions.",
    parameters: Schema.Struct({ name: Schema.String }),
    readOnly: true,
    run: Effect.fn("skill")(function* ({ name }) {
      const skill = skills.find((each) => each.name === name.trim().toLowerCase())
      if (!skill) {
        const names = skills.map((each) => each.name)
        return yield* new ToolError({ message: `There is no skill "${name}". Did you mean "${closest(name, names)}"?` })
      }
      const text = yield* skillText(yield* withinReach(skill))
      const start = fittingStart(text)
      return start === text ? text : `${start}\n[… read the rest in the skill's SKILL.md …]`
    }),
  })
