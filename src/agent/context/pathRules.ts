import ignore from "ignore"
import { parseFrontMatter } from "../../config/frontMatter.ts"

// A file in `.claude/rules` may name, under `paths`, the files that it is about.

/** Each pair of braces multiplies the patterns. */
const MAX_PATTERNS = 200

/** `*.{ts,tsx}` as `*.ts` and `*.tsx`. */
const withoutBraces = (patterns: ReadonlyArray<string>): ReadonlyArray<string> => {
  const next = patterns.flatMap((pattern) => {
    const braces = /\{([^{}]*)\}/.exec(pattern)
    return braces?.[1]?.split(",").map((choice) => pattern.replace(braces[0], () => choice.trim())) ?? pattern
  })
  return next.length === patterns.length && !next.some((each, index) => each !== patterns[index])
    ? patterns
    : withoutBraces(next.slice(0, MAX_PATTERNS))
}

/** The items of a list, in brackets or not. A comma in braces belongs to its item. */
const itemsOf = (list: string): Array<string> =>
  (list.replace(/^\[(.*)\](\s+#.*)?$/s, "$1").match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
    .map((item) => item.trim().replace(/^["']|["']$|\s+#.*/g, ""))
    .filter(Boolean)

/** A rule's text, and a test of paths from the folder that holds `.claude`. One with no test is about every file. */
export const parseRule = (source: string) => {
  const { fields, body } = parseFrontMatter(source)
  const patterns = withoutBraces(itemsOf(fields.paths?.slice(0, 10_000) ?? "")).map((each) =>
    each.replace(/^\.\//, "/"),
  )
  const isForAll = patterns.length === 0 || patterns.every((pattern) => /^\*\*(\/\*)?$/.test(pattern))
  const fits = (path: string) => ignore.isPathValid(path) && ignore().add(patterns).ignores(path)
  return { body, fits: isForAll ? undefined : fits }
}
