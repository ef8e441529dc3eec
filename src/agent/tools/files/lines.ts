import { wholeCharacters } from "../../../domain/text.ts"

// Numbered lines, as the file tools show them.

const MAX_EXCERPT_WIDTH = 400
const NUMBER = /^ *\d+\t/gm

export const numberLines = (lines: ReadonlyArray<string>, first: number): string =>
  lines.map((line, index) => `${first + index}\t${line}`).join("\n")

/** The lines from `first` to `last`, counted from 1, as far as the file has them. */
export const excerpt = (lines: ReadonlyArray<string>, first: number, last: number): string => {
  const start = Math.max(1, first)
  const shown = lines.slice(start - 1, Math.min(last, lines.at(-1) === "" ? lines.length - 1 : lines.length))
  return numberLines(
    shown.map((line) =>
      line.length > MAX_EXCERPT_WIDTH ? `${wholeCharacters(line.slice(0, MAX_EXCERPT_WIDTH))}…` : line,
    ),
    start,
  )
}

export const hasLineNumbers = (text: string): boolean => text.search(NUMBER) >= 0

export const withoutLineNumbers = (text: string): string => text.replace(NUMBER, "")
