import * as Arr from "effect/Array"
import { type Definition, endOfBlock, languageOf } from "../../domain/definitions.ts"
import { basename } from "../../domain/path.ts"
import type { TestFailure } from "../../domain/public.ts"
import type { Source } from "./sources.ts"
import { relevance, termsOf } from "./terms.ts"

// Ranks a project's definitions by how likely each is to need the change: a small model cannot search for itself.

/** A definition in its file. A test counts as one too, in whatever way its language declares it. */
export interface Place extends Definition {
  readonly source: Source
  readonly text: string
}

/** A failing test, with its code and the line that failed where they were found. */
export interface Failure extends TestFailure {
  readonly test?: Place
  readonly line?: number
}

const MAX_DEPTH = 5
/** What is left of a clue's weight one call further on. */
const DECAY = 0.85
/** Past these, more tests tell no more of where a fault lies. */
const MAX_FAILURES = 20
const MAX_PASSING = 500
const MAX_CALLERS = 4

const toPlace = (source: Source, definition: Definition): Place => ({
  ...definition,
  source,
  text: source.lines.slice(definition.start, definition.end).join("\n"),
})

/** A class stands for its fields alone, as each method is a place of its own. */
export const placesIn = (source: Source): Array<Place> =>
  source.definitions.map((definition, index) => {
    const next = source.definitions[index + 1]
    return toPlace(source, next && next.start < definition.end ? { ...definition, end: next.start } : definition)
  })

