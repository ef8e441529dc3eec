import { languageOf } from "../../domain/definitions.ts"
import { isTestFile } from "../../task/judge/evidence.ts"

/** What a task's real change is made of, for comparing it with another's. */
export interface Traits {
  /** The lines of code that it adds or removes, but for short ones, which any change may have. */
  readonly lines: ReadonlySet<string>
  /** The functions and classes that it changes. */
  readonly places: ReadonlySet<string>
  /** The words of its title. */
  readonly words: ReadonlySet<string>
}

const MIN_LINE = 20
const commonWord = /^(with|when|from|that|into|feat|test|tests|support|refactor|update|remove|allow|make|before|after)$/

export const traitsOf = (patch: string, title: string): Traits => {
  const [lines, places] = [new Set<string>(), new Set<string>()]
  for (const file of patch.split(/^diff --git /m)) {
    const path = /^.* "?b\/(.*?)"?$/m.exec(file)?.[1] ?? ""
    if (!languageOf(path) || isTestFile(path)) continue
    for (const line of file.split("\n")) {
      const place = /^@@ .*? @@ (.+)/.exec(line)?.[1]
      if (place) places.add(`${path} ${place}`)
      const text = /^[+-](?![+-]{2} )/.test(line) ? line.slice(1).trim() : ""
      if (text.length >= MIN_LINE && !/^(import|from|use|package|\.\.) |not implemented/.test(text)) lines.add(text)
    }
  }
  const words = title.toLowerCase().match(/[a-z_]{4,}/g) ?? []
  return { lines, places, words: new Set(words.filter((word) => !commonWord.test(word))) }
}

const shared = (a: ReadonlySet<string>, b: ReadonlySet<string>) => {
  const count = [...a].filter((each) => b.has(each)).length
  return { count, share: count / Math.max(1, Math.min(a.size, b.size)) }
}

/**
 * Whether solving one task shows much of the other's solution: a change made twice, a follow-up that rewrites the
 * first one's lines, or one of a series on the same subject in the same function.
 */
export const areNearCopies = (a: Traits, b: Traits): boolean => {
  const lines = shared(a.lines, b.lines)
  if (lines.count >= 2 && lines.share >= 1 / 3) return true
  const words = shared(a.words, b.words)
  return (
    shared(a.places, b.places).count > 0 &&
    words.count > 0 &&
    (lines.count > 0 || (words.count > 1 && words.share >= 1 / 2))
  )
}
