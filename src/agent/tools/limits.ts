/** The most that the model sees of one result. */
export const MAX_LINES = 2000
export const MAX_BYTES = 50_000

/** Leaves room for a closing note. */
const ROOM = { lines: MAX_LINES - 1, bytes: MAX_BYTES - 200 }

/** The longest start of a text that fits: whole lines, unless the first is too long by itself. */
export const fittingStart = (text: string): string => {
  const start = new TextDecoder("utf-8", { ignoreBOM: true }).decode(
    Buffer.from(text.slice(0, MAX_BYTES)).subarray(0, ROOM.bytes),
    { stream: true },
  )
  const lines = start.split("\n")
  if (start.length < text.length && lines.length > 1) lines.pop()
  return lines.slice(0, ROOM.lines).join("\n")
}

export const fitResult = (text: string): string => {
  // Some providers reject a blank result.
  if (text.trim() === "") return "(no output)"
  if (Buffer.byteLength(text) <= MAX_BYTES && text.split("\n").length <= MAX_LINES) return text
  return `${fittingStart(text)}\n[… the rest was cut; ask for less …]`
}
