import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { readTextFile } from "../../../config/files.ts"
import { exists } from "../../../host/files.ts"
import { decodeText } from "../../../domain/text.ts"

/** Undefined where the file is missing or does not fit the schema. */
export const readJsonFile = Effect.fnUntraced(
  function* <A, I>(path: string, schema: Schema.Schema<A, I>) {
    if (!(yield* exists(path))) return undefined
    return yield* Schema.decode(Schema.parseJson(schema))(decodeText(yield* readTextFile(path)))
  },
  Effect.orElseSucceed(() => undefined),
)
