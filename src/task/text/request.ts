import { extname } from "node:path"
import * as Arr from "effect/Array"
import { indentOf, languageOf } from "../../domain/definitions.ts"
import { clipMiddle, paragraphs } from "../../domain/text.ts"
import { type Failure, type Place, placesIn } from "./locate.ts"
import { docstringOf } from "./merge.ts"
import type { Source } from "./sources.ts"

// What a small model is shown. On a CPU each token costs time, and each needless function is one more to get wrong.

/** Characters of code in one request. A single definition may take more. */
const CODE_SIZE = 1400
const MAX_DEFINITION = 12_000
const MAX_PLACES = 3
/** A place that scores under this share of the best one shown is left for a later try. */
const CLOSE_ENOUGH = 0.6
const MAX_TEST_LINES = 14
const MAX_DOC_LINES = 6

/** The code that one try shows: some definitions, and some files whole. */
export interface View {
  readonly places: ReadonlyArray<Place>
  readonly files: ReadonlyArray<Source>
}

const sizeOf = ({ lines }: Source) => lines.join("\n").length

/** The ranking cut into groups that each fit one request. */
const groupsOf = (ranking: ReadonlyArray<{ readonly place: Place; readonly score: number }>): Array<Array<Place>> => {
  const groups: Array<{ best: number; size: number; places: Array<Place> }> = []
  for (const { place, score } of ranking.filter(({ place }) => place.text.length <= MAX_DEFINITION).slice(0, 12)) {
    const last = groups.at(-1)
    const size = excerpt(place).length
    if (last && last.places.length < MAX_PLACES && last.size + size <= CODE_SIZE && score >= CLOSE_ENOUGH * last.best) {
      last.places.push(place)
      last.size += size
    } else groups.push({ best: score, size, places: [place] })
  }
  return groups.map(({ places }) => places)
}

/** Which group each try gets. The likeliest comes back, as a second answer to the same request often differs. */
const SCHEDULE = [0, 0, 1, 0, 2, 1]

/** `tries` is how many have failed. */
export const chooseView = (
  sources: ReadonlyArray<Source>,
  ranking: Parameters<typeof groupsOf>[0],
  tries: number,
): View => {
  const code = sources.filter(({ isTest, isNamed }) => !isTest || isNamed)
  const isTiny = code.reduce((sum, source) => sum + sizeOf(source), 0) <= CODE_SIZE
  const fitsWhole = (source: Source) => sizeOf(source) <= (source.definitions.length > 0 ? CODE_SIZE : MAX_DEFINITION)
  const files = code.filter((source) => isTiny || (source.isNamed && fitsWhole(source)))
  if (files.length > 0 && tries < 2) return { files, places: [] }
  const groups = groupsOf(ranking)
  const places = groups[(SCHEDULE[tries % SCHEDULE.length] ?? 0) % groups.length] ?? []
  return { files, places: places.filter(({ source }) => !files.includes(source)) }
}

/** A definition, with no more than the start of a long docstring or comment. */
const excerpt = (place: Place): string => {
  const { source, start, header, body, end } = place
  const docstring = docstringOf(source.lines, place)
  const quotes = /"""|'''/.exec(docstring[0] ?? "")?.[0]
  const summary = Arr.takeWhile(docstring, (line, index) => index < 2 || line.trim() !== "").slice(0, MAX_DOC_LINES)
  const short = summary.length < docstring.length ? [`${summary.join("\n").trimEnd()}${quotes}`] : docstring
  const above = source.lines.slice(start, header)
  return [
    ...(above.length > MAX_DOC_LINES ? [...above.slice(0, MAX_DOC_LINES - 1), ...above.slice(-1)] : above),
    ...source.lines.slice(header, body),
    ...short,
    ...source.lines.slice(body + docstring.length, end),
  ]
    .join("\n")
    .trimEnd()
}

const fenced = (path: string, code: string) => {
  const fence = code.includes("```") ? "````" : "```"
  const language = languageOf(path)
  return `${fence}${language === "python" || /js$/.test(path) ? language : extname(path).slice(1)}\n${code.trimEnd()}\n${fence}`
}

/** Some definitions of one file, each method under its class's first line, after the short constants that they use. */
const showPlaces = (source: Source, places: ReadonlyArray<Place>): string => {
  const used = new Set(places.flatMap(({ text }) => text.match(/[\w$]+/g) ?? []))
  const constants = placesIn(source).filter(
    ({ kind, name, text, start }) =>
      kind === "value" && used.has(name) && text.length < 200 && !places.some((each) => each.start === start),
  )
  const parts = [...constants, ...places]
    .sort((a, b) => a.start - b.start)
    .flatMap((place, index, all) => {
      const outer = source.definitions.find(({ start, end }) => start < place.start && place.start < end)
      if (!outer) return excerpt(place)
      const isFirst = (all[index - 1]?.start ?? -1) < outer.start
      const isLast = (all[index + 1]?.start ?? outer.end) >= outer.end
      const closer =
        isLast && /^\s*(}|end\b)/.test(source.lines[outer.end - 1] ?? "") ? source.lines[outer.end - 1] : ""
      return [isFirst && source.lines[outer.header], excerpt(place), closer].filter(Boolean).join("\n")
    })
  return parts.join("\n\n")
}

const showFailure = ({ name, message, test, line }: Failure): string => {
  const said = clipMiddle(message.replace(/\nat \S+$/gm, ""), 400)
  if (!test) return `This test fails: ${name}\n${said}`
  const to =
    test.end - test.header <= MAX_TEST_LINES ? test.end : Math.max(line ?? 0, test.header + MAX_TEST_LINES - 1) + 1
  const lines = test.source.lines.slice(Math.max(test.header, to - MAX_TEST_LINES), to)
  const margin = indentOf(lines[0] ?? "")
  const code = lines.map((each) => (each.startsWith(margin) ? each.slice(margin.length) : each)).join("\n")
  return `This test is right, and it fails:\n${fenced(test.source.path, code)}\n${said}`
}

const howToAnswer = ({ files, places }: View, newPaths: ReadonlyArray<string>): string => {
  const isCode = places.length > 0 || files.some(({ definitions }) => definitions.length > 0)
  if (isCode && newPaths.length === 0)
    return "First say in one short sentence what has to change in the code. Then give the whole new or corrected function in a fenced block. Leave out unchanged functions, tests and examples."
  return "First say in one short sentence what has to change. Then, for each new or changed file, give its path on a line and its new content in a fenced block."
}

export interface Request {
  readonly view: View
  readonly task: string
  readonly failure: Failure | undefined
  /** What was wrong with the last try, other than the tests. */
  readonly objections: ReadonlyArray<string>
  readonly newPaths: ReadonlyArray<string>
  readonly isQuestion: boolean
}

/** The code comes first, so that a server's cache serves it again on the next try. */
export const writeRequest = ({ view, task, failure, objections, newPaths, isQuestion }: Request): string =>
  paragraphs(
    ...view.files.map(({ path, lines }) => `${path}\n${fenced(path, lines.join("\n"))}`),
    ...Object.values(Arr.groupBy(view.places, ({ source }) => `/${source.path}`)).map(
      (places) => `${places[0].source.path}\n${fenced(places[0].source.path, showPlaces(places[0].source, places))}`,
    ),
    failure && showFailure(failure),
    isQuestion ? task : `Task: ${task}`,
    objections.length > 0 && `An earlier try was turned down:\n${objections.join("\n")}`,
    !isQuestion && howToAnswer(view, newPaths),
  )
