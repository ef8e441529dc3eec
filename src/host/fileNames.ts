import { isUtf8 } from "node:buffer"

// A file's name is bytes, and need not be UTF-8. In a string, each stray byte is one of Unicode's last 128 code points.

const FIRST = 0x10ff00
const strayByte = /([\u{10ff80}-\u{10ffff}])/u
const sequence = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g

/** Decodes UTF-8 so that `toBytes` gives the very same bytes back. */
export const fromBytes = (bytes: Buffer): string => {
  const isPlain = (part: Buffer) => isUtf8(part) && !part.includes("\xf4\x8f", 0, "latin1")
  if (isPlain(bytes)) return bytes.toString()
  return bytes.toString("latin1").replace(sequence, (text) => {
    const part = Buffer.from(text, "latin1")
    return isPlain(part) ? part.toString() : String.fromCodePoint(...[...part].map((byte) => FIRST + byte))
  })
}

/** A path or a listing as the system takes it. Text with no stray byte stays as it is. */
export const toBytes = (text: string): string | Buffer =>
  strayByte.test(text)
    ? Buffer.concat(
        text
          .split(strayByte)
          .map((part, index) => (index % 2 ? Buffer.of((part.codePointAt(0) ?? 0) - FIRST) : Buffer.from(part))),
      )
    : text
