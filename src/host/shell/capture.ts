import { appendFileSync } from "node:fs"
import { StringDecoder } from "node:string_decoder"

/** Head and tail together stay under what the model may see of one result. */
const END_BYTES = 20_000
const END_LINES = 900
const SPILL_BYTES = 10_000_000

/** The head's lines, without the character that the cut may have split. */
const headLines = (head: Buffer) => new StringDecoder().write(head).split("\n")

/** The tail's lines, from its first whole character. In UTF-8, up to three bytes of the form 10xxxxxx continue one. */
const tailLines = (tail: Buffer) => {
  const start = tail.findIndex((byte, index) => index === 3 || byte >> 6 !== 0b10)
  return tail.toString("utf8", start).split("\n")
}

/** Collects a command's output in bounded memory. What does not fit goes to a file, which has a cap too. */
export const makeCapture = (newSpillFile: () => string) => {
  let head = Buffer.alloc(0)
  let tail = Buffer.alloc(0)
  let size = 0
  let spillFile: string | undefined
  let isSaved = true

  const spill = (chunk: Buffer) => {
    try {
      if (!spillFile) {
        spillFile = newSpillFile()
        appendFileSync(spillFile, Buffer.concat([head, tail]), { mode: 0o600 })
      }
      if (size < SPILL_BYTES) appendFileSync(spillFile, chunk.subarray(0, SPILL_BYTES - size))
    } catch {
      // On a full disk the head and the tail are still worth having.
      isSaved = false
    }
  }

  return {
    add(chunk: Buffer): void {
      if (size + chunk.length > 2 * END_BYTES) spill(chunk)
      size += chunk.length
      const room = END_BYTES - head.length
      if (room > 0) head = Buffer.concat([head, chunk.subarray(0, room)])
      tail = Buffer.concat([tail, chunk.subarray(room).subarray(-END_BYTES)]).subarray(-END_BYTES)
    },
    text(): string {
      const lines = Buffer.concat([head, tail]).toString().split("\n")
      if (size <= 2 * END_BYTES && lines.length <= 2 * END_LINES) return lines.join("\n")
      spill(Buffer.alloc(0))
      const [start, end] = size <= 2 * END_BYTES ? [lines, lines] : [headLines(head), tailLines(tail)]
      const kept = size > SPILL_BYTES ? "the first 10 MB are" : "all of it is"
      const rest = isSaved ? `${kept} in ${spillFile}` : "the rest could not be saved in the temp folder"
      const gap = `[… cut from ${size} bytes; ${rest} …]`
      return [...start.slice(0, END_LINES), gap, ...end.slice(-END_LINES)].join("\n")
    },
  }
}
