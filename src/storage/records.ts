import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Iterable from "effect/Iterable"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { notice } from "../domain/Event.ts"
import { SetupError } from "../domain/errors.ts"
import { explain, parseJson } from "../domain/json.ts"
import { plural } from "../domain/text.ts"
import { Secrets } from "../host/Secrets.ts"
import { Storage } from "./Storage.ts"

const VERSION = 1

const encode = <A, I>(schema: Schema.Schema<A, I>, value: A) =>
  Effect.map(Secrets, ({ mask }) =>
    JSON.stringify({ version: VERSION, ...Schema.encodeSync(schema)(value) }, (_, field: unknown) =>
      typeof field === "string" ? mask(field) : field,
    ),
  )

const decode = <A, I>(schema: Schema.Schema<A, I>, text: string): Either.Either<A, string> => {
  const json = Option.getOrUndefined(parseJson(text))
  if (!Predicate.isRecord(json)) return Either.left("it is not a JSON object")
  if (json.version !== VERSION) return Either.left(`it has format ${json.version}; a newer loop may read it`)
  return Either.mapLeft(Schema.decodeUnknownEither(schema)(json), explain)
}

/** Runs an effect while no other process runs one under the same name. */
export const exclusively =
  (name: string) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>) =>
    Effect.gen(function* () {
      const storage = yield* Storage
      while (!(yield* storage.tryLock(name))) yield* Effect.sleep("15 millis")
      return yield* effect
    }).pipe(Effect.scoped)

/** One value, replaced whole. A damaged one is an error, so that it is never taken for a missing one and overwritten. */
export const document = <A extends object, I>(name: string, schema: Schema.Schema<A, I>) => {
  const read = Effect.gen(function* () {
    const text = yield* (yield* Storage).read(name)
    if (text === undefined) return undefined
    const damaged = (why: string) =>
      new SetupError({ message: `Could not read ${name} in loop's state folder (see \`loop status\`): ${why}.` })
    return yield* Either.mapLeft(decode(schema, text), damaged)
  })
  const write = (value: A) =>
    Effect.flatMap(Effect.zip(Storage, encode(schema, value)), ([storage, text]) => storage.write(name, text))
  const update = (change: (current: A | undefined) => A) =>
    read.pipe(Effect.map(change), Effect.tap(write), exclusively(name.replaceAll("/", "-")))
  return { read, write, update, remove: Effect.flatMap(Storage, (storage) => storage.remove(name)) }
}

const linesOf = (name: string) =>
  Effect.flatMap(Storage, (storage) => storage.read(name)).pipe(
    Effect.map((text = "") =>
      text
        .replaceAll("\0", "\n")
        .split("\n")
        .filter((line) => line.trim() !== ""),
    ),
  )

/** Values that are only ever added, one a line. A line that a crash tore costs only itself. */
export const journal = <A extends object, I>(name: string, schema: Schema.Schema<A, I>) => {
  const decodeLine = (line: string) => Either.getRight(decode(schema, line))
  return {
    append: (value: A) =>
      Effect.flatMap(Effect.zip(Storage, encode(schema, value)), ([storage, line]) => storage.appendLine(name, line)),
    read: Effect.gen(function* () {
      const lines = yield* linesOf(name)
      const values = [...Iterable.filterMap(lines, decodeLine)]
      if (values.length < lines.length)
        yield* notice(`Skipped ${plural(lines.length - values.length, "damaged line")} in ${name}.`)
      return values
    }),
    /** The values from the last one back. Decoding is most of the cost, so each is decoded only once it is reached. */
    scan: Effect.map(linesOf(name), (lines) => {
      const whole = lines.filter((line) => line.endsWith("}")).reverse()
      return { count: whole.length, latest: Iterable.filterMap(whole, decodeLine) }
    }),
    remove: Effect.flatMap(Storage, (storage) => storage.remove(name)),
  }
}

/** A journal about other records. Pruning rewrites it, so whoever adds a line takes turns with that. */
export const index = <A extends { readonly id: string }, I>(name: string, schema: Schema.Schema<A, I>) => {
  const { append, read, scan } = journal(name, schema)
  /** Drops torn lines and those about unwanted ids. The rest stay byte for byte, as a newer loop may have written them. */
  const retain = Effect.fnUntraced(function* <R>(isWanted: (id: string) => Effect.Effect<boolean, never, R>) {
    const lines = yield* linesOf(name)
    const kept = yield* Effect.filter(lines, (line) => {
      const json = Option.getOrUndefined(parseJson(line))
      return Predicate.hasProperty(json, "id") ? isWanted(String(json.id)) : Effect.succeed(json !== undefined)
    })
    if (kept.length < lines.length) yield* (yield* Storage).write(name, kept.join("\n"))
  }, exclusively(name))
  return { name, append: (value: A) => exclusively(name)(append(value)), read, scan, retain }
}
