import { type Definition, findDefinitions, indentOf, type Language, languageOf } from "../../domain/definitions.ts"

/** What every stub fails with. */
export const STUB_MESSAGE = "not implemented"

const stubs: Partial<Record<Language, string>> = {
  python: `raise NotImplementedError("${STUB_MESSAGE}")`,
  javascript: `throw new Error("${STUB_MESSAGE}");`,
  go: `panic("${STUB_MESSAGE}")`,
  rust: "unimplemented!()",
  java: `throw new UnsupportedOperationException("${STUB_MESSAGE}");`,
}

export const canStub = (path: string): boolean => /(?<!\.d|\.min)\.([cm]?[jt]sx?|py|go|rs|java)$/.test(path)

/** A function that can be taken out of its file. */
export interface Removal {
  readonly name: string
  /** With its class or receiver, if it has one. */
  readonly fullName: string
  /** The lines of its body, and of the helpers that go with it. */
  readonly removed: ReadonlyArray<string>
  readonly helpers: number
  readonly isDocumented: boolean
  /** The file without it. */
  readonly stubbed: () => string
}

export const countWords = (text: string, counts = new Map<string, number>()): Map<string, number> => {
  for (const [word] of text.matchAll(/[\w$]+/g)) counts.set(word, (counts.get(word) ?? 0) + 1)
  return counts
}

type Range = readonly [from: number, to: number]

/** The last line of a signature: the first that closes all its brackets and opens a block. */
const endOfSignature = (lines: ReadonlyArray<string>, { header, end }: Definition, opens: RegExp): number => {
  let depth = 0
  for (let index = header; index < end; index++) {
    const line = lines[index] ?? ""
    depth += (line.match(/[([]/g)?.length ?? 0) - (line.match(/[)\]]/g)?.length ?? 0)
    if (depth <= 0 && opens.test(line)) return index
  }
  return end
}

const pythonBody = (lines: ReadonlyArray<string>, definition: Definition): Range => {
  const first = endOfSignature(lines, definition, /:\s*(#.*)?\r?$/) + 1
  const text = lines.slice(first, definition.end).join("\n")
  const docstring = /^\s*[ru]?("""[\s\S]*?"""|'''[\s\S]*?'''|"[^"\n]*"\r?$|'[^'\n]*'\r?$)/my.exec(text)?.[0]
  return [first + (docstring?.split("\n").length ?? 0), definition.end]
}

const bracedBody = (lines: ReadonlyArray<string>, definition: Definition, language: Language): Range => {
  const { header, end } = definition
  const margin = indentOf(lines[header] ?? "")
  const opens = /\{\s*(\/\/.*)?\r?$/
  if (!lines[end - 1]?.startsWith(`${margin}}`)) return [end, end]
  // A return type may be a block of its own, which closes at the margin. In Go, such a line is part of a raw string.
  const opensBody = (line: string) => language !== "go" && indentOf(line) === margin && opens.test(line)
  const last = lines.slice(header, end - 1).findLastIndex(opensBody)
  return [Math.max(header + last, endOfSignature(lines, definition, opens)) + 1, end - 1]
}

const isPrivate = (header: string, name: string, language: Language): boolean => {
  if (language === "python") return /^_[^_]/.test(name)
  if (language === "go") return /^[a-z]/.test(name) && name !== "init" && name !== "main"
  return language === "java" ? /\bprivate\b/.test(header) : !/\b(export|pub)\b/.test(header)
}

/** Go does not compile a file with an import that it has no use for. */
const withoutUnusedImports = (text: string, removed: string): string =>
  text.replace(
    /^(?:import |\t)(?:(\w+) )?"([^"\s]+)".*\r?\n/gm,
    (line, alias: string | undefined, path: string, at: number) => {
      const name = alias ?? /(\w+)(?:[./]v\d+)?$/.exec(path.replace(/[./]v\d+$/, ""))?.[1]
      const use = new RegExp(`(?<![\\w.])${name}\\.`)
      const isImport = at < text.search(/^(func|type|var|const) /m)
      return isImport && use.test(removed) && !use.test(text.replace(/\/\/.*|"(?:\\.|[^"\\\n])*"/g, "")) ? "" : line
    },
  )

/**
 * The functions of a file that can give way to a stub. Each keeps its signature and docs, and takes with it the private
 * helpers that nothing else uses. `projectWords` counts each word in all of the project's code and tests.
 */
export const findRemovals = (path: string, text: string, projectWords: ReadonlyMap<string, number>): Array<Removal> => {
  const language = languageOf(path)
  const stub = language && stubs[language]
  if (!language || !stub) return []
  const lines = text.split("\n")
  const linesIn = ([from, to]: Range) => lines.slice(from, to)
  const functions = findDefinitions(text, language).filter(
    ({ kind, owner, start, header }) =>
      kind === "function" && owner !== "tests" && !linesIn([start, header]).some((line) => line.includes("#[test]")),
  )
  const privates = functions
    .filter(
      ({ name, owner, header }) => (!owner || language === "java") && isPrivate(lines[header] ?? "", name, language),
    )
    .map((helper) => ({
      helper,
      own: countWords(linesIn([helper.start, helper.end]).join("\n")).get(helper.name) ?? 0,
    }))

  return functions.flatMap((definition): Array<Removal> => {
    const { name, owner, start, header } = definition
    const body = language === "python" ? pythonBody(lines, definition) : bracedBody(lines, definition, language)
    const firstLine = linesIn(body).find((line) => line.trim() !== "")
    if (!firstLine || /^\s*(\.\.\.|pass|raise NotImplementedError.*)\s*$/.test(firstLine)) return []

    const ranges = [body]
    const taken = new Set([definition])
    const words = new Map<string, number>()
    for (const range of ranges) {
      countWords(linesIn(range).join("\n"), words)
      for (const { helper, own } of privates) {
        const uses = words.get(helper.name) ?? 0
        if (taken.has(helper) || uses === 0 || uses + own !== projectWords.get(helper.name)) continue
        taken.add(helper)
        ranges.push([
          helper.start,
          helper.end + (lines[helper.end]?.trim() === "" && helper.end + 1 < lines.length ? 1 : 0),
        ])
      }
    }

    const removed = ranges.flatMap(linesIn)
    const stubbed = () => {
      const replacement = `${indentOf(firstLine)}${stub}${firstLine.endsWith("\r") ? "\r" : ""}`
      const kept = lines.flatMap((line, index) => {
        if (index === body[0]) return replacement
        return ranges.some(([from, to]) => from <= index && index < to) ? [] : line
      })
      return language === "go" ? withoutUnusedImports(kept.join("\n"), removed.join("\n")) : kept.join("\n")
    }
    const isDocumented = start < header || /["']\r?$/.test(lines[body[0] - 1] ?? "")
    const fullName = owner ? `${owner}.${name}` : name
    return [{ name, fullName, removed, helpers: ranges.length - 1, isDocumented, stubbed }]
  })
}
