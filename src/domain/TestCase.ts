import * as Schema from "effect/Schema"

/** One test's result, as its runner reported it. */
export const TestCase = Schema.Struct({
  /** The same from run to run, and in every copy of the project. */
  name: Schema.String,
  status: Schema.Literal("passed", "failed", "skipped"),
  /** For a failure: the assertion, and where in the project it was. Otherwise empty. */
  message: Schema.String,
  /** It is no single test: a file that did not load, a package that did not compile, or the command itself. */
  whole: Schema.optional(Schema.Boolean),
})
export type TestCase = typeof TestCase.Type
