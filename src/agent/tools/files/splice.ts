import { isUtf8 } from "node:buffer"
import * as Either from "effect/Either"
import { hasLineNumbers, withoutLineNumbers } from "./lines.ts"
import { explainMissing, explainRepeated } from "./mismatch.ts"

const BOM = "\uFEFF"
const [LF, CR] = [10, 13]
const CRLF = Buffer.from([CR, LF])

const toLf = (text: string) => text.replaceAll("\r\n", "\n")

const toCrlf = (text: string) => text.replace(/\r?\n/g, "\r\n")

const isAscii = (text: string) => Buffer.byteLength(text) === text.length

/** A file stays bytes throughout: what is not touched comes back exactly, in any encoding, and no text is made of it. */
const withLfEndings = (file: Buffer): Buffer => {
  if (!file.includes(CRLF)) return file
  const copy = Buffer.allocUnsafe(file.length)
  let length = 0
  for (let at = 0; at < file.length; at++) if (file[at] !== CR || file[at + 1] !== LF) copy[length++] = file[at] ?? 0
  return copy.subarray(0, length)
}

/** Tells, for rising offsets, whether the line there ends in CRLF. A last line with no ending goes by the one before. */
const crlfFinder = (file: Buffer) => {
  const last = file.lastIndexOf(LF)
  let next = -1
  return (offset: number): boolean => {
    if (next < offset) next = offset > last ? last : file.indexOf(LF, offset)
    return file[next - 1] === CR
  }
}

/** Where `needle` stands in `file`, whatever the line endings of either. */
const findAll = (file: Buffer, text: string) => {
  const [haystack, needle] = [withLfEndings(file), Buffer.from(toLf(text))]
  let crlfs = 0
  let nextCrlf = file.indexOf(CRLF)
  /** Offsets are asked for in rising order, so one pass counts the carriage returns before each. */
  const inFile = (offset: number) => {
    while (nextCrlf >= 0 && nextCrlf - crlfs < offset) {
      crlfs++
      nextCrlf = file.indexOf(CRLF, nextCrlf + 2)
    }
    return offset + crlfs
  }
  const first = haystack.indexOf(needle)
  const spans: Array<readonly [number, number]> = []
  for (let at = first; at >= 0; at = haystack.indexOf(needle, at + needle.length)) {
    spans.push([inFile(at), inFile(at + needle.length)])
  }
  // Two matches that overlap are just as ambiguous as two that do not.
  return { spans, isUnique: !haystack.includes(needle, first + 1) }
}

const unsafeEncoding = "The file is not UTF-8, so only plain ASCII can be put into it safely."

/** Replaces literal text. New lines get the ending of the place where they go; every other byte stays. */
export const splice = (
  bytes: Buffer,
  edit: { old: string; new: string; all?: boolean },
): Either.Either<{ bytes: Buffer; count: number }, string> => {
  if (edit.old === "") return Either.left("`old` is empty. To make a file, use write.")
  if (edit.old === edit.new) return Either.left("`old` and `new` are the same.")
  if (!isAscii(edit.new) && !isUtf8(bytes)) return Either.left(unsafeEncoding)
  const { spans, isUnique } = findAll(bytes, edit.old)
  if (spans.length === 0) {
    // The model may have copied the numbers that `read` shows. In a file with such numbers of its own, there is no telling.
    if (!hasLineNumbers(edit.old) || hasLineNumbers(bytes.toString("latin1")))
      return Either.left(explainMissing(bytes, edit.old))
    return splice(bytes, { ...edit, old: withoutLineNumbers(edit.old), new: withoutLineNumbers(edit.new) })
  }
  if (!isUnique && !edit.all)
    return Either.left(
      explainRepeated(
        bytes,
        spans.map(([start]) => start),
      ),
    )

  const [withLf, withCrlf] = [Buffer.from(toLf(edit.new)), Buffer.from(toCrlf(edit.new))]
  const isCrlfAt = crlfFinder(bytes)
  const room = spans.reduce((sum, [start, end]) => sum + withCrlf.length - (end - start), bytes.length)
  const result = Buffer.allocUnsafe(room)
  let [copied, length] = [0, 0]
  for (const [start, end] of spans) {
    length += bytes.copy(result, length, copied, start)
    length += (isCrlfAt(start) ? withCrlf : withLf).copy(result, length)
    copied = end
  }
  length += bytes.copy(result, length, copied)
  return Either.right({ bytes: result.subarray(0, length), count: spans.length })
}

/** New content for a whole file, in the old one's style: the model saw neither its byte order mark nor its CRLFs. */
export const overwrite = (old: Buffer, content: string): Either.Either<Buffer, string> => {
  if (!isAscii(content) && !isUtf8(old)) return Either.left(unsafeEncoding)
  const isCrlf = old.includes(CRLF) && !/(?<!\r)\n/.test(old.toString("latin1"))
  const mark = old.toString("utf8", 0, 3) === BOM && !content.startsWith(BOM) ? BOM : ""
  return Either.right(Buffer.from(mark + (isCrlf ? toCrlf(content) : content)))
}
