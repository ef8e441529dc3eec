import * as fs from "node:fs"
import { basename, dirname } from "node:path"
import * as Effect from "effect/Effect"
import { LESSONS_END as END, LESSONS_START as START } from "../../agent/context/exportedLessons.ts"
import { messageOf, SetupError } from "../../domain/errors.ts"
import { randomName } from "../../domain/id.ts"
import { bullets } from "../../domain/text.ts"
import { lessonsInUse } from "../../storage/lessons.ts"

const blockOf = (lessons: ReadonlyArray<string>): string => {
  // A lesson must not be able to end the block, or to hide itself from a user who reviews the file.
  const list = bullets(lessons.map((text) => text.replaceAll("<!--", "&lt;!--")))
  return [START, ...(list ? ["## Lessons from earlier work in this repository", "", list] : []), END].join("\n")
}

/** A skill is named after its folder. */
const skillHeader = (path: string): string => {
  const words = basename(dirname(path))
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["lessons"]
  const description = "Lessons learned from earlier work in this repository. Use before changing its code."
  return `---\nname: ${words.join("-")}\ndescription: ${description}\n---\n`
}

/** Works on one character a byte, so that all outside the block stays exactly as it was. */
const withBlock = (old: string, block: string): string => {
  if (old.includes("\0")) throw new Error("it is not a UTF-8 text file")
  const newline = old.includes("\r\n") ? "\r\n" : "\n"
  const bytes = Buffer.from(block.replaceAll("\n", newline)).toString("latin1")
  const [starts, ends] = [old.split(START).length - 1, old.split(END).length - 1]
  if (starts + ends === 0) return old + newline.repeat(old === "" ? 0 : old.endsWith("\n") ? 1 : 2) + bytes + newline
  if (starts !== 1 || ends !== 1 || old.indexOf(END) < old.indexOf(START))
    throw new Error(`it must have one ${START} and then one ${END}, or neither`)
  return old.slice(0, old.indexOf(START)) + bytes + old.slice(old.indexOf(END) + END.length)
}

const writeBlock = (given: string, block: string) => {
  const exists = fs.existsSync(given)
  const path = exists ? fs.realpathSync(given) : given
  const old = exists ? fs.readFileSync(path, "latin1") : ""
  const text = withBlock(old || (/^skill\.md$/i.test(basename(given)) ? skillHeader(given) : ""), block)
  fs.mkdirSync(dirname(path), { recursive: true })
  if (!exists) return fs.writeFileSync(path, text, "latin1")
  // Replaced in one step, so that a kill or a full disk cannot cost the user their own text.
  const temp = `${path}.${randomName()}`
  try {
    fs.copyFileSync(path, temp)
    fs.writeFileSync(temp, text, "latin1")
    fs.renameSync(temp, path)
  } finally {
    fs.rmSync(temp, { force: true })
  }
}

/** Writes the lessons in use into a marked block of an AGENTS.md or a SKILL.md, for other agents to read. */
export const exportLessons = Effect.fnUntraced(function* (path: string) {
  const { generation, lessons } = yield* lessonsInUse
  yield* Effect.try({
    try: () => writeBlock(path, blockOf(lessons)),
    catch: (error) => new SetupError({ message: `Could not export to ${path}: ${messageOf(error)}.` }),
  })
  return { path, generation, lessons: lessons.length }
})
