import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { parseJson } from "../../../domain/json.ts"
import { oneLine, printable } from "../../../domain/text.ts"

export const Lessons = Schema.Array(Schema.String)
export type Lessons = typeof Lessons.Type

// Lessons ride along with every request, so both their number and their length are capped.
export const maxLessons = 25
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

const readJson = Schema.decodeUnknownOption(Schema.Struct({ lessons: Lessons }))

/**
 * Reads a reflection model's reply, if it is whole and well formed: `{"lessons": […]}`, as it was asked for, or a list
 * of bullets that is a closed fenced block or all of the reply. An empty list means "no lessons".
 */
export const parseLessons = (reply: string): Option.Option<Lessons> => {
  const text = reply.replace(/<think>[\s\S]*?(?:<\/think>|$)/g, "")
  return parseJson(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1)).pipe(
    Option.flatMap(readJson),
    Option.map(({ lessons }) => lessons.map((line) => bullet.exec(line)?.[1] ?? line)),
    Option.orElse(() => listIn(text.split(/\r\n?|\n/))),
    Option.map((lines) => capped(lines.map(tidy).filter((line) => !placeholder.test(line)))),
  )
}

const listIn = (lines: ReadonlyArray<string>): Option.Option<Lessons> => {
  const fences = lines.flatMap((line, at) => (fence.test(line) ? [at] : []))
  if (fences.length % 2 === 1) return Option.none()
  if (fences.length === 0) {
    const isList = lines.every((line) => bullet.test(line) || !/^\S/.test(line))
    return Option.liftPredicate(bulletsOf(lines), (found) => isList && found.length > 0)
  }
  const blocks = fences.flatMap((start, nth) => (nth % 2 === 0 ? [lines.slice(start + 1, fences[nth + 1])] : []))
  const found = blocks.map(bulletsOf).findLast((block) => block.length > 0)
  return Option.fromNullable(found ?? (blocks.flat().join("").trim() === "" ? [] : undefined))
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
