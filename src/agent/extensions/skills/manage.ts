import * as Effect from "effect/Effect"
import { SetupError } from "../../../domain/errors.ts"
import { bullets, oneLine, paragraphs } from "../../../domain/text.ts"
import { catalogEntry, searchCatalog } from "./catalog.ts"
import { parseRemote } from "./download.ts"
import { type FoundSkill, findSkills } from "./find.ts"
import { installSkill, originOf, removeSkill } from "./install.ts"
import { companionFiles } from "./tool.ts"

/** `data` is for `--json`, `text` for people. */
interface Answer {
  readonly data: unknown
  readonly text: string
}

export const skillsUsage = "[search [WORDS] | info NAME | add NAME|URL [FOLDER] | remove NAME]"

const summary = ({ name, description, source, folder }: FoundSkill) => ({ name, description, source, folder })

const listing = (rows: ReadonlyArray<readonly [name: string, note: string, description: string]>): string =>
  rows.map(([name, note, description]) => `${name} (${note})\n  ${oneLine(description, 110)}`).join("\n")

/** The name is only ever compared, never made into a path. */
const installed = (name: string) =>
  Effect.map(findSkills, ({ skills }) => skills.find((skill) => skill.name === name.toLowerCase()))

const list = Effect.map(findSkills, ({ skills, problems }) => ({
  data: skills.map(summary),
  text: paragraphs(
    listing(skills.map(({ name, source, description }) => [name, source, description])) ||
      "No skills are installed. `skills search` shows the catalog.",
    problems.length > 0 && `Problems:\n${bullets(problems)}`,
  ),
}))

const search = (words: ReadonlyArray<string>): Answer => {
  const entries = searchCatalog(words)
  const text = listing(entries.map(({ name, repository, description }) => [name, repository, description]))
  return { data: entries, text: text || "Nothing in the catalog matches. `skills add` also takes a git URL." }
}

const info = Effect.fnUntraced(function* (name: string) {
  const skill = yield* installed(name)
  if (skill) {
    const [origin, files] = [(yield* originOf(skill)) ?? null, yield* companionFiles(skill)]
    const facts = [
      `Folder: ${skill.folder}`,
      origin ? `From: ${origin.url} at ${origin.commit}` : [],
      files.length > 0 ? `Files: ${files.join(", ")}` : [],
    ]
    return {
      data: { ...summary(skill), installed: true, origin, files, body: skill.body() },
      text: paragraphs(`${skill.name}: ${skill.description}`, facts.flat().join("\n"), skill.body()),
    }
  }
  const entry = catalogEntry(name)
  if (!entry) return yield* new SetupError({ message: `"${name}" is neither installed nor in the catalog.` })
  return {
    data: { ...entry, installed: false },
    text: paragraphs(
      `${entry.name}: ${entry.description}`,
      `From: https://github.com/${entry.repository} (${entry.path})\nTags: ${entry.tags.join(", ")}`,
      `To install it: skills add ${entry.name}`,
    ),
  }
})

const add = Effect.fnUntraced(function* (source: string, folder: string | undefined, into: "home" | "project") {
  const data = yield* installSkill(yield* parseRemote(source, folder), into)
  const text = `Installed ${data.name} in ${data.folder}, at commit ${data.origin.commit.slice(0, 12)}.`
  return { data, text }
})

const remove = Effect.fnUntraced(function* (name: string) {
  const skill = yield* installed(name)
  if (!skill) return yield* new SetupError({ message: `No skill named "${name}" is installed. \`skills\` lists them.` })
  const data = yield* removeSkill(skill)
  return { data, text: `Removed ${data.folder}. A copy is kept in ${data.kept}.` }
})

/** Does what the words after `loop skills` or `/skills` say. With `--project` among them, `add` installs there. */
export const manageSkills = Effect.fn("manageSkills")(function* (given: ReadonlyArray<string>) {
  const [first = "list", ...words] = given.filter((word) => word !== "--project")
  const action = first.toLowerCase()
  const [name, folder] = words
  const into = given.includes("--project") ? "project" : "home"
  if (action === "search") return search(words)
  if (action === "list" && words.length === 0) return yield* list
  if (action === "info" && name && words.length === 1) return yield* info(name)
  if (action === "add" && name && words.length <= 2) return yield* add(name, folder, into)
  if (action === "remove" && name && words.length === 1) return yield* remove(name)
  return yield* new SetupError({ message: `Usage: skills ${skillsUsage}` })
})
