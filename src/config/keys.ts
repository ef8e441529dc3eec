import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as AST from "effect/SchemaAST"
import { closest } from "fastest-levenshtein"
import { isShallow } from "../domain/json.ts"

/** A key with its letter case and separators taken out: two keys with the same plain form are one. */
export const plainKey = (key: string) => key.toLowerCase().replace(/[-_ ]/g, "")

/** The forms that a value may be written in. `AST.encodedAST` would go through every key, given or not. */
const alternatives = (ast: AST.AST): ReadonlyArray<AST.AST> => {
  if (AST.isTransformation(ast) || AST.isRefinement(ast)) return alternatives(ast.from)
  return AST.isUnion(ast) ? ast.types.flatMap(alternatives) : [ast]
}

const booleans = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }))

/** What a user plainly meant: `"5"` for a number, `off` for false, `High` for `high`, one item for a list. */
const loosened = (value: unknown, kinds: ReadonlyArray<AST.AST>): unknown => {
  if (Predicate.isObject(value)) return value
  const text = String(value).trim()
  if (kinds.some(AST.isBooleanKeyword)) return booleans.get(text.toLowerCase()) ?? value
  if (kinds.some(AST.isNumberKeyword)) return text !== "" && Number.isFinite(Number(text)) ? Number(text) : value
  const word = kinds.filter(AST.isLiteral).find(({ literal }) => literal === text.toLowerCase())
  if (word) return word.literal
  return kinds.some(AST.isStringKeyword) ? String(value) : value
}

const normalize = (value: unknown, ast: AST.AST, path: string): Either.Either<unknown, string> => {
  const kinds = alternatives(ast)
  const item = kinds.find(AST.isTupleType)?.rest[0]?.type
  if (item) return Either.all([value].flat().map((each) => normalize(each, item, path)))
  const struct = kinds.find(AST.isTypeLiteral)
  if (!struct || !Predicate.isRecord(value)) return Either.right(loosened(value, kinds))

  const known = struct.propertySignatures.map(({ name }) => String(name))
  // A key with nothing after it, such as a section whose lines are all comments, counts as left out.
  const entries = Object.entries(value).filter(([, inner]) => inner !== null && inner !== undefined)
  const seen = new Set<string>()
  const repeated = entries.find(([key]) => seen.size === seen.add(plainKey(key)).size)
  if (repeated && known.length > 0) return Either.left(`the key "${path}${repeated[0]}" is given twice.`)
  const normalized = entries.map(([key, inner]) => {
    const property = struct.propertySignatures.find(({ name }) => plainKey(String(name)) === plainKey(key))
    const type = property?.type ?? struct.indexSignatures[0]?.type
    if (!type)
      return Either.left(`unknown key "${path}${key}". Did you mean "${path}${closest(key.toLowerCase(), known)}"?`)
    const name = String(property?.name ?? key)
    return Either.map(normalize(inner, type, `${path}${name}.`), (result) => [name, result] as const)
  })
  return Either.map(Either.all(normalized), Object.fromEntries)
}

/** Spells a hand-written document's keys as its schema does. An unknown key is named, with the nearest known one. */
export const normalizeKeys = (value: unknown, schema: { readonly ast: AST.AST }): Either.Either<unknown, string> =>
  isShallow(value) ? normalize(value, schema.ast, "") : Either.left("a value is nested too deeply, or holds itself.")
