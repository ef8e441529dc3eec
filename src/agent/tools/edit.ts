import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { plural } from "../../domain/text.ts"
import { allowedPath } from "./files/access.ts"
import { Files } from "./files/Files.ts"
import { missingPath } from "./files/lookAlike.ts"
import { splice } from "./files/splice.ts"
import { syntaxWarning } from "./files/syntax.ts"
import { makeTool, ToolError } from "./Tool.ts"

export const edit = makeTool({
  name: "edit",
  description: "Replace exact text in a file. old must match once, unless all.",
  parameters: Schema.Struct({
    path: Schema.String,
    old: Schema.String,
    new: Schema.String,
    all: Schema.optional(Schema.Boolean),
  }),
  run: Effect.fn("edit")(function* (input) {
    const files = yield* Files
    const path = yield* allowedPath(input.path, "write")
    const old = yield* files.load(path)
    if (!old) return yield* missingPath(input.path, path, "To make it, use write.")
    const { bytes, count } = yield* Either.mapLeft(splice(old, input), (message) => new ToolError({ message }))
    yield* files.save(path, bytes)
    // An edit keeps what someone else changed, but the model has still not seen it.
    if (!files.isStale(path, old)) files.remember(path, bytes)
    return `Edited ${input.path} in ${plural(count, "place")}.${yield* syntaxWarning(path, old, bytes)}`
  }),
})
