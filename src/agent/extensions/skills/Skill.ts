import * as Effect from "effect/Effect"
import { readTextFile, visibleNames } from "../../../config/files.ts"
import { isYes, type MarkdownDocument, parseFrontMatter } from "../../../config/frontMatter.ts"
import { basename } from "../../../domain/path.ts"
import { decodeText } from "../../../domain/text.ts"
import { exists } from "../../../host/files.ts"
import { LESSONS_START, withoutExportedLessons } from "../../context/exportedLessons.ts"

export interface Skill {
  readonly name: string
  readonly description: string
  readonly folder: string
  /** Only a user may call it up, as `/name`. */
  readonly manual: boolean
  readonly fields: MarkdownDocument["fields"]
  /** Decoded when asked for: most skills are never loaded. */
  readonly body: () => string
}

export const isSkillFile = (name: string): boolean => name.toLowerCase() === "skill.md"

/** A name is also a folder and a slash command, so it has no spaces or punctuation but hyphens. */
const asName = (text: string): string =>
  (text.toLowerCase().match(/[a-z\d\u00e0-\u1fff\u3040-\ud7a3]+/g) ?? []).join("-").slice(0, 64)

/** Start-up reads every skill, so only the part up to the closing `---` is decoded, where that is all it takes. */
const fieldsOf = (bytes: Buffer): Skill["fields"] => {
  const { fields } = parseFrontMatter(decodeText(bytes.subarray(0, bytes.indexOf("\n---", 8) + 4)))
  return fields.description ? fields : parseFrontMatter(decodeText(bytes)).fields
}

/** The skill in a folder, or undefined where it has no SKILL.md. It fails with why that is not a valid one. */
export const readSkill = Effect.fnUntraced(function* (folder: string) {
  const file = (yield* exists(`${folder}/SKILL.md`)) ? "SKILL.md" : (yield* visibleNames(folder)).find(isSkillFile)
  if (!file) return undefined
  const path = `${folder}/${file}`
  const bytes = yield* readTextFile(path)
  const fields = fieldsOf(bytes)
  const name = asName(fields.name ?? "") || asName(basename(folder))
  const description = fields.description?.trim().replace(/\s{2,}|\n/g, " ")
  if (!description)
    return yield* Effect.fail(`${path}: it needs a \`description:\` between two \`---\` lines at its top.`)
  if (!name) return yield* Effect.fail(`${path}: it needs a \`name:\` of letters, digits and hyphens.`)
  const whole = () => parseFrontMatter(decodeText(bytes)).body
  const rest = bytes.includes(LESSONS_START) ? withoutExportedLessons(whole()).trim() : undefined
  // One that holds nothing but exported lessons is for other agents.
  const manual = isYes(fields["disable-model-invocation"]) || rest === ""
  const skill: Skill = { name, description, folder, manual, fields, body: () => rest || whole() }
  return skill
})
