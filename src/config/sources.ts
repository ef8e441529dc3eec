import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import type { Variables } from "../domain/Environment.ts"
import { messageOf, SetupError } from "../domain/errors.ts"
import { explain } from "../domain/json.ts"
import { type SettingsInput, SettingsSchema } from "../domain/Settings.ts"
import { decodeText } from "../domain/text.ts"
import { unlessMissing } from "../host/files.ts"
import { providerName } from "../model/catalog.ts"
import { normalizeKeys } from "./keys.ts"

/** Settings from one place: a file, a variable or a flag. */
export interface Source {
  readonly origin: string
  readonly values: SettingsInput
}

const endpointKey = /^(\w+_)?model$|^provider$|^base_url$/

/** A script's `-m "$MODEL"` may be blank, which names nothing and so overrides nothing. */
const withoutBlankNames = (values: SettingsInput): SettingsInput =>
  Object.fromEntries(
    Object.entries(values)
      .map(([key, value]) => [key, endpointKey.test(key) && typeof value === "string" ? value.trim() : value] as const)
      .filter(([key, value]) => value !== "" || !endpointKey.test(key)),
  )

/** Checks the values by themselves, so that an error can say where it is. */
export const makeSource = (origin: string, raw: unknown): Either.Either<Source, SetupError> =>
  Either.gen(function* () {
    if (!Predicate.isRecord(raw)) return yield* Either.left("expected lines of `key: value`")
    const values = withoutBlankNames((yield* normalizeKeys(raw, SettingsSchema)) as SettingsInput)
    // Each flag is a source, and the whole schema would fill in every default for each.
    const given = SettingsSchema.pick(...(Object.keys(values) as Array<keyof SettingsInput>))
    yield* Either.mapLeft(Schema.decodeUnknownEither(given)(values), explain)
    if (!values.providers) return { origin, values }
    const unknown = Object.keys(values.providers).find((name) => !providerName(name))
    if (unknown) return yield* Either.left(`unknown provider "${unknown}". For a server of your own, use "compat".`)
    return {
      origin,
      values: { ...values, providers: Record.mapKeys(values.providers, (name) => providerName(name) ?? name) },
    }
  }).pipe(Either.mapLeft((problem) => new SetupError({ message: `${origin}: ${problem}` })))

export const fileSource = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem
  const invalid = (problem: string) => new SetupError({ message: `${path}: ${problem}` })
  const bytes = yield* Effect.mapError(unlessMissing(fs.readFile(path)), ({ message }) => invalid(message))
  if (!bytes) return undefined
  if (bytes.includes(0)) return yield* invalid("this is not UTF-8 text. Save it as UTF-8.")
  const { parse } = yield* Effect.promise(() => import("./yaml.vendor.ts"))
  // Lines that are pasted from a web page have no-break spaces, which neither YAML nor a shell takes for spaces.
  const text = decodeText(bytes).replaceAll("\u00a0", " ")
  // Only the first line of the parser's message is kept: the rest quotes the file, which may hold a key.
  const raw: unknown = yield* Effect.try({
    try: () => parse(text, { logLevel: "error" }),
    catch: (error) => invalid(messageOf(error).replace(/:?\n.*/s, ".")),
  })
  return { ...(yield* makeSource(path, raw ?? {})), bytes }
})

const variables = {
  LOOP_MODEL: "model",
  LOOP_JUDGE_MODEL: "judge_model",
  LOOP_REFLECTION_MODEL: "reflection_model",
  LOOP_ESCALATION_MODEL: "escalation_model",
}

export const variableSources = (env: Variables): Array<Source> =>
  Object.entries(variables)
    .flatMap(([origin, key]): Array<Source> => {
      const model = env[origin]?.trim()
      return model ? [{ origin, values: { [key]: model } }] : []
    })
    .concat(
      env.LOOP_SANDBOX === "container" ? { origin: "LOOP_SANDBOX", values: { sandbox: { container: true } } } : [],
    )
