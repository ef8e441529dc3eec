import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import type { Node, Pair } from "yaml"
import { readTextFile } from "../../config/files.ts"
import { normalizeKeys, plainKey } from "../../config/keys.ts"
import { messageOf, SetupError } from "../../domain/errors.ts"
import { decodeText } from "../../domain/text.ts"

type Path = ReadonlyArray<PropertyKey>

const plain = (key: unknown) => plainKey(String(key))

/** How far a path leads in a document, and the offset there. A path with no index in it tries each item of a list. */
const follow = (node: unknown, path: Path, offset = 0): { readonly left: number; readonly offset: number } => {
  const here = { left: path.length, offset }
  const [step, ...rest] = path
  const { items = [] } = (node ?? {}) as { readonly items?: ReadonlyArray<Node | Pair<Node>> }
  if (step === undefined) return here
  const ways = items.flatMap((item, index) => {
    if ("key" in item) return plain(item.key) === plain(step) ? follow(item.value, rest, item.key?.range?.[0]) : []
    if (typeof step !== "number") return follow(item, path, item.range?.[0])
    return index === step ? follow(item, rest, item.range?.[0]) : []
  })
  return ways.reduce((best, way) => (way.left < best.left ? way : best), here)
}

/** Reads a hand-written YAML or JSON file. Each error, be it `decode`'s or made by `problemAt`, gives the line. */
export const readYaml = Effect.fnUntraced(function* (file: string) {
  const bytes = yield* Effect.mapError(readTextFile(file), (message) => new SetupError({ message }))
  const { LineCounter, parseDocument } = yield* Effect.promise(() => import("../../config/yaml.vendor.ts"))
  const lineCounter = new LineCounter()
  const document = parseDocument(decodeText(bytes), {
    lineCounter,
    prettyErrors: false,
    logLevel: "error",
    merge: true,
  })
  const at = (offset: number, problem: string) =>
    new SetupError({ message: `${file}, line ${lineCounter.linePos(offset).line}: ${problem}` })
  const problemAt = (path: Path, problem: string) => at(follow(document.contents, path).offset, problem)

  const [broken] = document.errors
  if (broken) return yield* at(broken.pos[0], broken.message)
  const raw: unknown = yield* Effect.try({ try: () => document.toJS(), catch: (error) => at(0, messageOf(error)) })

  const decode = <A, I>(schema: Schema.Schema<A, I>): Either.Either<A, SetupError> =>
    normalizeKeys(raw ?? {}, schema).pipe(
      Either.mapLeft((problem) => problemAt(/"(.*?)"/.exec(problem)?.[1]?.split(".") ?? [], problem)),
      Either.flatMap((values) =>
        Either.mapLeft(Schema.decodeUnknownEither(schema)(values), (error) => {
          // Of a union's complaints, the one that got furthest is about what the writer meant.
          const { path, message } = ParseResult.ArrayFormatter.formatErrorSync(error).reduce((deepest, issue) =>
            issue.path.length > deepest.path.length ? issue : deepest,
          )
          const brief = message.replace(
            /^Expected (\{|Readonly|readonly).*, actual/s,
            "Expected keys and values, actual",
          )
          return problemAt(path, `${path.join(".") || "the file"}: ${brief.slice(0, 200)}`)
        }),
      ),
    )
  return { raw, decode, problemAt }
})

/** For a list whose names must differ. */
export const distinctNames = (items: ReadonlyArray<{ readonly name?: string | undefined }>) => {
  const seen = new Set<string>()
  const index = items.findIndex(({ name }) => name !== undefined && seen.size === seen.add(name.toLowerCase()).size)
  return index < 0 || { path: [index, "name"], message: `"${items[index]?.name}" is given twice` }
}
