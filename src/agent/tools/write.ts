import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { allowedPath } from "./files/access.ts"
import { Files } from "./files/Files.ts"
import { overwrite } from "./files/splice.ts"
import { syntaxWarning } from "./files/syntax.ts"
import { makeTool, ToolError } from "./Tool.ts"

export const write = makeTool({
  name: "write",
  description: "Create or overwrite a file.",
  parameters: Schema.Struct({ path: Schema.String, content: Schema.String }),
  run: Effect.fn("write")(function* ({ path: given, content }) {
    const files = yield* Files
    const path = yield* allowedPath(given, "write")
    const old = yield* files.load(path)
    if (old && files.isStale(path, old)) {
      return yield* new ToolError({ message: `${given} has changed since you read it. Read it again first.` })
    }
    const bytes = old
      ? yield* Either.mapLeft(overwrite(old, content), (message) => new ToolError({ message }))
      : Buffer.from(content)
    yield* files.save(path, bytes)
    files.remember(path, bytes)
    return old ? `Overwrote ${given}.${yield* syntaxWarning(path, old, bytes)}` : `Created ${given}.`
  }),
})
