import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { explain, parseJson } from "../../domain/json.ts"
import { Verdict } from "../../domain/Verdict.ts"

/** The text from the brace at `start` to the one that closes it. Braces inside strings do not count. */
const braced = (text: string, start: number): string | undefined => {
  let depth = 0
  let inString = false
  for (let at = start; at < text.length; at++) {
    const character = text[at]
    if (character === '"') inString = !inString
    else if (inString) at += character === "\\" ? 1 : 0
    else if (character === "{") depth++
    else if (character === "}" && --depth === 0) return text.slice(start, at + 1)
  }
  return undefined
}

/** Bounds the work on a reply that is all braces. */
const MAX_CANDIDATES = 200

/** The JSON objects in a text that have this key, leaving out those inside another. */
export const objectsWith = <Key extends string>(key: Key, text: string) => {
  const found: Array<Record<Key, unknown>> = []
  let taken = 0
  for (const { index } of [...text.matchAll(/\{\s*"/g)].slice(-MAX_CANDIDATES)) {
    const source = index < taken ? "" : (braced(text, index) ?? "")
    const object = Option.getOrUndefined(parseJson(source))
    if (!Predicate.hasProperty(object, key)) continue
    found.push(object)
    taken = index + source.length
  }
  return found
}

/** Finds the verdict among prose, fences or reasoning. Of several, the last is the judge's final word. */
export const parseVerdict = (text: string): Either.Either<Verdict, string> => {
  const verdict = objectsWith("score", text).at(-1)
  if (!verdict) return Either.left("there was no JSON object with a score")
  const score = typeof verdict.score === "string" && verdict.score.trim() ? Number(verdict.score) : verdict.score
  return Either.mapLeft(Schema.decodeUnknownEither(Verdict)({ ...verdict, score }), explain)
}
