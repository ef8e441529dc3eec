import type { TestCase } from "../../../domain/TestCase.ts"
import { indentOf, outline, type Reader, sections, testCase, wholeFailure } from "./Reader.ts"

const statusOf = (mark: string): TestCase["status"] =>
  "✓✔√".includes(mark) ? "passed" : "×✕✖".includes(mark) ? "failed" : "skipped"

const isSourceExcerpt = (line: string) => /^\s*(> *)?(\d+ ?)?\|/.test(line)

export const readVitest: Reader = (lines) => {
  if (!lines.some((line) => /^ *(RUN +v\d|Test Files )/.test(line))) return []
  const listed = lines.flatMap((line) => {
    const [, mark = "", name] = /^ ([✓↓□]) +(.*?\.\w+ > .*)$/.exec(line) ?? []
    const notes = /( \d+ms)?( \((retry|repeat) x\d+\))*( \d+ MB heap used)?$/
    return name ? testCase(name.replace(notes, ""), statusOf(mark)) : []
  })
  // Tests that failed with the same error are listed together, above it.
  let shared: Array<string> = []
  const failed = sections(lines, /^ FAIL +(.*)$/, /^⎯{3}/)
    .toReversed()
    .map(({ heading: [, title = ""], body }) => {
      if (body.length > 0) shared = body.filter((line) => !isSourceExcerpt(line))
      const file = /^(.*?) \[ .* \]$/.exec(title)?.[1]
      return file && !file.includes(" > ") ? wholeFailure(file, shared) : testCase(title, "failed", shared)
    })
  const unhandled = sections(lines, /^⎯+ (Unhandled Rejection|Uncaught Exception) ⎯/, /^⎯{3}|^This error originated/)
  const errors = unhandled.flatMap(({ body }) => body.filter((line) => !isSourceExcerpt(line)))
  return [...listed, ...failed.reverse(), ...(errors.length > 0 ? [wholeFailure("unhandled errors", errors)] : [])]
}

export const readJest: Reader = (lines) => {
  if (!lines.some((line) => line.startsWith("Test Suites: "))) return []
  const files = sections(lines, /^ ?(?:PASS|FAIL) +(.*?)(?: \([\d.]+ m?s.*\))?$/, /^Test Suites: /)
  // After many files, Jest prints the failures a second time.
  const firstOfEach = new Map(files.toReversed().map(({ heading: [, file = ""], body }) => [file, body]))
  return [...firstOfEach].reverse().flatMap(([file, body]) => {
    const pathTo = outline()
    const end = body.findIndex((line) => line === "" || line.startsWith("  ● "))
    const listed = body.slice(0, end < 0 ? undefined : end).flatMap((line) => {
      const [, mark, title = line.trim()] = /^ +([✓√✕×○✎]) (?:(?<=[○✎] )\w+ )?(.*?)(?: \(\d+ m?s\))?$/.exec(line) ?? []
      const name = [file, ...pathTo(indentOf(line), title)].join(" > ")
      return mark && statusOf(mark) !== "failed" ? testCase(name, statusOf(mark)) : []
    })
    const failed = sections(body, /^ {2}● (.*)$/, /^\S/).flatMap(({ heading: [, title = ""], body }) => {
      const message = body.filter((line) => !isSourceExcerpt(line))
      if (title === "Console") return []
      if (title === "Test suite failed to run") return wholeFailure(file, message)
      return testCase([file, ...title.split(" › ")].join(" > "), "failed", message)
    })
    return [...listed, ...failed]
  })
}

export const readMocha: Reader = (lines) => {
  const totals = lines.findLastIndex((line) => /^ {2}\d+ passing \(/.test(line))
  if (totals < 0) return []
  const pathTo = outline()
  const listed = lines.slice(0, totals).flatMap((line) => {
    if (!/^( {2})+\S/.test(line)) return []
    const [, mark, title = line.trim()] = /^ +([✓✔-]) (.*?)(?: \(\d+ms\))?$/.exec(line) ?? []
    const name = pathTo(indentOf(line), title).join(" > ")
    return mark ? testCase(name, statusOf(mark)) : []
  })
  // A failure's title is one line for each suite around it, and ends in a colon.
  const failed = sections(lines, /^ {2}\d+ passing \(/).flatMap((run) =>
    sections(run.body, /^ {2}\d+\) (.*)$/, /^(> |npm )/).flatMap(({ heading: [, first = ""], body }) => {
      const all = [first, ...body]
      const end = all.findIndex((line) => line.endsWith(":")) + 1
      const titles = all.slice(0, end).map((line) => line.trim())
      return end > 0 ? testCase(titles.join(" > ").slice(0, -1), "failed", all.slice(end)) : []
    }),
  )
  return [...listed, ...failed]
}

/** The `spec` reporter of node:test, which is its default from Node 23. */
export const readNodeSpec: Reader = (lines) => {
  const totals = lines.findLastIndex((line) => /^ℹ tests \d+$/.test(line))
  if (totals < 0) return []
  const entry = /^( *)([▶✔✖﹣⚠]) (.*?)(?: \([\d.]+ms\)( # .*)?)?$/
  const errors = new Map<string, Array<Array<string>>>()
  for (const { heading, body } of sections(lines.slice(totals), /^✖ (.*?)(?: \([\d.]+ms\))?$/, /^\S/)) {
    const title = heading[1] ?? ""
    errors.set(title, [...(errors.get(title) ?? []), body])
  }
  const pathTo = outline()
  let previous = { indent: 0, printed: [] as Array<string> }
  return sections(["▶ ", ...lines.slice(0, totals)], entry).flatMap(({ heading, body }) => {
    const [, margin = "", mark = "", title = "", directive] = heading
    const name = pathTo(margin.length, title).join(" > ")
    const { indent, printed } = previous
    previous = { indent: margin.length, printed: mark === "✖" ? body.filter((line) => /^\S/.test(line)) : body }
    const status = directive ? "skipped" : statusOf(mark)
    const error = status === "failed" ? errors.get(title)?.shift() : undefined
    if (mark === "▶" || (indent > margin.length && !error)) return []
    return error?.[0]?.trim() === "'test failed'" ? wholeFailure(name, printed) : testCase(name, status, error ?? body)
  })
}
