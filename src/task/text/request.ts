import * as Arr from "effect/Array"
import { indentOf, languageOf } from "../../domain/definitions.ts"
import type { Message } from "../../domain/Message.ts"
import { extname } from "../../domain/path.ts"
import { clipMiddle, oneLine, paragraphs } from "../../domain/text.ts"
import { type Failure, type Place, placesIn } from "./locate.ts"
import { docstringOf } from "./merge.ts"
import type { Source } from "./sources.ts"
import { termsOf } from "./terms.ts"

// What a small model is shown. On a CPU each token costs time, and each needless function is one more to get wrong.

/** Characters of code in one request. A single definition may take more. */
const CODE_SIZE = 1400
const MAX_DEFINITION = 12_000
const MAX_PLACES = 3
const MAX_OTHERS = 3
/** A place that scores under this share of the best one shown is left for a later try. */
const CLOSE_ENOUGH = 0.55
const MAX_TEST_LINES = 14
const MAX_DOC_LINES = 6

/** The code that one try shows: some definitions, and some files whole. */
export interface View {
  readonly places: ReadonlyArray<Place>
  readonly files: ReadonlyArray<Source>
  /** Functions that the shown ones call, or that the task's words name. Only their signatures are shown. */
  readonly others: ReadonlyArray<Place>
}

const sizeOf = ({ lines }: Source) => lines.join("\n").length

type Ranking = ReadonlyArray<{ readonly place: Place; readonly score: number }>

/** The likeliest places, as many as fit one request. */
const likeliest = (ranking: Ranking): Array<Place> => {
  let size = 0
  const fitting = Arr.takeWhile(ranking.slice(0, MAX_PLACES), ({ place, score }, index) => {
    size += excerpt(place).length
    return index === 0 || (size <= CODE_SIZE && score >= CLOSE_ENOUGH * (ranking[0]?.score ?? 0))
  })
  return fitting.map(({ place }) => place)
}

/**
 * The rank of the one function that each try is shown, or null for the likeliest together. Given several, a model often
 * picks the wrong one. The first ones come back, as a second answer to the same request often differs.
 */
const SCHEDULE = [null, 0, 1, 2, null, 3, 0, 4, 1, 5, 0, 2]

/** A function whose body only says that it is not written yet. */
const isStub = ({ source, ...definition }: Place) =>
  /^\s*(raise NotImplementedError|(throw|panic)\b.*not implemented|unimplemented!|todo!).*[\s}]*$/i.test(
    source.lines.slice(definition.body + docstringOf(source.lines, definition).length, definition.end).join("\n"),
  )

