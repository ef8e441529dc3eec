import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { oneLine, printable } from "../../../domain/text.ts"

export const Lessons = Schema.Array(Schema.String)
export type Lessons = typeof Lessons.Type

// Lessons ride along with every request, so both their number and their length are capped.
export const maxLessons = 40
export const maxLessonLength = 300

export const without = (lessons: Lessons, others: Lessons): Lessons => lessons.filter((line) => !others.includes(line))

export const sameLessons = (a: Lessons, b: Lessons): boolean => without(a, b).length + without(b, a).length === 0

/** Drops repeats, and whatever comes after the cap. */
export const capped = (lessons: Lessons): Lessons => [...new Set(lessons)].slice(0, maxLessons)

/** How many of the lists must make an edit for it to count: at least half. */
export const quorum = (lists: ReadonlyArray<Lessons>): number => Math.ceil(lists.length / 2)

const fence = /^\s*(?:`{3,}|~~~)[^`]*$/
const bullet = /^\s*(?:[-*+•–]|\d{1,3}[.)])\s+(.*)$/s
const placeholder = /^\P{L}*(?:(?:none|n\/a|nothing|no lessons)\P{L}*)?$/iu

/**
 * Reads a reflection model's reply: the bullets of its last fenced block that has any, or of the whole reply when
 * it has no fence. An empty block means "no lessons". `None` means that the reply is no answer at all.
 */
export const parseLessons = (reply: string): Option.Option<Lessons> => {
  const lines = reply.replace(/<think>[\s\S]*?(?:<\/think>|$)/g, "").split(/\r\n?|\n/)
  const blocks = fencedBlocks(lines)
  const found = (blocks.length > 0 ? blocks : [lines]).map(bulletsOf).findLast((block) => block.length > 0)
  if (found !== undefined) return Option.some(capped(found.map(tidy).filter((line) => !placeholder.test(line))))
  return blocks.length > 0 ? Option.some([]) : Option.none()
}

/** A block that is never closed runs to the end of the reply. */
const fencedBlocks = (lines: ReadonlyArray<string>) => {
  const fences = lines.flatMap((line, at) => (fence.test(line) ? [at] : []))
  return fences.flatMap((start, nth) => (nth % 2 === 0 ? [lines.slice(start + 1, fences[nth + 1])] : []))
}

/** An indented line under a bullet is the rest of it, wrapped. */
const bulletsOf = (lines: ReadonlyArray<string>) => {
  const found: Array<string> = []
  let open = false
  for (const line of lines) {
    const text = bullet.exec(line)?.[1]
    const wraps: boolean = open && /^\s+\S/.test(line)
    if (text !== undefined) found.push(text)
    else if (wraps) found.push(`${found.pop()} ${line}`)
    open = text !== undefined || wraps
  }
  return found
}

const tidy = (text: string) => oneLine(printable(text), maxLessonLength)
