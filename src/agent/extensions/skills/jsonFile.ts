import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { readTextFile } from "../../../config/markdownFiles.ts"
import { decodeText } from "../../../domain/text.ts"

/** None where the file is missing or does not fit the schema. */
export const readJsonFile = <A, I>(path: string, schema: Schema.Schema<A, I>): Option.Option<A> =>
  Option.flatMap(Either.getRight(readTextFile(path)), (bytes) =>
    Schema.decodeOption(Schema.parseJson(schema))(decodeText(bytes)),
  )
