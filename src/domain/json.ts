import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"

/** A value's fields. What is no object has none. */
export const recordOf = (value: unknown): Readonly<Record<string, unknown>> => (Predicate.isRecord(value) ? value : {})

const MAX_DEPTH = 200

const fitsIn = (depth: number, value: unknown): boolean =>
  typeof value !== "object" ||
  value === null ||
  (depth > 0 && Object.values(value).every((inner) => fitsIn(depth - 1, inner)))

/** Whatever walks a value recursively would overflow the stack on one that is nested without end, or holds itself. */
export const isShallow = (value: unknown): boolean => fitsIn(MAX_DEPTH, value)

const parse = Option.liftThrowable((text: string): unknown => JSON.parse(text))

export const parseJson = (text: string): Option.Option<unknown> => Option.filter(parse(text), isShallow)

/** A decoding failure on one line, as `path: problem`, for people and models to act on. */
export const explain = (error: ParseResult.ParseError): string => {
  const issues = ParseResult.ArrayFormatter.formatErrorSync(error)
  // An optional field adds a second, useless complaint that the value is not undefined.
  const telling = issues.filter(({ message }) => !/^Expected (undefined|null),/.test(message))
  return telling.map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message)).join("; ")
}
