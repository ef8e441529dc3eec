import * as Effect from "effect/Effect"
import * as JSONSchema from "effect/JSONSchema"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { SetupError } from "../../domain/errors.ts"
import { explain, parseJson } from "../../domain/json.ts"
import type { Image, ToolSpec } from "../../domain/Message.ts"
import type { ModelFailure } from "../../model/Models.ts"

/** Goes back to the model as the call's result. */
export class ToolError extends Schema.TaggedError<ToolError>()("ToolError", {
  message: Schema.String,
  denied: Schema.optional(Schema.Boolean),
}) {}

export interface ToolOutput {
  readonly text: string
  readonly failed?: boolean
  readonly images?: ReadonlyArray<Image>
  /** It drew on something that a replay would not have: a user, the network or an outside tool. */
  readonly assisted?: boolean
}

/** Any failure but a `ToolError` ends the task. */
export type ToolFailure = ToolError | SetupError | ModelFailure

export interface Tool<R = never> extends ToolSpec {
  /** Read-only calls run side by side. Any other waits for its turn, and for the task's first snapshot. */
  readonly readOnly: boolean
  readonly run: (input: unknown) => Effect.Effect<ToolOutput, ToolFailure, R>
}

/** Every token of a tool's schema is paid for on every request. */
const leanSchema = (schema: Schema.Schema.AnyNoContext): Record<string, unknown> => {
  const { $schema, additionalProperties, ...lean } = JSONSchema.make(schema) as unknown as Record<string, unknown>
  return lean
}

const hasType: Record<string, (value: unknown) => boolean> = {
  number: Predicate.isNumber,
  integer: Predicate.isNumber,
  boolean: Predicate.isBoolean,
  array: Array.isArray,
  object: Predicate.isRecord,
}

/** Models often send "3" for 3, "True" for true, or a list as JSON text. Where the schema wants no text, it is parsed. */
export const parseTextArguments = ({ parameters }: ToolSpec, input: Record<string, unknown>) => {
  const { properties } = parameters as { properties?: Record<string, { type?: unknown } | undefined> }
  const parse = (name: string, text: string) => {
    const type = String(properties?.[name]?.type)
    const value = Option.getOrUndefined(parseJson(type === "boolean" ? text.toLowerCase() : text))
    return hasType[type]?.(value) ? value : text
  }
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, typeof value === "string" ? parse(name, value) : value]),
  )
}

export const makeTool = <A, I, R = never>(definition: {
  readonly name: string
  readonly description: string
  readonly parameters: Schema.Schema<A, I>
  readonly readOnly?: boolean
  readonly run: (input: A) => Effect.Effect<ToolOutput | string, ToolFailure, R>
}): Tool<R> => ({
  name: definition.name,
  description: definition.description,
  parameters: leanSchema(definition.parameters),
  readOnly: definition.readOnly ?? false,
  run: (input) =>
    Schema.decodeUnknown(definition.parameters, { errors: "all" })(input).pipe(
      Effect.mapError((error) => new ToolError({ message: `Bad arguments for ${definition.name}: ${explain(error)}` })),
      Effect.flatMap(definition.run),
      Effect.map((output) => (typeof output === "string" ? { text: output } : output)),
    ),
})
