import { decodeText } from "../../../domain/text.ts"
import { excerpt } from "./lines.ts"

// Why an edit did not apply, with what the model needs to get the next one right without reading the file again.

const MAX_COMPARED_BYTES = 2_000_000
const MAX_COMPARED_LINES = 40
const MAX_LISTED = 10
const NEWLINE = 10

const squeeze = (text: string) => text.replace(/\s+/g, "")

const trigrams = (line: string) => {
  const text = ` ${squeeze(line)} `
  return new Set(Array.from({ length: text.length - 2 }, (_, at) => text.slice(at, at + 3)))
}

const filledLines = (lines: ReadonlyArray<string>) =>
  lines.flatMap((text, index) => (text.trim() ? { text, number: index + 1 } : []))

/** The run of lines that shares the most trigrams with `wanted`, if it has half of them. White space plays no part. */
const nearestLines = (lines: ReadonlyArray<string>, wanted: ReadonlyArray<string>) => {
  const filled = filledLines(lines)
  const offsetsOf = new Map<string, Array<number>>()
  let total = 0
  for (const [offset, line] of wanted.entries())
    for (const trigram of trigrams(line)) {
      offsetsOf.set(trigram, [...(offsetsOf.get(trigram) ?? []), offset])
      total++
    }
  const votes = filled.map(() => 0)
  for (const [index, { text }] of filled.entries())
    for (const trigram of trigrams(text))
      for (const offset of offsetsOf.get(trigram) ?? [])
        if (offset <= index) votes[index - offset] = (votes[index - offset] ?? 0) + 1
  const most = votes.reduce((a, b) => Math.max(a, b), 0)
  const start = votes.indexOf(most)
  return most >= total / 2 ? filled.slice(start, start + wanted.length) : []
}

export const explainMissing = (file: Buffer, old: string): string => {
  const lines = file.length <= MAX_COMPARED_BYTES ? decodeText(file).split(/\r?\n/) : []
  const wanted = filledLines(old.split(/\r?\n/))
    .slice(0, MAX_COMPARED_LINES)
    .map(({ text }) => text)
  const nearest = nearestLines(lines, wanted)
  const [first, last] = [nearest[0], nearest.at(-1)]
  if (!first || !last) return "`old` was not found (0 matches). Read the file and copy the text exactly."
  const differing = nearest.find(({ text }, offset) => !squeeze(text).includes(squeeze(wanted[offset] ?? "")))
  const isWhole = nearest.length === filledLines(old.split("\n")).length
  const difference = differing
    ? `first differs at line ${differing.number}`
    : isWhole
      ? "differs only in white space"
      : "starts here"
  return `\`old\` was not found (0 matches). The nearest text ${difference}:\n${excerpt(lines, first.number - 1, last.number + 1)}`
}

/** `starts` are the byte offsets of the matches, in rising order. */
export const explainRepeated = (file: Buffer, starts: ReadonlyArray<number>): string => {
  if (starts.length === 1) return "`old` was found more than once, in places that overlap. Add text around it."
  let [line, lineEnd] = [1, file.indexOf(NEWLINE)]
  const numbers = starts.slice(0, MAX_LISTED).map((start) => {
    for (; lineEnd >= 0 && lineEnd < start; lineEnd = file.indexOf(NEWLINE, lineEnd + 1)) line++
    return line
  })
  const listed = `${numbers.join(", ")}${starts.length > MAX_LISTED ? ", …" : ""}`
  const lines = file.length <= MAX_COMPARED_BYTES ? decodeText(file).split(/\r?\n/) : []
  const places = [...new Set(numbers)].map((number) => excerpt(lines, number - 1, number + 1)).filter(Boolean)
  return `\`old\` was found ${starts.length} times, at lines ${listed}. Add text around it, or set \`all\`.\n${places.join("\n--\n")}`
}
