import type { TokenStream } from "prismjs"
import type { Style } from "../cli/output.ts"
import { ink } from "./text.ts"

/** A grammar's patterns can take far more than linear time on one line. */
const LONGEST_HIGHLIGHTED = 400

/** The terminal's own colours, and only those that read well on both light and dark themes. */
const styles = new Map<string, Style>([
  ...["keyword", "tag", "selector", "atrule", "table"].map((type) => [type, "magenta"] as const),
  ...["string", "char", "regex", "attr-value"].map((type) => [type, "green"] as const),
  ...["number", "boolean", "builtin", "class-name", "property", "attr-name"].map((type) => [type, "cyan"] as const),
  ["function", "blue"],
  ["comment", "dim"],
])

/** File endings and fence labels that Prism knows by another name. */
const otherNames = new Map(
  Object.entries({
    js: "mjs cjs",
    ts: "mts cts",
    rust: "rs",
    go: "golang",
    c: "h",
    cpp: "cc cxx hpp c++",
    bash: "zsh",
    json: "jsonc jsonl",
    css: "scss",
    html: "htm vue svelte",
  }).flatMap(([name, others]) => others.split(" ").map((other) => [other, name] as const)),
)

/** The marks around comments and strings that may span lines. */
const closers: Readonly<Record<string, string>> = { "/*": "*/", "<!--": "-->", '"""': '"""', "'''": "'''", "`": "`" }

let prism: typeof import("./prism.vendor.ts") | undefined

/** Until this is done, code is drawn plain. It is left until there is code to draw. */
export const loadHighlighter = async () => {
  prism ??= await import("./prism.vendor.ts")
}

export interface Span {
  readonly text: string
  readonly style?: Style
}

/** Where a line of code stands: its language, and the mark of a comment or string that earlier lines left open. */
export interface CodeContext {
  readonly language: string
  readonly open?: string
}

export const languageOfPath = (path: string): string => /\.(\w+)$/.exec(path)?.[1] ?? ""

const spansOf = (stream: TokenStream, style?: Style): Array<Span> => {
  if (typeof stream === "string") return [{ text: stream, style }]
  if (Array.isArray(stream)) return stream.flatMap((each) => spansOf(each, style))
  const own = [stream.type, stream.alias].flat().find((name) => styles.has(name))
  return spansOf(stream.content, style === "dim" ? style : (styles.get(own ?? "") ?? style))
}

/** The part of the spans' text from `start` up to `end`. */
export const sliceSpans = (spans: ReadonlyArray<Span>, start: number, end = Number.POSITIVE_INFINITY): Array<Span> => {
  let offset = 0
  return spans.flatMap(({ text, style }) => {
    const part = text.slice(Math.max(0, start - offset), Math.max(0, end - offset))
    offset += text.length
    return part === "" ? [] : [{ text: part, style }]
  })
}

/** Splits one line into styled spans, and gives the context of the next line. Replies stream in line by line. */
export const highlight = (line: string, { language, open = "" }: CodeContext): readonly [Array<Span>, CodeContext] => {
  const name = otherNames.get(language.toLowerCase()) ?? language.toLowerCase()
  const grammar = prism && Object.hasOwn(prism.languages, name) ? prism.languages[name] : undefined
  if (!prism || typeof grammar !== "object" || line.length > LONGEST_HIGHLIGHTED)
    return [[{ text: line }], { language }]
  const text = open + line
  const ofLine = (tokens: TokenStream) => sliceSpans(spansOf(tokens), open.length, text.length)
  for (const [opener, closer] of Object.entries(closers)) {
    if (!text.includes(opener)) continue
    // A comment or string is left open if it would take in a closing mark on the next line.
    const tokens = prism.tokenize(`${text}\n${closer}`, grammar)
    const last = tokens.at(-1)
    if (typeof last === "object" && last.length > closer.length) return [ofLine(tokens), { language, open: opener }]
  }
  return [ofLine(prism.tokenize(text, grammar)), { language }]
}

export const drawSpans = (spans: ReadonlyArray<Span>, base?: Style): string =>
  spans.map(({ text, style = base }) => (style ? ink(style)(text) : text)).join("")
