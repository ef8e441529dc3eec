import type { TestCase } from "../../../domain/TestCase.ts"

/** Finds one runner's results in a command's output, and nothing in any other's. Messages are tidied later. */
export type Reader = (lines: ReadonlyArray<string>) => Array<TestCase>

export const testCase = (name: string, status: TestCase["status"], message: ReadonlyArray<string> = []): TestCase => ({
  name,
  status,
  message: status === "failed" ? message.join("\n") : "",
})

export const wholeFailure = (name: string, message: ReadonlyArray<string>): TestCase => ({
  ...testCase(name, "failed", message),
  whole: true,
})

export const indentOf = (line: string): number => line.length - line.trimStart().length

export interface Section {
  readonly heading: RegExpExecArray
  readonly body: Array<string>
}

/** Each line that matches `heading`, with the lines after it, up to the next heading or a line that matches `end`. */
export const sections = (lines: ReadonlyArray<string>, heading: RegExp, end?: RegExp): Array<Section> => {
  const found: Array<Section> = []
  let body: Array<string> | undefined
  for (const line of lines) {
    const match = heading.exec(line)
    if (match) {
      body = []
      found.push({ heading: match, body })
    } else if (end?.test(line)) body = undefined
    else body?.push(line)
  }
  return found
}

/** Follows an indented list of suites and tests. Given each title in turn, it gives the titles that lead to it. */
export const outline = () => {
  const open: Array<{ readonly indent: number; readonly title: string }> = []
  return (indent: number, title: string): Array<string> => {
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop()
    open.push({ indent, title })
    return open.map((each) => each.title)
  }
}

/** One case for each name, for runners that report a test more than once. Its first failure counts. */
export const onePerName = (cases: ReadonlyArray<TestCase>): Array<TestCase> => {
  const byName = new Map<string, TestCase>()
  for (const each of cases) if (byName.get(each.name)?.status !== "failed") byName.set(each.name, each)
  return [...byName.values()]
}
