import type { TestCase } from "../../../domain/TestCase.ts"
import { indentOf, outline, type Reader, sections, testCase, wholeFailure } from "./Reader.ts"

const result = /^( *)(not )?ok (\d+)(?: -)? ?(.*)$/
const subtest = /^( *)# Subtest: (.*)$/
const unescaped = (title: string) => title.replace(/\\([#\\])/g, "$1").trim()

/** The fields of the YAML block under a result. Values stay text, as they are only shown. */
const fieldsOf = (body: ReadonlyArray<string>): Map<string, Array<string>> => {
  if (body[0]?.trim() !== "---") return new Map()
  const indent = indentOf(body[0])
  const block = body.map((line) => line.slice(indent))
  return new Map(
    sections(block, /^(\w+):(?: [|>][-+]?$| (.*))?/, /^\.\.\.$/).map(({ heading: [, key = "", value], body }) => [
      key,
      value ? [value.replace(/^(['"])(.*)\1$/, "$2")] : body.map((line) => line.slice(2)),
    ]),
  )
}

const explain = (fields: ReturnType<typeof fieldsOf>): Array<string> => {
  const get = (key: string) => fields.get(key) ?? []
  const error = [...get("error"), ...get("message")]
  const values = error.length > 1 ? [] : ["expected", "wanted", "actual", "found"].filter((key) => fields.has(key))
  const frames = (fields.get("stack") ?? fields.get("at") ?? get("location")).map((line) => line.trim())
  return [
    ...error,
    ...values.map((key) => `${key}: ${get(key).join("\n  ")}`),
    ...frames.filter((line) => /:\d+/.test(line)).map((line) => (line.startsWith("at ") ? line : `at ${line}`)),
  ]
}

/** The Test Anything Protocol, as node:test, tape, node-tap and bats write it. */
export const readTap: Reader = (lines) => {
  if (!lines.some((line) => /^(TAP version \d+|1\.\.\d+)/.test(line))) return []
  const cases: Array<TestCase> = []
  const pathTo = outline()
  let comments: Array<string> = []
  let previous = { indent: 0, failures: 0 }
  for (const { heading, body } of sections(lines, /^TAP version|^ *(# Subtest: |(not )?ok \d+\b).*/)) {
    const [, spaces = "", title] = subtest.exec(heading[0]) ?? []
    if (title !== undefined) pathTo(spaces.length, unescaped(title))
    const [, margin, not, number, text = ""] = result.exec(heading[0]) ?? []
    const notes = body.filter((line) => /^ *# /.test(line)).map((line) => unescaped(line.replace(/^ *# /, "")))
    if (margin !== undefined) {
      const [description = "", directive = ""] = text.split(/(?:^|\s)# /)
      const name = pathTo(margin.length, unescaped(description) || `test ${number}`).join(" > ")
      const fields = fieldsOf(body)
      const status = /^(skip|todo)/i.test(directive) ? "skipped" : not ? "failed" : "passed"
      // A parent's result repeats its children's, unless it failed for a reason of its own.
      const isParent = previous.indent > margin.length || fields.get("type")?.[0] === "suite"
      const why = fields.get("failureType")?.[0]
      const hasOwnFailure = status === "failed" && (why ? why !== "subtestsFailed" : previous.failures === 0)
      // For a file that crashed, node:test prints the error as comments before the result.
      if (status === "failed" && fields.has("exitCode")) cases.push(wholeFailure(name, comments))
      else if (!isParent || hasOwnFailure) cases.push(testCase(name, status, fields.size > 0 ? explain(fields) : notes))
      previous = { indent: margin.length, failures: previous.failures + (not ? 1 : 0) }
      if (margin === "") previous.failures = 0
      comments = []
    }
    comments = comments.concat(notes)
  }
  return cases
}
