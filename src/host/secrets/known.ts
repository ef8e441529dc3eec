import { parseEnv } from "node:util"
import { isEnvFile, isEnvSample } from "../sensitive.ts"
import { commonKeysIn } from "./shapes.ts"
import { looksRandom, type Secret, secretsInText, secretsInVariables } from "./values.ts"

export const MASK = "[masked secret]"

const escapeRegExp = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")

const besideName = ({ name, value }: Secret) => {
  const [key, word] = [name, value].map(escapeRegExp)
  return new RegExp(`(?<=${key}["']? ?[=:] ?["']?)${word}(?![\\w.(])|(?<=:)${word}(?=@)`, "g")
}

/** A value as it may be printed: whole, inside JSON, or a line at a time with a number before each. */
const formsOf = (value: string) => [
  value,
  JSON.stringify(value).slice(1, -1),
  ...value.split(/\r?\n|\\n/).filter((line) => line.length >= 16 && looksRandom(line)),
]

export const keyOf = (value: string): Secret => ({ name: "", value, kind: "certain" })

export const asDoubtful = (secret: Secret): Secret =>
  secret.kind === "certain" ? { ...secret, kind: "likely" } : secret

/** The secret values that `loop` has come across, and those that have turned out to be ordinary text. */
export const makeKnownSecrets = () => {
  const secrets = new Map<string, Secret>()
  const ordinary = new Set<string>()
  let patterns: Array<{ readonly value: string; readonly pattern: string | RegExp }> | undefined

  const add = (found: ReadonlyArray<Secret>) => {
    for (const secret of found) {
      const id = secret.kind === "word" ? `${secret.name}=${secret.value}` : secret.value
      if (ordinary.has(secret.value) || [secret.kind, "certain"].includes(secrets.get(id)?.kind ?? "")) continue
      secrets.set(id, secret)
      patterns = undefined
    }
  }

  const allow = (values: ReadonlyArray<string>) => {
    for (const value of values) ordinary.add(value)
    for (const [id, { value }] of secrets) if (ordinary.has(value) && secrets.delete(id)) patterns = undefined
  }

  /** The values of a sample such as `.env.example` are ordinary, also where a `.env` file repeats them. */
  const addFile = (path: string, content: string) => {
    const text = content.replace(/^\uFEFF/, "").replaceAll("\r", "")
    const variables = isEnvFile(path) || isEnvSample(path) ? parseEnv(text) : {}
    const found = [...secretsInVariables({ ...variables }, true), ...secretsInText(text)]
    if (isEnvSample(path)) return allow(found.map(({ value }) => value))
    // The values of `.env.test` are fixtures if they are committed.
    add(/\.env\.test[^/]*$/.test(path) ? found.map(asDoubtful) : found)
    add(commonKeysIn(text).map(keyOf))
  }

  const mask = (text: string): string => {
    // Longest first, in case one secret holds another.
    patterns ??= [...secrets.values()]
      .flatMap(
        (secret): NonNullable<typeof patterns> =>
          secret.kind === "word"
            ? [{ value: secret.value, pattern: besideName(secret) }]
            : [...new Set(formsOf(secret.value))].map((value) => ({ value, pattern: value })),
      )
      .sort((a, b) => b.value.length - a.value.length)
    return patterns.reduce(
      (masked, { value, pattern }) => (masked.includes(value) ? masked.replaceAll(pattern, MASK) : masked),
      text,
    )
  }

  return {
    add,
    addFile,
    allow,
    mask,
    has: (value: string) => secrets.has(value),
    /** The values in a text that might still turn out to be ordinary. */
    doubtfulIn: (text: string) =>
      [...secrets.values()]
        .filter(({ kind, value }) => kind !== "certain" && text.includes(value))
        .map(({ value }) => value),
  }
}
