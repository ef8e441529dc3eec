import * as Predicate from "effect/Predicate"
import { recordOf } from "../../../domain/json.ts"

type JsonSchema = Readonly<Record<string, unknown>>

const listOf = (value: unknown): Array<unknown> => (Array.isArray(value) ? value : [])
const requiredBy = ({ required }: JsonSchema) => listOf(required).filter(Predicate.isString)

/** The schema, with what a `$ref` into the same document points at. */
const resolved = (value: unknown, root: JsonSchema): JsonSchema => {
  const { $ref, ...own } = recordOf(value)
  const steps = typeof $ref === "string" && $ref.startsWith("#/") ? $ref.split("/").slice(1) : undefined
  return { ...steps?.reduce((inner, step) => recordOf(inner[step]), root), ...own }
}

/** Each property once. One that the alternatives define differently may be any of those. */
const joinedProperties = (schemas: ReadonlyArray<JsonSchema>): JsonSchema => {
  const forms = new Map<string, Map<string, unknown>>()
  for (const [name, form] of schemas.flatMap(({ properties }) => Object.entries(recordOf(properties))))
    forms.set(name, (forms.get(name) ?? new Map()).set(JSON.stringify(form), form))
  return Object.fromEntries(
    [...forms].map(([name, each]) => [name, each.size > 1 ? { anyOf: [...each.values()] } : [...each.values()][0]]),
  )
}

/**
 * A tool's input schema as providers take it: a plain object at the top, where MCP also allows `anyOf`, `oneOf`,
 * `allOf` and `$ref`. It allows all that the original does, and the server still checks each call.
 */
export const portableSchema = (given: unknown): JsonSchema => {
  const root = recordOf(given)
  const { $schema, anyOf, oneOf, allOf, not, enum: values, required: _, ...top } = resolved(root, root)
  const branches = (list: unknown) => listOf(list).map((branch) => resolved(branch, root))
  const always = [resolved(root, root), ...branches(allOf)]
  const alternatives = [...branches(anyOf), ...branches(oneOf)]

  const needs = alternatives.map(requiredBy)
  const shared = needs[0]?.filter((name) => needs.every((names) => names.includes(name))) ?? []
  const required = [...new Set([...always.flatMap(requiredBy), ...shared])]
  const choices = needs.map((names) => names.filter((name) => !required.includes(name)).join(" and "))
  const hint = choices.length > 1 && choices.every(Boolean) && `Give ${choices.join(", or ")}.`
  return {
    ...top,
    type: "object",
    properties: joinedProperties([...always, ...alternatives]),
    ...(required.length > 0 && { required }),
    ...(hint && { description: [top.description, hint].filter(Predicate.isString).join(" ") }),
  }
}
