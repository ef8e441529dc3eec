import { realpathSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { readTextFile } from "../../config/markdownFiles.ts"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { decodeText } from "../../domain/text.ts"
import { isSensitive } from "../../host/sensitive.ts"

/** A file whose text goes to the model. An experiment may come from a stranger, so a key file is refused. */
export const readPromptFile = Effect.fnUntraced(function* (path: string, base: string) {
  const bytes = yield* Either.mapLeft(readTextFile(path), (message) => new SetupError({ message }))
  if (isSensitive(realpathSync(path), base, yield* Environment))
    return yield* new SetupError({ message: `${path} may hold secrets, so it is not sent to a model.` })
  return decodeText(bytes).replaceAll("\r\n", "\n").trim()
})