/** `tries` is how many have failed. */
export const chooseView = (sources: ReadonlyArray<Source>, ranking: Ranking, tries: number, task: string): View => {
  const words = task.split(/[^\w$]+/)
  const stub = ranking.find(
    ({ place }) => words.includes(place.name) && words.includes(place.owner ?? place.name) && isStub(place),
  )
  if (stub && stub.place.text.length <= MAX_DEFINITION) return { files: [], places: [stub.place], others: [] }

  const code = sources.filter(({ isTest, isNamed }) => !isTest || isNamed)
  const isTiny = code.reduce((sum, source) => sum + sizeOf(source), 0) <= CODE_SIZE
  const fitsWhole = (source: Source) => sizeOf(source) <= (source.definitions.length > 0 ? CODE_SIZE : MAX_DEFINITION)
  const files = code.filter((source) => isTiny || (source.isNamed && fitsWhole(source)))
  if (files.length > 0 && (isTiny || tries < 2)) return { files, places: [], others: [] }

  const showable = ranking.filter(({ place }) => place.text.length <= MAX_DEFINITION && !files.includes(place.source))
  const functions = showable.map(({ place }) => place).filter(({ kind }) => kind === "function")
  const rank = SCHEDULE[tries % SCHEDULE.length] ?? null
  const alone = rank === null ? undefined : functions[rank % functions.length]
  const places = alone ? [alone] : likeliest(showable).reverse()
  const wanted = new Set(termsOf(task))
  const called = new Set(places.flatMap(({ text }) => text.match(/[\w$]+(?=\()/g) ?? []))
  const isWanted = (terms: ReadonlyArray<string>) => terms.length > 0 && terms.every((term) => wanted.has(term))
  const others = functions
    .filter(({ name }) => called.has(name) || isWanted(termsOf(name)))
    .filter(({ name }) => !places.some((place) => place.name === name))
  return { files, places, others: others.slice(0, MAX_OTHERS) }
}

/** A definition, with no more than the start of a long docstring or comment. Those of a stub are all that says what it does. */
const excerpt = (place: Place): string => {
  if (isStub(place)) return place.text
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

/** A function's name and parameters, as in `Row.record(scored, conceded int)`. */
const signature = ({ source, owner, name, header, body }: Place): string => {
  const declaration = source.lines.slice(header, Math.max(body, header + 1)).join(" ")
  const parameters = /\(([^)]*)\)/.exec(declaration.slice(declaration.indexOf(name)))?.[1] ?? ""
  return `${owner ? `${owner}.` : ""}${name}(${oneLine(parameters.replace(/^\s*self\b,?/, ""), 100)})`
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
  const said = clipMiddle(message.replace(/\n(at \S+| \+ +(where|and) .*)$/gm, ""), 400)
  if (!test) return `This test fails: ${name}\n${said}`
  const to =
    test.end - test.header <= MAX_TEST_LINES ? test.end : Math.max(line ?? 0, test.header + MAX_TEST_LINES - 1) + 1
  const lines = test.source.lines.slice(Math.max(test.header, to - MAX_TEST_LINES), to)
  const margin = indentOf(lines[0] ?? "")
  const code = lines.map((each) => (each.startsWith(margin) ? each.slice(margin.length) : each)).join("\n")
  return `This test is right, and it fails:\n${fenced(test.source.path, code)}\n${said}`
}

const toFix =
  "In two sentences, say what this code does wrong and what it has to do instead. Then write the corrected function."
const toAdd = "In one sentence, say what has to be added. Then write only the new or changed function."

/** Small models ignore a request to be brief, but follow an example. It is the same each time, so it is cached. */
const example: ReadonlyArray<Message> = [
  {
    role: "user",
    text: `Task: Titles that end in a space are counted as one word too long.

text.py
\`\`\`python
def words(title):
    return title.split(" ")

def size(title):
    return len(words(title))
\`\`\`

${toFix}`,
    synthetic: true,
  },
  {
    role: "assistant",
    text: `A last space makes split(" ") in words give an empty word, which is then counted. The task wants only real words, which split() gives.
\`\`\`python
def words(title):
    return title.split()
\`\`\``,
    calls: [],
  },
]

const toWrite = "Write this function. Leave out its docs, and give only the code."

/** Without an example, a model spends most of its time on copying the docstring. */
const stubExample: ReadonlyArray<Message> = [
  {
    role: "user",
    text: `Task: Implement \`size\` in text.py.

text.py
\`\`\`python
def size(title):
    """The number of words in a title."""
    raise NotImplementedError
\`\`\`

${toWrite}`,
    synthetic: true,
  },
  { role: "assistant", text: "```python\ndef size(title):\n    return len(title.split())\n```", calls: [] },
]

const forFiles =
  "First say in one short sentence what has to change. Then, for each new or changed file, give its path on a line and its new content in a fenced block."

export interface Request {
  readonly view: View
  readonly task: string
  readonly failure: Failure | undefined
  /** What was wrong with the last try, other than the tests. */
  readonly objections: ReadonlyArray<string>
  readonly newPaths: ReadonlyArray<string>
  readonly isAdding: boolean
  readonly isQuestion: boolean
}

/** Whether the change is one to functions, and not to whole files. */
export const isAboutFunctions = ({ files, places }: View, newPaths: ReadonlyArray<string>): boolean =>
  newPaths.length === 0 && (places.length > 0 || files.some(({ definitions }) => definitions.length > 0))

/** What stays the same from try to try comes first, so that a server's cache serves it again. */
export const writeRequest = ({
  view,
  task,
  failure,
  objections,
  newPaths,
  isAdding,
  isQuestion,
}: Request): Array<Message> => {
  const code = paragraphs(
    ...view.files.map(({ path, lines }) => `${path}\n${fenced(path, lines.join("\n"))}`),
    ...Object.values(Arr.groupBy(view.places, ({ source }) => `/${source.path}`)).map(
      (places) => `${places[0].source.path}\n${fenced(places[0].source.path, showPlaces(places[0].source, places))}`,
    ),
  )
  if (isQuestion) return [{ role: "user", text: paragraphs(code, task) }]
  const isBrief = isAboutFunctions(view, newPaths)
  const isWriting = view.places.length === 1 && view.places.every(isStub)
  const text = paragraphs(
    `Task: ${task}`,
    failure && showFailure(failure),
    code,
    view.others.length > 0 && `It can call ${view.others.map(signature).join(", ")}.`,
    objections.length > 0 && `An earlier try was turned down:\n${objections.join("\n")}`,
    isBrief ? (isWriting ? toWrite : isAdding ? toAdd : toFix) : forFiles,
  )
  return [...(isBrief ? (isWriting ? stubExample : example) : []), { role: "user", text }]
}

/** Room to write again all that was shown, and not to go on without end. */
export const replySize = ({ files, places }: View): number =>
  250 +
  Math.round(
    [...files.map(sizeOf), ...places.map((place) => excerpt(place).length)].reduce((sum, size) => sum + size, 0) / 3,
  )
