import { fileURLToPath } from "node:url"
import type { ContentBlock } from "@agentclientprotocol/sdk"
import { imageType } from "../../domain/image.ts"
import type { Image } from "../../domain/Message.ts"
import { tagged } from "../../domain/text.ts"

/** A file's path, with the lines that the editor has put after it. Any other address stays as it is. */
const nameOf = (uri: string): string => (uri.startsWith("file:///") ? fileURLToPath(uri) + new URL(uri).hash : uri)

/** An editor's prompt as the line that a user would type, and what comes with it. */
export const readPrompt = (blocks: ReadonlyArray<ContentBlock>) => {
  let line = ""
  const files: Array<string> = []
  const images: Array<Image> = []
  const leftOut: Array<string> = []
  const addImage = (base64: string, name: string) => {
    const mediaType = imageType(Buffer.from(base64.slice(0, 16), "base64"))
    if (mediaType) images.push({ mediaType, base64 })
    else leftOut.push(name)
  }
  const addWord = (word: string) => {
    line += `${/\S$/.test(line) ? " " : ""}${word} `
  }

  for (const block of blocks) {
    if (block.type === "text") line += line.endsWith(" ") ? block.text.replace(/^ /, "") : block.text
    else if (block.type === "image") addImage(block.data, block.uri ?? "An image")
    else if (block.type === "resource_link")
      addWord(block.uri.startsWith("file:") ? `@"${nameOf(block.uri)}"` : block.uri)
    else if (block.type === "resource") {
      const name = nameOf(block.resource.uri)
      addWord(name)
      if ("text" in block.resource) files.push(tagged("file", `${name}\n${block.resource.text}`))
      else addImage(block.resource.blob, name)
    } else leftOut.push("A sound")
  }
  return { line: line.trim() || (images.length > 0 ? "See the image." : ""), files, images, leftOut }
}