const testsIn = (source: Source): Array<Place> => [
  ...placesIn(source).filter(
    ({ name, kind, text }) => kind === "function" && (/^test/i.test(name) || /[@[]test\b/i.test(text)),
  ),
  ...source.lines.flatMap((line, header) => {
    const name = /^\s*(?:test|it)(?:\.\w+)?\(\s*(["'`])(.*?)\1/.exec(line)?.[2]
    const lines = { start: header, header, body: header + 1 }
    return name ? toPlace(source, { name, kind: "function", ...lines, end: endOfBlock(source.lines, header) }) : []
  }),
]

/** The places that a failure's message points at, as `path:line` or in a Python traceback. */
const framesIn = (message: string, places: ReadonlyArray<Place>) =>
  [...message.matchAll(/([\w./@-]{1,200}\.\w+)(?::|", line )(\d+)/g)].flatMap(([, path = "", number]) => {
    const line = Number(number) - 1
    const isThere = ({ source, start, end }: Place) =>
      start <= line &&
      line < end &&
      (`/${source.path}`.endsWith(`/${path.replace(/^\.\//, "")}`) || path.endsWith(`/${source.path}`))
    return places.filter(isThere).map((place) => ({ place, line }))
  })

const withCode = (failure: TestFailure, tests: ReadonlyArray<Place>): Failure => {
  const byName = tests.filter(({ name }) => failure.name.includes(name)).sort((a, b) => b.name.length - a.name.length)
  const frames = framesIn(failure.message, tests)
  const frame = frames.find(({ place }) => byName.includes(place)) ?? frames[0]
  return { ...failure, test: frame?.place ?? byName[0], line: frame?.line }
}

/** Follows uses by name. Gives each place that a text leads to, with a weight that falls with the distance. */
const makeReach = (places: ReadonlyArray<Place>) => {
  const isConstructor = ({ name }: Place) => /^(__init__|constructor|initialize)$/.test(name)
  const byName = new Map(
    Object.entries(Arr.groupBy(places, (place) => `.${isConstructor(place) ? place.owner : place.name}`)),
  )
  const known = new Map<string, Array<readonly [Place, number]>>()
  const usedBy = (text: string, source?: Source) => {
    const used =
      known.get(text) ??
      [...new Set(text.replace(/(^|\s)(#|\/\/) .*|""".*?"""/g, "").match(/[A-Za-z_$][\w$]*/g))].flatMap((name) => {
        const all = (byName.get(`.${name}`) ?? []).filter(
          (place) =>
            !source ||
            place.source === source ||
            (languageOf(place.source.path) === languageOf(source.path) && !place.source.isTest),
        )
        return all.map((place) => [place, 1 / Math.sqrt(all.length)] as const)
      })
    known.set(text, used)
    return used
  }
  return (text: string, source?: Source): Map<Place, number> => {
    const reached = new Map<Place, number>()
    let edge = usedBy(text, source)
    for (let depth = 0; depth < MAX_DEPTH; depth++) {
      const next: typeof edge = []
      for (const [place, weight] of edge) {
        if (reached.has(place)) continue
        reached.set(place, weight)
        for (const [used, share] of usedBy(place.text, place.source)) next.push([used, weight * share * DECAY])
      }
      edge = next.sort((a, b) => b[1] - a[1])
    }
    return reached
  }
}

/** The Ochiai measure, on what each test's code leads to: high for what failing tests use and passing ones do not. */
const suspicion = (
  place: Place,
  failing: ReadonlyArray<Map<Place, number>>,
  passing: ReadonlyArray<Map<Place, number>>,
) => {
  const use = (tests: typeof failing) => tests.reduce((sum, reached) => sum + (reached.get(place) ?? 0), 0)
  const byFailing = use(failing)
  return byFailing && byFailing / Math.sqrt(failing.length * (byFailing + 0.3 * use(passing)))
}

/** Words of a task that are written as code: `name`, name(), snake_case or camelCase. */
const codeWords = (task: string) =>
  task.match(/(?<=`)[^`]+(?=`)|[\w$]+(?=\()|\b\w+_\w+|\b\w+[a-z][A-Z]\w*|(?<=\w\.)\w+|(?<=\w )[A-Z]\w+/g)?.join(" ") ??
  ""

/**
 * The places in the order in which to try them, and the failures that have to do with the task. With `allFailures`,
 * every one has.
 */
export const locate = (
  sources: ReadonlyArray<Source>,
  task: string,
  given: ReadonlyArray<TestFailure>,
  allFailures: boolean,
) => {
  const everywhere = sources.flatMap(placesIn)
  const tests = sources.flatMap(testsIn)
  const places = everywhere.filter(({ source }) => !source.isTest || source.isNamed)
  const reach = makeReach(everywhere)
  const documents = places.map(({ name, owner, source, text }) =>
    termsOf(`${name} ${name} ${owner ?? ""} ${basename(source.path)} ${text}`),
  )
  const named = reach(codeWords(task))
  const byTask = relevance(termsOf(task), documents)
  const scoresFor = (testCode: string) => {
    const byTests = relevance(termsOf(testCode), documents)
    const own = new Map(
      places.map((place, index) => [
        place,
        (byTask[index] ?? 0) +
          (byTests[index] ?? 0) * 0.5 +
          (named.get(place) ?? 0) * 0.6 +
          (place.source.isNamed ? 1 : 0),
      ]),
    )
    // A user describes the feature, and the fault is often in what that calls.
    const inherited = new Map<Place, number>()
    for (const [caller, score] of [...own].sort((a, b) => b[1] - a[1]).slice(0, MAX_CALLERS))
      for (const [place, weight] of reach(caller.text, caller.source))
        if (place !== caller) inherited.set(place, Math.max(inherited.get(place) ?? 0, score * weight))
    return [...own].map(([place, score]) => ({ place, score: score + 0.5 * (inherited.get(place) ?? 0) }))
  }
  const ranked = (scored: ReturnType<typeof scoresFor>) =>
    scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score)

  const likely = ranked(scoresFor(""))
    .slice(0, 5)
    .map(({ place }) => place)
  const taskTerms = new Set(termsOf(task))
  const shared = (text: string) => new Set(termsOf(text).filter((term) => taskTerms.has(term))).size
  const isRelated = ({ name, message, test }: Failure) =>
    shared(test?.text ?? `${name} ${message}`) >= 2 ||
    framesIn(message, likely).length > 0 ||
    (test !== undefined && likely.some((place) => reach(test.text, test.source).has(place)))
  // A test that is named after what the task names shows its use best.
  const quoted = task.match(/(?<=`|\.)\w+(?=`)/g) ?? []
  const isNamedAfter = ({ name }: TestFailure) => quoted.some((word) => name.endsWith(word))
  const failures = given
    .toSorted((a, b) => Number(isNamedAfter(b)) - Number(isNamedAfter(a)))
    .slice(0, MAX_FAILURES)
    .map((each) => withCode(each, tests))
    .filter((each) => allFailures || isRelated(each))

  const failingTests = new Set(failures.map(({ test }) => test))
  const failing = failures.map(({ test, message }) => reach(test?.text ?? message, test?.source))
  const passing = failures.length > 0 ? tests.filter((test) => !failingTests.has(test)).slice(0, MAX_PASSING) : []
  const passed = passing.map(({ text, source }) => reach(text, source))
  const inFrames = new Set(failures.flatMap(({ message }) => framesIn(message, places).map(({ place }) => place)))
  const testCode = failures.slice(0, 3).map(({ test, name }) => test?.text ?? name)
  // Words that no passing test has say what is special about the failing ones, as a tag or a message that they expect.
  const usual = new Set(passing.flatMap(({ text }) => termsOf(text)))
  const special = termsOf(testCode.join("\n")).filter((term) => !usual.has(term))
  const bySpecial = relevance(special, documents)
  const scored = scoresFor(testCode.join("\n")).map(({ place, score }, index) => ({
    place,
    score:
      (score + (bySpecial[index] ?? 0) + 2 * suspicion(place, failing, passed) + (inFrames.has(place) ? 0.6 : 0)) *
      (place.kind === "function" ? 1 : 0.6),
  }))
  return { ranking: ranked(scored), failures }
}
