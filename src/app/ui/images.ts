import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { MAX_IMAGE_BYTES } from "../../agent/tools/read.ts"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { imageType } from "../../domain/image.ts"
import type { Image } from "../../domain/Message.ts"
import { expandHome } from "../../host/paths.ts"
import { clipboardImage } from "./clipboard.ts"

const KEPT = 20
const LONGEST_DROP = 20_000

const isImagePath = (path: string) => /^~?\/[^\n]*\.(png|jpe?g|gif|webp)$/i.test(path)

const fromUrl = (word: string) =>
  word.startsWith("file://")
    ? process.getBuiltinModule("node:querystring").unescape(word.replace(/^file:\/\/[^/]*/, ""))
    : word

/** The images that a paste consists of, if any. A terminal pastes a dropped file as its path: bare, quoted, or a URL. */
export const droppedImages = (pasted: string): Array<string> => {
  if (pasted.length > LONGEST_DROP) return []
  // Not `\s`: the name of a macOS screenshot has a narrow space, which terminals do not escape.
  const words = (pasted.match(/(?:'[^']*'|"[^"]*"|\\.|[^ \t\r\n])+/g) ?? []).map((word) =>
    fromUrl(word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, "$1$2$3")),
  )
  return words.every(isImagePath) ? words : [pasted.trim()].filter(isImagePath)
}

const tooLarge = () => new SetupError({ message: "The image is over 3.75 MB. Scale it down first." })

/** The images that were pasted or dropped. Each stands in the editor as a marker, and goes with a text that has it. */
export const makeImages = () => {
  const images = new Map<string, Image>()
  let count = 0

  /** Gives the marker, or nothing if the bytes are no image. */
  const add = (bytes: Uint8Array, path?: string) => {
    const mediaType = imageType(bytes)
    if (!mediaType) return undefined
    const marker = `[image ${++count}`
    images.set(marker, { mediaType, base64: Buffer.from(bytes).toString("base64") })
    images.delete(`[image ${count - KEPT}`)
    return `${marker}${path ? `: ${path}` : ""}] `
  }

  /** A dropped file is read at once, as a screenshot's temp file is soon gone. */
  const addFile = Effect.fnUntraced(
    function* (path: string) {
      const fs = yield* FileSystem
      const file = expandHome(path, yield* Environment)
      const { type, size } = yield* fs.stat(file)
      if (size > MAX_IMAGE_BYTES) return yield* tooLarge()
      return type === "File" ? add(yield* fs.readFile(file), path) : undefined
    },
    Effect.catchTags({ SystemError: () => Effect.succeed(undefined), BadArgument: () => Effect.succeed(undefined) }),
  )

  return {
    /** Gives the markers, or nothing if a path leads to no image, and so is just text. */
    addFiles: (paths: ReadonlyArray<string>) =>
      Effect.map(Effect.forEach(paths, addFile), (markers) => (markers.every(Boolean) ? markers.join("") : undefined)),
    addFromClipboard: Effect.gen(function* () {
      const bytes = yield* clipboardImage
      if (bytes.length > MAX_IMAGE_BYTES) return yield* tooLarge()
      return add(bytes) ?? (yield* new SetupError({ message: "The clipboard holds no image." }))
    }),
    namedIn: (text: string): Array<Image> =>
      [...new Set(text.match(/\[image \d+(?=[:\]])/g))].flatMap((marker) => images.get(marker) ?? []),
  }
}
