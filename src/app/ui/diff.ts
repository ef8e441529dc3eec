import { type CodeContext, drawSpans, highlight, languageOfPath, type Span, sliceSpans } from "./highlight.ts"
import { bold, dim, ink } from "./text.ts"
import { structuredPatch } from "./tui.vendor.ts"

export const linesOf = (text: string) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"))

export const signed = (sign: string, text: string) => linesOf(text).map((line) => sign + line)

/** The lines of a diff between two texts, each after its sign. */
export const diffOf = (before: string, after: string): Array<string> => {
  const patch = structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", { context: 2, maxEditLength: 200 })
  if (!patch) return [...signed("-", before), ...signed("+", after)]
  return patch.hunks.flatMap(({ lines }, index) => (index > 0 ? [" ⋮", ...lines] : lines))
}

/** Where removed lines are followed by as many added ones, each stands for the other in its place. */
const counterparts = (lines: ReadonlyArray<string>): Map<number, string> => {
  const signs = lines.map((line) => line[0] ?? " ").join("")
  const pairs = new Map<number, string>()
  for (const { index, 1: removed = "", 2: added = "" } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue
    for (let old = index; old < index + removed.length; old++)
      pairs.set(old, lines[old + added.length] ?? "").set(old + added.length, lines[old] ?? "")
  }
  return pairs
}

/** The range of whole words in which a line differs from its counterpart. Lines with little in common have none. */
const changedRange = (text: string, other: string): readonly [number, number] | undefined => {
  const [words = [], others = []] = [text, other].map(
    (each) => each.match(/[\p{L}\p{N}\p{M}_]+|\p{ASCII}|\P{ASCII}+/gu) ?? [],
  )
  const most = Math.min(words.length, others.length)
  let [first, last] = [0, 0]
  while (first < most && words[first] === others[first]) first++
  while (first + last < most && words.at(-1 - last) === others.at(-1 - last)) last++
  const [start, end] = [words.slice(0, first).join(""), words.slice(words.length - last).join("")]
  const isAlike = 3 * (start.trim() + end).length >= Math.max(text.trim().length, other.trim().length)
  return isAlike ? [start.length, text.length - end.length] : undefined
}

const drawChanged = (spans: ReadonlyArray<Span>, colour: "red" | "green", range?: readonly [number, number]) => {
  if (!range) return drawSpans(spans, colour)
  const changed = sliceSpans(spans, ...range).map(({ text }): Span => ({ text, style: [colour, "inverse"] }))
  return drawSpans([...sliceSpans(spans, 0, range[0]), ...changed, ...sliceSpans(spans, range[1])], colour)
}

/**
 * Colours printable lines that start with `+`, `-` or a space. Added code is highlighted, and the words that changed
 * in a line stand out. `gap` goes after each sign.
 */
export const drawHunk = (lines: ReadonlyArray<string>, path: string, gap = ""): Array<string> => {
  const pairs = counterparts(lines)
  let context: CodeContext = { language: languageOfPath(path) }
  return lines.map((line, index) => {
    const [sign, text] = [line.slice(0, 1), line.slice(1)]
    const other = pairs.get(index)
    const range = other === undefined ? undefined : changedRange(text, other.slice(1))
    if (sign === "-") return ink("red")(sign + gap) + drawChanged([{ text }], "red", range)
    const [spans, next] = highlight(text, context)
    context = next
    if (sign !== "+") return dim(sign + gap + text)
    // A dim comment would pass for a line that has not changed.
    const bright = spans.map((span) => (span.style === "dim" ? { text: span.text } : span))
    return ink("green")(sign + gap) + drawChanged(bright, "green", range)
  })
}

/** Colours a printable patch in git's format, and leaves its text as it is. */
export const drawPatch = (patch: string): Array<string> =>
  patch.split(/\n(?=diff )/).flatMap((file) => {
    const [header = "", ...hunks] = file.split(/\n(?=@@)/)
    const path = /^\+\+\+ "?(.*?)"?\s*$/m.exec(header)?.[1] ?? ""
    return [
      ...linesOf(header).map((line, index) => (index === 0 ? bold(line) : dim(line))),
      ...hunks.map(linesOf).flatMap(([place = "", ...lines]) => [ink("cyan")(place), ...drawHunk(lines, path)]),
    ]
  })
