import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { imageType } from "../../domain/image.ts"
import { decodeText } from "../../domain/text.ts"
import { allowedPath, explainFileErrors } from "./files/access.ts"
import { Files } from "./files/Files.ts"
import { numberLines } from "./files/lines.ts"
import { missingPath } from "./files/lookAlike.ts"
import { fittingStart, MAX_BYTES, MAX_LINES } from "./limits.ts"
import { makeTool, ToolError } from "./Tool.ts"

/** In base64 this is 5 MB, the lowest of the providers' limits. */
export const MAX_IMAGE_BYTES = 3_750_000
const NEWLINE = 10

const listing = Effect.fnUntraced(function* (folder: string) {
  const fs = yield* FileSystem
  const names = (yield* fs.readDirectory(folder)).sort().slice(0, MAX_LINES + 1)
  const marked = yield* Effect.forEach(
    names,
    (name) => Effect.map(isFolder(`${folder}/${name}`), (yes) => (yes ? `${name}/` : name)),
    { concurrency: 16 },
  )
  return marked.join("\n") || "(empty folder)"
}, explainFileErrors)

const isFolder = (path: string) =>
  Effect.flatMap(FileSystem, (fs) =>
    Effect.match(fs.stat(path), { onFailure: () => false, onSuccess: ({ type }) => type === "Directory" }),
  )

/** The byte offset after `count` more lines, or the file's end. Only the lines that are shown get decoded. */
const skipLines = (bytes: Buffer, from: number, count: number): number => {
  let offset = from
  for (let skipped = 0; skipped < count && offset < bytes.length; skipped++)
    offset = bytes.indexOf(NEWLINE, offset) + 1 || bytes.length
  return offset
}

const page = (bytes: Buffer, firstLine: number, limit: number): string => {
  const start = skipLines(bytes, 0, firstLine - 1)
  if (start >= bytes.length) return bytes.length === 0 ? "(empty file)" : `The file ends before line ${firstLine}.`
  const end = Math.min(skipLines(bytes, start, limit), start + 2 * MAX_BYTES)
  const text = decodeText(bytes.subarray(start, end)).replace(/\r?\n$/, "")
  const lines = numberLines(text.split(/\r?\n/), firstLine)
  const shown = fittingStart(lines)
  if (end === bytes.length && shown === lines) return lines
  const cutLine = (lines[shown.length] ?? "\n") === "\n" ? "" : "this line is cut; "
  return `${shown}\n[… ${cutLine}read on with offset ${firstLine + shown.split("\n").length} …]`
}

export const read = makeTool({
  name: "read",
  description: "Read a file (lines get numbers) or image, or list a folder. offset (from 1) and limit count lines.",
  parameters: Schema.Struct({
    path: Schema.String,
    offset: Schema.optional(Schema.Number),
    limit: Schema.optional(Schema.Number),
  }),
  readOnly: true,
  run: Effect.fn("read")(function* ({ path: given, offset = 1, limit }) {
    const files = yield* Files
    const path = yield* allowedPath(given, "read")
    if (yield* isFolder(path)) return yield* listing(path)
    const bytes = yield* files.load(path)
    if (!bytes) return yield* missingPath(given, path)

    const mediaType = imageType(bytes)
    if (mediaType && bytes.length > MAX_IMAGE_BYTES)
      return yield* new ToolError({ message: `${given} is over 3.75 MB. Scale it down first.` })
    if (mediaType) return { text: `Image ${given}`, images: [{ mediaType, base64: bytes.toString("base64") }] }
    if (bytes.subarray(0, 8000).includes(0))
      return yield* new ToolError({ message: `${given} is binary, or UTF-16 (${bytes.length} bytes).` })
    files.remember(path, bytes)
    return page(bytes, Math.max(1, Math.floor(offset)), limit && limit >= 1 ? limit : MAX_LINES)
  }),
})
