import * as Effect from "effect/Effect"
import { readTextFile, realPath } from "../../config/files.ts"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { decodeText } from "../../domain/text.ts"
import { isSensitive } from "../../host/sensitive.ts"

/** A file whose text goes to the model. An experiment may come from a stranger, so a key file is refused. */
export const readPromptFile = Effect.fnUntraced(function* (path: string, base: string) {
  const [bytes, real] = yield* Effect.mapError(
    Effect.zip(readTextFile(path), realPath(path)),
    (message) => new SetupError({ message }),
  )
  if (isSensitive(real, base, yield* Environment))
    return yield* new SetupError({ message: `${path} may hold secrets, so it is not sent to a model.` })
  return decodeText(bytes).replaceAll("\r\n", "\n").trim()
})
