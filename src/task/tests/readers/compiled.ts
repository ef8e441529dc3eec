import type { TestCase } from "../../../domain/TestCase.ts"
import { onePerName, type Reader, sections, testCase, wholeFailure } from "./Reader.ts"

/** A goroutine's stack gives each frame as a function and then, indented, its place. */
const withoutGoStack = (lines: ReadonlyArray<string>): Array<string> => {
  const start = lines.findIndex((line) => /^goroutine \d+ /.test(line))
  if (start < 0) return [...lines]
  const places = lines.slice(start).flatMap((line) => /^\t(\S+\.go:\d+)/.exec(line)?.[1] ?? [])
  return [...lines.slice(0, start), ...places.map((place) => `at ${place}`)]
}

const goStatus = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const

/** A test's log follows its result, or with `-v` its `=== RUN` line. */
const readGoPackage = (name: string, lines: ReadonlyArray<string>): Array<TestCase> => {
  const logs = new Map<string, Array<string>>()
  const statuses = new Map<string, TestCase["status"]>()
  const heading = /(?:=== (?:RUN|CONT|NAME|PAUSE) +(\S+)|--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\))$/
  for (const section of sections(lines, heading, /^(FAIL|PASS|exit status \d+)$/)) {
    const [, running, outcome, test = running ?? ""] = section.heading
    logs.set(test, (logs.get(test) ?? []).concat(section.body))
    if (outcome) statuses.set(test, goStatus[outcome as keyof typeof goStatus])
  }
  const failed = [...statuses.keys()].filter((test) => statuses.get(test) === "failed")
  const parents = new Set(failed.map((test) => test.slice(0, Math.max(0, test.lastIndexOf("/")))))
  return [...statuses].flatMap(([test, status]) => {
    const log = logs.get(test) ?? []
    const onlyRepeatsSubtest = parents.has(test) && log.every((line) => line.trim() === "")
    return onlyRepeatsSubtest ? [] : testCase(`${name} > ${test}`, status, withoutGoStack(log))
  })
}

export const readGo: Reader = (lines) => {
  const compilerErrors = new Map(
    sections(lines, /^# (\S+?)(?:_test)?(?: \[.*\])?$/, /^(ok|FAIL|\?|---|===)\s/).map((each) => [
      each.heading[1],
      each.body,
    ]),
  )
  let start = 0
  return lines.flatMap((line, index) => {
    const [, outcome, name = "", stage] = /^(ok {2}|FAIL|\? {3})\t(\S+)(?: \[(\w+) failed\])?/.exec(line) ?? []
    if (!outcome) return []
    const own = lines.slice(start, index)
    start = index + 1
    if (stage) return wholeFailure(name, compilerErrors.get(name) ?? [...compilerErrors.values()].flat())
    const cases = readGoPackage(name, own)
    const isUnexplained = outcome === "FAIL" && !cases.some(({ status }) => status === "failed")
    return isUnexplained ? [...cases, wholeFailure(name, withoutGoStack(own))] : cases
  })
}

export const readCargo: Reader = (lines) => {
  const target = /^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-[0-9a-f]{16}\)|Doc-tests (\S+))$/
  // `cargo test -q` names no targets.
  const targets = lines.some((line) => target.test(line)) ? sections(lines, target) : [{ heading: [], body: lines }]
  const tested = targets.flatMap(({ heading: [, file, binary, crate], body }) => {
    if (!body.some((line) => /^running \d+ tests?$/.test(line))) return []
    const place = file?.startsWith("src/") ? `${binary} ${file}` : (file ?? (crate && `${crate} doc`))
    // The name of a doc test holds its line, which any edit above it changes.
    const nameOf = (test = "") =>
      [place, test.replace(/ \(line \d+\)| - should panic$/g, "")].filter(Boolean).join(" > ")
    const listed = body.flatMap((line) => {
      const [, test, outcome] = /^test (.+) \.\.\. (ok|ignored)\b/.exec(line) ?? []
      return outcome ? testCase(nameOf(test), outcome === "ok" ? "passed" : "skipped") : []
    })
    const logs = new Map(
      sections(body, /^---- (.+) stdout ----$/, /^(failures:|stack backtrace:)$/).map((each) => [
        each.heading[1],
        each.body,
      ]),
    )
    const names = sections(body, /^failures:$/, /^(?! {4})/).flatMap((list) => list.body.map((line) => line.trim()))
    const failed = names.map((test) => testCase(nameOf(test), "failed", logs.get(test)))
    const hasCrashed = !body.some((line) => line.startsWith("test result: "))
    return [...listed, ...failed, ...(hasCrashed ? [wholeFailure(place ?? "cargo test", body.slice(-10))] : [])]
  })
  const crates = lines.flatMap((line) => /^error: could not compile `(.+?)`/.exec(line)?.[1] ?? [])
  const errors = sections(lines, /^error(?:\[E\d+\])?: (?!could not compile).*/, /^$/).flatMap(({ heading, body }) => [
    heading[0],
    ...body.filter((line) => /^ *--> |\^ \S/.test(line)).map((line) => line.replace(/^[ |]*(-->|[-^ ]+)/, " ")),
  ])
  return [...tested, ...[...new Set(crates)].map((crate) => wholeFailure(crate, errors))]
}

export const readCtest: Reader = (lines) =>
  onePerName(
    sections(
      lines,
      /^ *\d+\/\d+ Test +#\d+: (.+?) \.*(?: +|\*\*\*)(Passed|Failed|Skipped|Not Run|Timeout|Exception)(.*?) +[\d.]+ sec$/,
      /^ +Start +\d+: |^\d+% tests passed/,
    ).map(({ heading: [, name = "", outcome = "", detail = ""], body }) => {
      if (outcome === "Skipped" || detail.includes("Disabled")) return testCase(name, "skipped")
      return testCase(name, outcome === "Passed" ? "passed" : "failed", [outcome + detail, ...body])
    }),
  )
