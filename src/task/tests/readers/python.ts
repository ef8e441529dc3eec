import { indentOf, onePerName, type Reader, sections, testCase, wholeFailure } from "./Reader.ts"

/** Of pytest's long traceback: the error, the places, and the test's own failing line. */
const essentials = (body: ReadonlyArray<string>): Array<string> => {
  const marked = body.filter((line) => /^E( |$)/.test(line)).map((line) => line.slice(1))
  if (marked.length === 0) return [...body]
  const margin = marked.reduce((least, line) => (line.trim() ? Math.min(least, indentOf(line)) : least), 80)
  const places = body.flatMap((line) => /^(\S+:\d+):( in \S+| \w*)?$/.exec(line)?.[1] ?? [])
  const source = body.find((line) => line.startsWith("> "))?.replace(/^> +/, "> ")
  return [
    ...(source ? [source] : []),
    ...marked.map((line) => line.slice(margin)),
    ...places.map((place) => `at ${place}`),
  ]
}

export const readPytest: Reader = (lines) => {
  const parts = sections(lines, /^=+ (.*?) =+$/)
  const linesUnder = (title: RegExp) => parts.flatMap(({ heading, body }) => (title.test(heading[1] ?? "") ? body : []))
  const details = new Map<string, Array<Array<string>>>()
  const tracebacks = sections(linesUnder(/^(FAILURES|ERRORS)$/), /^_+ (.*[^_ ].*?) _+$/, /^-+ (Captured|generated) /)
  for (const { heading, body } of tracebacks) {
    const title = (heading[1] ?? "").replace(/^ERROR (at \w+ of|collecting) /, "")
    details.set(title, [...(details.get(title) ?? []), essentials(body)])
  }
  const summary =
    /^(PASSED|FAILED|ERROR|XFAIL|XPASS|SUBFAILED)(?:[([].*[)\]](?= \S+::))? ([^[]+?(?:\[.*?\])?)(?: - (.*))?$/
  const cases = linesUnder(/^short test summary info$/).flatMap((line) => {
    const [, outcome, name, reason = ""] = summary.exec(line) ?? []
    if (!name) return []
    if (outcome === "PASSED") return testCase(name, "passed")
    if (outcome === "XFAIL" || outcome === "XPASS") return testCase(name, "skipped")
    const title = name.replace(/^.*?::/, "").replace(/^[^[]*/, (path) => path.replaceAll("::", "."))
    const message = details.get(title)?.shift() ?? [reason]
    return name.includes("::") ? testCase(name, "failed", message) : wholeFailure(name, message)
  })
  if (cases.some(({ status }) => status === "failed")) return onePerName(cases)
  // The project has turned the summary of failures off, so the headings are the only names.
  return [...cases, ...[...details].flatMap(([title, all]) => all.map((each) => testCase(title, "failed", each)))]
}

/** A traceback as Python prints it, turned into the error and then its places. */
const fromTraceback = (body: ReadonlyArray<string>): Array<string> => {
  const frames = body.flatMap((line) => {
    const [, file, number] = /^ {2}File "(.*)", line (\d+)/.exec(line) ?? []
    return file ? `at ${file}:${number}` : []
  })
  const lastFrame = body.findLastIndex((line) => line.startsWith('  File "'))
  const error = body.findIndex((line, index) => index > lastFrame && /^\S/.test(line))
  return [...body.slice(Math.max(error, 0)).filter((line) => !/^-{70}$/.test(line)), ...frames]
}

/** Before Python 3.11, the name in brackets lacks the method. */
const unittestName = (method: string, place: string) => (place.endsWith(`.${method}`) ? place : `${place}.${method}`)

export const readUnittest: Reader = (lines) => {
  if (!lines.some((line) => /^Ran \d+ tests? in /.test(line))) return []
  const listed = sections(lines, /^(\w+) \(([\w.]+)\)(?: \.\.\. .*)?$/, /^(={70}|-{70})$/).flatMap(
    ({ heading, body }) => {
      const [first, method = "", place = ""] = heading
      const outcome = /(?:^|\.\.\. )(ok|skipped .*|expected failure)$/.exec(
        [first, ...body].findLast(Boolean) ?? "",
      )?.[1]
      return outcome ? testCase(unittestName(method, place), outcome === "ok" ? "passed" : "skipped") : []
    },
  )
  const heading = /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)/
  const failed = sections(lines, heading, /^(={70}$|Ran \d+ test)/).map(
    ({ heading: [, method = "", place = ""], body }) =>
      place.startsWith("unittest.loader.")
        ? wholeFailure(method, fromTraceback(body))
        : testCase(unittestName(method, place), "failed", fromTraceback(body)),
  )
  return onePerName([...listed, ...failed])
}
