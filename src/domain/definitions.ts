// Finds the definitions in source code by its indentation. That needs no parser for each language, and it also works
// on code that does not parse, such as a model's fragment or a file in the middle of a bad edit.

export interface Definition {
  readonly name: string
  /** A `type` may hold methods. A `value` is a constant or a variable at the top level. */
  readonly kind: "function" | "type" | "value"
  /** The class, `impl` or receiver that a method belongs to. */
  readonly owner?: string
  /** Lines, counted from 0: the first comment or decorator above it, and the line that names it. */
  readonly start: number
  readonly header: number
  /** The first line after the signature. */
  readonly body: number
  /** The first line after the definition. */
  readonly end: number
}

export type Language = "python" | "javascript" | "go" | "rust" | "java" | "ruby"

const extensions: ReadonlyArray<readonly [RegExp, Language]> = [
  [/\.pyi?$/i, "python"],
  [/\.[cm]?[jt]sx?$/i, "javascript"],
  [/\.go$/i, "go"],
  [/\.rs$/i, "rust"],
  // These declare things much as Java does.
  [/\.(java|kt|cs|c|h|cc|cpp|hpp|php|swift|scala|dart)$/i, "java"],
  [/\.rb$/i, "ruby"],
]

export const languageOf = (path: string): Language | undefined =>
  extensions.find(([pattern]) => pattern.test(path))?.[1]

/** `inType`: the pattern names a method, and would be a call anywhere but in a type. */
type Header = readonly [kind: Definition["kind"], pattern: RegExp, inType?: true]

const headers: Record<Language, ReadonlyArray<Header>> = {
  python: [
    ["function", /^(?:async )?def (?<name>\w+)/],
    ["type", /^class (?<name>\w+)/],
    ["value", /^(?<name>\w+)(?::[^=]+)? ?=[^=]/],
  ],
  javascript: [
    ["function", /^(?:export |default |async )*function\b[* ]*(?<name>[\w$]+)/],
    ["type", /^(?:export |default |abstract |declare )*(?:class|interface|enum|type) (?<name>[\w$]+)/],
    [
      "function",
      /^(?:(?:export )?(?:const|let|var) |[\w$.]+\.)(?<name>[\w$]+)(?::[^=]+)? ?= ?(?:async )?(?:function\b|(?:<[^=]*>)?\((?:.*\).*=>|$)|[\w$]+ ?=>)/,
    ],
    ["value", /^(?:export )?(?:const|let|var) (?<name>[\w$]+)(?!.*\brequire\()/],
    [
      "function",
      /^(?:(?:static|async|get|set|public|private|protected|override|readonly) |\*)*(?<name>#?[\w$]+)(?:<.*>)? ?(?:\(|= ?(?:async )?\(.*=>)/,
      true,
    ],
  ],
  go: [
    ["function", /^func (?:\((?:\w+ )?\*?(?<owner>\w+)[^)]*\) )?(?<name>\w+)/],
    ["type", /^type (?<name>\w+)/],
    ["value", /^(?:const|var) (?<name>\w+|\()/],
  ],
  rust: [
    ["function", /^(?:pub(?:\([^)]*\))? |const |async |unsafe |extern (?:"\w*" )?)*fn (?<name>\w+)/],
    ["type", /^(?:pub(?:\([^)]*\))? )?(?:struct|enum|trait|mod|type) (?<name>\w+)/],
    ["type", /^(?:unsafe )?impl(?:<.*?>)? (?:.* for )?(?<name>\w+)/],
    ["value", /^(?:pub(?:\([^)]*\))? )?(?:const|static) (?:mut )?(?<name>\w+)/],
  ],
  java: [
    ["type", /^(?:\w+ )*(?:class|interface|enum|record|struct|object|namespace) (?<name>\w+)(?!.*[;(]$)/],
    ["function", /^(?!return |new |else |throw )(?:[\w<>[\],.?*&:]+ )+[*&]*(?:\w+::)?(?<name>\w+) ?\((?!.*;$)/],
  ],
  ruby: [
    ["function", /^def (?:self\.)?(?<name>[\w?!=]+)/],
    ["type", /^(?:class|module) (?<name>[\w:]+)/],
    ["value", /^(?<name>[A-Z]\w*) =/],
  ],
}

/** No header is this long, and minified code would make the patterns slow. */
const MAX_HEADER = 300

const hashLiterals = /#.*|"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g
const slashLiterals = /\/\/.*|\/\*[\s\S]*?\*\/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g

/** The lines that begin inside a string or a comment, whose indentation means nothing. */
const linesInLiterals = (text: string, language: Language): Set<number> => {
  const inside = new Set<number>()
  let [line, counted] = [0, 0]
  const countTo = (offset: number, note: boolean) => {
    for (; counted < offset; counted++) if (text[counted] === "\n" && ++line && note) inside.add(line)
  }
  for (const match of text.matchAll(language === "python" || language === "ruby" ? hashLiterals : slashLiterals)) {
    countTo(match.index, false)
    countTo(match.index + match[0].length, true)
  }
  return inside
}

export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? ""

/** The first line after the block that starts at line `from`. Its closing brackets are part of it. */
export const endOfBlock = (lines: ReadonlyArray<string>, from: number, skipped: ReadonlySet<number> = new Set()) => {
  const depth = indentOf(lines[from] ?? "").length
  let end = from + 1
  for (let index = end; index < lines.length; index++) {
    const line = lines[index] ?? ""
    if (line.trim() === "") continue
    const indent = indentOf(line).length
    const continues = indent === depth && /^([)\]{}>]|(end|where|rescue|ensure)\b)/.test(line.trim())
    if (!skipped.has(index) && indent <= depth && !continues) break
    end = index + 1
  }
  return end
}

const isPreamble = (line: string) => /^\s*(#(?!!|include|define|if|endif)|\/\/|\/\*|\*|@)/.test(line)

/** Top-level definitions and the methods of types, in order. A function inside a function is part of that one. */
export const findDefinitions = (text: string, language: Language): Array<Definition> => {
  const lines = text.split(/\r?\n/)
  const skipped = linesInLiterals(text, language)

  const within = (from: number, to: number, type?: string): Array<Definition> => {
    const found: Array<Definition> = []
    for (let header = from, free = from; header < to; header++) {
      const line = (lines[header] ?? "").trim()
      if (skipped.has(header) || line === "" || line.length > MAX_HEADER) continue
      const [kind, pattern] =
        headers[language].find(
          ([kind, pattern, inType]) => (type ? kind !== "value" : !inType) && pattern.test(line),
        ) ?? []
      const names = pattern?.exec(line)?.groups
      if (!kind || !names?.name || (kind === "value" && indentOf(lines[header] ?? "") !== "")) continue

      const end = Math.min(to, endOfBlock(lines, header, skipped))
      let start = header
      while (start > free && (isPreamble(lines[start - 1] ?? "") || (skipped.has(start - 1) && language !== "python")))
        start--
      const opens = lines.slice(header, end).findIndex((each) => /([:{]|=>)\s*((#|\/\/).*)?$/.test(each))
      const body = header + 1 + (language === "ruby" ? 0 : Math.max(0, opens))
      // Go declares constants in groups, which go by their first member.
      const name =
        names.name === "(" ? (/^\s*(\w+)/m.exec(lines.slice(header + 1, end).join("\n"))?.[1] ?? "") : names.name
      found.push({ name, kind, owner: names.owner ?? type, start, header, body, end })
      if (kind === "type" && language !== "go") found.push(...within(body, end, name))
      header = end - 1
      free = end
    }
    return found
  }
  return within(0, lines.length)
}
