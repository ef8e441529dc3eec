import { type Definition, indentOf } from "../../domain/definitions.ts"
import { inStyleOf, reindent } from "./merge.ts"
import type { Source } from "./sources.ts"

// A model that is asked for a whole function often gives just the lines that it changed.

/** A fragment that shares less than this with any run of lines has no place that can be trusted. */
const LEAST_LIKENESS = 0.45
/** How many lines a fragment may take out. */
const MAX_SHRINK = 4

const pairsOf = (lines: ReadonlyArray<string>): Array<string> => {
  const tokens = lines.join("\n").match(/\w+|[^\w\s;]/g) ?? []
  return [...tokens, ...tokens.map((token, index) => `${tokens[index - 1] ?? ""} ${token}`)]
}

/** Dice's coefficient, on tokens and pairs of them. */
const likeness = (these: ReadonlyArray<string>, those: ReadonlyArray<string>): number => {
  const left = new Map<string, number>()
  for (const each of these) left.set(each, (left.get(each) ?? 0) + 1)
  const shared = those.filter((each) => (left.set(each, (left.get(each) ?? 0) - 1).get(each) as number) >= 0)
  return (2 * shared.length) / (these.length + those.length)
}

const openBrackets = (lines: ReadonlyArray<string>): number => {
  const text = lines.join("\n").replace(/"[^"\n]*"|'[^'\n]*'/g, "")
  return (text.match(/[([{]/g)?.length ?? 0) - (text.match(/[)\]}]/g)?.length ?? 0)
}

const isComment = (line: string) => /^\s*(#|\/\/|\.\.\.\s*$)/.test(line)

/** The file with `code` in place of the lines that are most like it, among the definitions that the model saw. */
export const withFragment = (code: string, shown: ReadonlyArray<Definition & { readonly source: Source }>) => {
  const fragment = code.split("\n").filter((line) => line.trim() !== "" && !isComment(line))
  const [wanted, open] = [pairsOf(fragment), openBrackets(fragment)]
  let best: { source: Source; from: number; to: number; score: number } | undefined
  for (const { source, header, end } of shown)
    for (let from = header; from < end; from++)
      for (let to = from + 1; to <= Math.min(end, from + fragment.length + MAX_SHRINK); to++) {
        const lines = source.lines.slice(from, to)
        const score = lines[0]?.trim() && openBrackets(lines) === open ? likeness(wanted, pairsOf(lines)) : 0
        if (score > (best?.score ?? LEAST_LIKENESS)) best = { source, from, to, score }
      }
  if (!best) return undefined
  const { source, from, to } = best
  const styled = inStyleOf(source.lines, fragment)
  const fitted = reindent(styled, indentOf(styled[0] ?? ""), indentOf(source.lines[from] ?? ""))
  return { source, text: source.lines.toSpliced(from, to - from, ...fitted).join("\n") }
}
