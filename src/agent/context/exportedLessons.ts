import type { Entry, FactFile } from "../../domain/Knowledge.ts"
import { oneLine, printable } from "../../domain/text.ts"

// The block that `loop learned export` writes into a file such as AGENTS.md. Each entry is one line that names its
// own kind, so that a merge can put the lines in any order.

export const LESSONS_START = "<!-- loop:lessons:start -->"
export const LESSONS_END = "<!-- loop:lessons:end -->"
export const HEADING = "## Rules, lessons and facts for this repository"
/** The first release wrote this heading, over lessons with no label. */
export const LESSONS_HEADING = "## Lessons from earlier work in this repository"

const block = new RegExp(`^${LESSONS_START}[ \\t]*$((?:(?!${LESSONS_START}).)*?)^${LESSONS_END}[ \\t]*$\\n*`, "gms")

/** `loop` reads the entries one by one, so that each is in the prompt once, and a replay can go without them. */
export const withoutExportedLessons = (text: string): string => text.replace(block, "")

/** What stands between the markers, of every block in a text. */
export const exportedBlocks = (text: string): Array<string> =>
  [...text.replace(/\r\n?/g, "\n").matchAll(block)].map(([, body = ""]) => body.replace(/^\n|\n$/g, ""))

export type ExportedEntry = Pick<Entry, "kind" | "text" | "check" | "files">

/** A piece of a block as it was written. A heading, a comment or a blank line is no entry. */
export interface BlockItem {
  readonly source: string
  readonly entry?: ExportedEntry | undefined
}

const bullet = /^\s*(?:[-*+]|\d{1,3}[.)])(?:\s+|$)/
const label = /^(rule|lesson|fact): +/i
const checkAtEnd = /(?:^|\s)\(?check: *(`+)(?!`)(.+)\1\)?\.?$/is
const restsOn = /<!-- rests on: ([^>]*) -->/
const comment = /<!--.*?(?:-->|$)/gs
/** A blank line, a heading, a ruler, or what git leaves at a conflict. */
const isLayout = (line: string) => /^\s*($|#{1,6}\s|-{3,}\s*$|[<=>|]{7})/.test(line)

/** An entry's text must not be able to end the block, hide itself from a reviewer, or pass for a check. */
const escaped = (text: string) => text.replaceAll("<!--", "&lt;!--").replace(/(check):(?= *`)/gi, "$1\\:")
const unescaped = (text: string) => text.replaceAll("&lt;!--", "<!--").replace(/(check)\\:/gi, "$1:")

const parseFactFile = (word: string): FactFile => {
  const [, path = word, hash] = /^(.*)=([0-9a-f]+)$/.exec(word) ?? []
  return { path, hash }
}

const parseEntry = (source: string, unlabelled: Entry["kind"]): ExportedEntry | undefined => {
  const line = printable(source).replace(bullet, "").trim()
  const named = label.exec(line)?.[1]?.toLowerCase()
  const kind = named === "rule" || named === "lesson" || named === "fact" ? named : unlabelled
  const check = kind === "rule" ? checkAtEnd.exec(line) : null
  // What a comment hides from a reviewer is hidden from the model too.
  const words = line.slice(0, check?.index).replace(label, "").replace(comment, "")
  const text = oneLine(unescaped(words), Number.POSITIVE_INFINITY)
  if (text === "") return undefined
  if (kind !== "fact") return { kind, text, check: check?.[2]?.trim() }
  return { kind, text, files: (restsOn.exec(line)?.[1]?.match(/\S+/g) ?? []).map(parseFactFile) }
}

/** Reads a block's body, which may have been edited by hand: an entry may be wrapped, or be a plain paragraph. */
export const parseBlock = (body: string): Array<BlockItem> => {
  const lines = body.split("\n")
  const unlabelled = lines.includes(LESSONS_HEADING) ? "lesson" : "rule"
  const pieces: Array<{ source: string; readonly isText: boolean }> = []
  let isInComment = false
  for (const line of lines) {
    const last = pieces.at(-1)
    const startsEntry = bullet.test(line) && !/^\s+\S+\s+check:/i.test(line)
    if (last && (isInComment || (last.isText && !isLayout(line) && !startsEntry))) last.source += `\n${line}`
    else pieces.push({ source: line, isText: !isLayout(line) })
    isInComment = (isInComment || /^\s*<!--/.test(line)) && !line.includes("-->")
  }
  return pieces.map(({ source, isText }) => ({
    source,
    entry: isText ? parseEntry(source.replace(/\n\s+[-*+]\s+/g, " "), unlabelled) : undefined,
  }))
}

/** A Markdown code span, fenced by more backticks than the text has in a row. */
const codeSpan = (text: string): string => {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length))
  const [fence, pad] = ["`".repeat(longest + 1), longest > 0 ? " " : ""]
  return `${fence}${pad}${text}${pad}${fence}`
}

export const formatEntry = ({ kind, text, check, files = [] }: ExportedEntry): string => {
  const prefix = { rule: label.test(text) ? "Rule: " : "", lesson: "Lesson: ", fact: "Fact: " }[kind]
  const paths = files.map(({ path, hash }) => (hash ? `${path}=${hash}` : path)).join(" ")
  return `- ${prefix}${escaped(text)}${check ? ` (check: ${codeSpan(check)})` : ""}${paths && ` <!-- rests on: ${paths} -->`}`
}
