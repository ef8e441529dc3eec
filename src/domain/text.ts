import { stripVTControlCharacters } from "node:util"

/** Keeps the start and the end of a long text, where commands and diffs say the most. */
export const clipMiddle = (text: string, maxLength: number): string => {
  if (text.length <= maxLength) return text
  const half = Math.floor(maxLength / 2)
  return wholeCharacters(
    `${text.slice(0, half)}\n[… ${text.length - 2 * half} characters left out …]\n${text.slice(-half)}`,
  )
}

export const oneLine = (text: string, maxLength: number): string => {
  const line = text.replace(/\s+/g, " ").trim()
  return line.length <= maxLength ? line : wholeCharacters(`${line.slice(0, maxLength - 1)}…`)
}

/** The end of a text, where a command says how it went. */
export const lastCharacters = (text: string, maxLength: number): string =>
  text.length <= maxLength ? text : `…${wholeCharacters(text.slice(-Math.ceil(maxLength)))}`

/** Providers reject half of a surrogate pair, which a cut can leave. */
export const wholeCharacters = (text: string): string => text.replace(/\p{Surrogate}/gu, "")

/** Makes outside text safe for a terminal: no escape sequences, cursor moves or direction overrides. */
export const printable = (text: string): string =>
  stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "")

export const bullets = (lines: ReadonlyArray<string>): string => lines.map((line) => `- ${line}`).join("\n")

export const numbered = (lines: ReadonlyArray<string>): string =>
  lines.map((line, index) => `${index + 1}. ${line}`).join("\n")

/** Names the first few, and counts the rest. */
export const firstFew = (names: ReadonlyArray<string>, most: number): string =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "")

/** An ISO time stamp, cut to the minute. */
export const toMinute = (time: string): string => time.slice(0, 16).replace("T", " ")

export const percent = (rate: number): string => `${Math.round(100 * rate)}%`

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

/** A named part of a prompt, or nothing if it is empty. The text cannot close its own tag. */
export const tagged = (tag: string, text: string | undefined): string =>
  text?.trim() ? `<${tag}>\n${text.trimEnd().replaceAll(`</${tag}>`, `<\\/${tag}>`)}\n</${tag}>` : ""

export const paragraphs = (...parts: ReadonlyArray<string | false | null | undefined>): string =>
  parts.filter(Boolean).join("\n\n")

/** Decodes UTF-8 and drops a byte order mark. */
export const decodeText = (bytes: Uint8Array): string => new TextDecoder().decode(bytes)

/** The parts that are there, one to a line. */
export const lines = (...parts: ReadonlyArray<string | false | null | undefined>): string =>
  parts.filter(Boolean).join("\n")
