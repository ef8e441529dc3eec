import * as Effect from "effect/Effect"
import { switchesIn } from "./values.ts"

// Keys that show by their shape, whatever they are called and wherever they stand.

/** The commonest keys, which are masked without loading secretlint, and those that it has no rule for. */
const commonKey =
  /\b(?:sk-(?=[\w-]{0,40}\d)[\w-]{24,}|[sr]k_live_\w{20,}|whsec_\w{24,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|A[KS]IA[0-9A-Z]{16}\b|AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{40,}|gsk_\w{30,}|xox[abp]-[\w-]{20,}|pypi-AgE[\w-]{50,}|do[opr]_v1_[\da-f]{64}|AGE-SECRET-KEY-1\w{58})/g

/** It needs no end, as output is often cut. Between its lines may stand `\n`, line numbers or a file's name. */
const privateKey = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----(?:END|BEGIN)).){0,16000})/gs
const keyLine = /\\.|[A-Za-z\d+/]{40,}={0,2}/g

/** Docs and tests are full of keys such as `ghp_xxxx…` and `AKIAIOSFODNN7EXAMPLE`. */
const isSample = (key: string) => new Set(key).size < 12 || /example|xxxxx|your[-_]/i.test(key)

/** An image or encrypted reasoning. Sooner or later it holds a key's shape by chance, and masking that would ruin it. */
const isEncodedData = (text: string): boolean => text.length >= 256 && !/[^\w+/=-]/.test(text)

/** The common keys in a text, and each line of its private keys. */
export const commonKeysIn = (text: string): Array<string> => {
  if (text.length < 20 || isEncodedData(text)) return []
  const lines = text.includes("PRIVATE KEY")
    ? [...text.matchAll(privateKey)].flatMap(([, body = ""]) => body.match(keyLine) ?? [])
    : []
  return [...(text.match(commonKey) ?? []), ...lines.filter((line) => switchesIn(line) > 4)].filter(
    (key) => !isSample(key),
  )
}

const loadScanner = async () => {
  const { rules } = await import("./secretlint.vendor.ts")
  type Rule = (typeof rules)[number]
  // The rules are run directly: `@secretlint/core` keeps a profile of every call for the life of the process.
  return (content: string): Array<string> => {
    const found: Array<string> = []
    const context = {
      createTranslator: () => () => ({}),
      report: ({ range }: { range: [number, number] }) => found.push(content.slice(...range)),
    }
    for (const rule of rules.filter(({ meta }) => meta.type === "scanner")) {
      const { file } = rule.create(context as unknown as Parameters<Rule["create"]>[0], {})
      file?.({ content, filePath: "", ext: "" } as Parameters<NonNullable<typeof file>>[0])
    }
    return found
  }
}

/** The keys that secretlint knows. It is loaded only once a text has a word that could be one. */
export const vendorKeysIn = (text: string): Effect.Effect<Array<string>> => {
  const words = (text.match(/[\w+/.:-]{24,}={0,2}/g) ?? []).filter(
    (word) => switchesIn(word.slice(-24)) >= 2 && !/^(\/|[\da-f.:-]+$)/.test(word),
  )
  if (words.length === 0) return Effect.succeed([])
  return Effect.map(Effect.promise(loadScanner), (scan) => scan(words.join("\n")).filter((key) => !isSample(key)))
}
