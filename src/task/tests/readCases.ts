import type { TestCase } from "../../domain/TestCase.ts"
import { clipMiddle, printable } from "../../domain/text.ts"
import { readCargo, readCtest, readGo } from "./readers/compiled.ts"
import { readJest, readMocha, readNodeSpec, readVitest } from "./readers/javascript.ts"
import { readJunit, readJvmCompiler } from "./readers/junit.ts"
import { readPytest, readUnittest } from "./readers/python.ts"
import { indentOf } from "./readers/Reader.ts"
import { readTap } from "./readers/tap.ts"

const readers = [
  ...[readTap, readNodeSpec, readVitest, readJest, readMocha, readPytest, readUnittest],
  ...[readGo, readCargo, readCtest, readJunit, readJvmCompiler],
]

/** No runner's own line is longer, and the cut keeps every pattern's cost in step with the size of the output. */
const MAX_LINE = 1000
const MAX_MESSAGE_LINES = 24
const MAX_MESSAGE = 1500
const MAX_FRAMES = 4

const isFrame = (line: string) => /^\s*(at|❯) .*(:\d+|\(<anonymous>\)|\(index \d+\)|\(native\))/.test(line)
/** By now the project's paths are relative, so an absolute one is a library's. */
const isLibraryFrame = (line: string) =>
  !/:\d+/.test(line) || /node_modules\/|(site|dist)-packages\/|[ (](node:|file:|\/|\.\.\/\.\.\/|<frozen)/.test(line)
const noise =
  /^\s*(note: run with `RUST_BACKTRACE|npm (error|ERR!)|Node\.js v\d|Use -v to get|node:internal\/|generatedMessage: )/

/** Takes out what differs between two runs of the same code. */
const steady = (line: string) =>
  line
    .replace(/ \(\d+(\.\d+)? ?m?s\)| in \d+(\.\d+)? ?m?s\b|(?<=^thread '.*') \(\d+\)/g, "")
    .replace(/\b0x[0-9a-f]{8,}/g, "0x…")
    .trimEnd()

/** What a failure says, without library frames, timings and blank lines, and then where in the project it was. */
export const tidyMessage = (message: string): string => {
  const lines = message
    .split("\n")
    .filter((line) => line.trim() !== "" && !noise.test(line))
    .map(steady)
  const frames = lines.filter((line) => isFrame(line) && !isLibraryFrame(line))
  const places = frames.map(
    (line) => `at ${/([^\s(]+?:\d+)(?::\d+)?\)?( \{)?$/.exec(line)?.[1] ?? line.trim().slice(2).trim()}`,
  )
  const text = lines.filter((line) => !isFrame(line))
  const margin = text.reduce((least, line) => Math.min(least, indentOf(line)), MAX_LINE)
  const said = text.map((line) => line.slice(margin))
  const half = MAX_MESSAGE_LINES / 2
  const kept = said.length > MAX_MESSAGE_LINES ? [...said.slice(0, half), "…", ...said.slice(-half)] : said
  return [clipMiddle(kept.join("\n"), MAX_MESSAGE), ...[...new Set(places)].slice(0, MAX_FRAMES)].join("\n").trim()
}

/** The lines of an output, with no colours, and with the paths below any of `roots` made relative. */
export const plainLines = (output: string, roots: ReadonlyArray<string>): Array<string> =>
  roots
    .toSorted((a, b) => b.length - a.length)
    .reduce((text, root) => text.replaceAll(`file://${encodeURI(root)}/`, "").replaceAll(`${root}/`, ""), output)
    .split("\n")
    .map((line) => printable(line.slice(0, MAX_LINE)))

/**
 * The results in a test command's output, whichever runners wrote it. JUnit XML may follow the output. `roots` are the
 * paths at which the project lay. Tests of the same name are numbered from the second on.
 */
export const readCases = (output: string, roots: ReadonlyArray<string> = []): Array<TestCase> => {
  const lines = plainLines(output, roots)
  const seen = new Map<string, number>()
  return readers
    .flatMap((read) => read(lines))
    .map((each) => {
      const count = (seen.get(each.name) ?? 0) + 1
      seen.set(each.name, count)
      return { ...each, name: count > 1 ? `${each.name} (${count})` : each.name, message: tidyMessage(each.message) }
    })
}
