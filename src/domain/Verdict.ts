import * as Schema from "effect/Schema"

const listOf = <A, I>(item: Schema.Schema<A, I>) =>
  Schema.optionalWith(Schema.Array(item), { default: () => [], nullable: true })

export const Verdict = Schema.Struct({
  score: Schema.Number.pipe(Schema.between(0, 10)),
  critique: Schema.String,
  suggestions: listOf(Schema.String),
  criteria: listOf(
    Schema.Struct({
      criterion: Schema.String,
      met: Schema.Boolean,
      evidence: Schema.optionalWith(Schema.String, { default: () => "", nullable: true }),
    }),
  ),
  /** The user's rules that the work breaks, by their numbers in the evidence. */
  brokenRules: Schema.optionalWith(
    Schema.Array(
      Schema.Struct({
        rule: Schema.Union(Schema.Number, Schema.NumberFromString),
        evidence: Schema.optionalWith(Schema.String, { default: () => "", nullable: true }),
      }),
    ),
    { nullable: true },
  ),
})
export type Verdict = typeof Verdict.Type
