import * as Predicate from "effect/Predicate"
import { recordOf } from "../../domain/json.ts"
import type { JsonSchema } from "./llama.ts"

// The engine's grammar knows only a part of JSON Schema. It demands every property, and takes what it does not
// know for `null`. So an optional property becomes one that may be null, and such nulls are dropped afterwards.

const ANY: JsonSchema = {
  oneOf: [
    { type: ["string", "number", "boolean", "null"] },
    { type: "array" },
    { type: "object", additionalProperties: true },
  ],
}
const SCALARS: ReadonlyArray<unknown> = ["string", "number", "integer", "boolean", "null"]

const isRequired = ({ required }: JsonSchema, name: string) => Array.isArray(required) && required.includes(name)

const shapeOf = (schema: JsonSchema): JsonSchema => {
  const { type } = schema
  const alternatives = schema.anyOf ?? schema.oneOf
  if (Array.isArray(alternatives)) return { oneOf: alternatives.map(toGrammarSchema) }
  if ("const" in schema) return { const: schema.const }
  if (Array.isArray(schema.enum)) return { enum: schema.enum }
  if (Array.isArray(type)) return { oneOf: type.map((each) => shapeOf({ ...schema, type: each })) }
  if (type === "array") return { type, items: toGrammarSchema(schema.items) }
  if (type !== "object") return SCALARS.includes(type) ? { type } : ANY
  if (!schema.properties) return { type, additionalProperties: true }
  const properties = Object.entries(recordOf(schema.properties)).map(([name, property]) => {
    const { description, ...shape } = toGrammarSchema(property)
    const value = isRequired(schema, name) ? shape : { oneOf: [shape, { type: "null" }] }
    return [name, description ? { ...value, description } : value]
  })
  return { type, properties: Object.fromEntries(properties) }
}

export const toGrammarSchema = (schema: unknown): JsonSchema => {
  const { description } = recordOf(schema)
  return { ...shapeOf(recordOf(schema)), ...(description ? { description } : {}) }
}

/** Drops the nulls that stand for optional properties. */
export const withoutBlanks = (value: unknown, given: unknown): unknown => {
  const schema = recordOf(given)
  const alternatives = schema.anyOf ?? schema.oneOf
  if (Array.isArray(alternatives)) {
    const keys = Object.keys(recordOf(value)).join()
    const taken = alternatives
      .map(recordOf)
      .find((each) => (Array.isArray(value) ? each.items : Object.keys(recordOf(each.properties)).join() === keys))
    return withoutBlanks(value, taken)
  }
  if (Array.isArray(value)) return value.map((item) => withoutBlanks(item, schema.items))
  if (!Predicate.isRecord(value) || !schema.properties) return value
  return Object.fromEntries(
    Object.entries(value)
      .filter(([name, field]) => field !== null || isRequired(schema, name))
      .map(([name, field]) => [name, withoutBlanks(field, recordOf(schema.properties)[name])]),
  )
}
