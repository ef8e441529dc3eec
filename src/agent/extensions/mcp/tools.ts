import type { ContentBlock, Result } from "@modelcontextprotocol/sdk/types.js"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { McpServer } from "../../../domain/extensionSettings.ts"
import { imageType } from "../../../domain/image.ts"
import { isShallow } from "../../../domain/json.ts"
import type { Image } from "../../../domain/Message.ts"
import { clipMiddle, oneLine } from "../../../domain/text.ts"
import type { Tool, ToolOutput } from "../../tools/Tool.ts"
import { connect } from "./connect.ts"
import { ContentBlockSchema } from "./mcpClient.vendor.ts"
import { portableSchema } from "./schema.ts"

/** What is read of a tool in a server's list. Only the name is sure to have its type. */
interface Listed {
  readonly name: string
  readonly description?: unknown
  readonly inputSchema?: unknown
  readonly annotations?: { readonly readOnlyHint?: unknown } | null
  readonly execution?: { readonly taskSupport?: unknown } | null
}

/** For a tool's description, and for a server's instructions. */
const MAX_DESCRIPTION = 2000
/** The lowest of the providers' limits. */
const MAX_IMAGE_BASE64 = 5_000_000

const imageOf = (block: ContentBlock): Image | undefined => {
  if (block.type !== "image" || block.data.length > MAX_IMAGE_BASE64) return undefined
  const mediaType = imageType(Buffer.from(block.data.slice(0, 16), "base64"))
  return mediaType ? { mediaType, base64: block.data } : undefined
}

const textOf = (block: ContentBlock): string => {
  if (block.type === "text") return block.text
  if (block.type === "resource_link") return `[${block.name}: ${block.uri}]`
  if (block.type === "resource")
    return "text" in block.resource ? block.resource.text : `[${block.resource.uri}: binary, left out]`
  return imageOf(block) ? "[image]" : `[${block.mimeType}, left out]`
}

/** One block that is not to the specification must not cost the others. */
const blockOf = (given: unknown): ContentBlock =>
  ContentBlockSchema.safeParse(given).data ?? {
    type: "text",
    text: Predicate.isRecord(given) && Predicate.isString(given.text) ? given.text : "[an unreadable part, left out]",
  }

const isListed = (tool: unknown): tool is Listed =>
  Predicate.isRecord(tool) && Predicate.isString(tool.name) && tool.name !== "" && isShallow(tool)

const outputOf = ({ content: given, structuredContent, isError }: Result): ToolOutput => {
  const content = [given ?? []].flat().map(blockOf)
  const images = content.flatMap((block) => imageOf(block) ?? [])
  const text = content.map(textOf).join("\n") || (structuredContent ? JSON.stringify(structuredContent) : "")
  return { text, failed: isError === true, images: images.length > 0 ? images : undefined, assisted: true }
}

/** Connects to a server, and gives its tools under its own names for them, its instructions, and how many were unreadable. */
export const toolsOfServer = Effect.fn("toolsOfServer")(function* (name: string, server: McpServer) {
  const { tools: all, call, instructions = "" } = yield* connect(name, server)
  const readable = all.filter(isListed)
  // The others can be called only as background tasks of the server's, which `loop` does not start.
  const callable = readable.filter(({ execution }) => execution?.taskSupport !== "required")

  const tools = callable.map((listed): Tool => {
    const readOnly = listed.annotations?.readOnlyHint === true
    const run = (input: unknown) =>
      Effect.match(call(listed.name, input as Record<string, unknown>), {
        onSuccess: outputOf,
        onFailure: (why) => ({ text: `The MCP server ${name} failed: ${why}`, failed: true, assisted: true }),
      })
    return {
      name: listed.name,
      description: oneLine(
        (Predicate.isString(listed.description) && listed.description) || listed.name,
        MAX_DESCRIPTION,
      ),
      parameters: portableSchema(listed.inputSchema),
      readOnly,
      run,
    }
  })
  return {
    tools,
    instructions: clipMiddle(instructions.trim(), MAX_DESCRIPTION),
    unreadable: all.length - readable.length,
  }
})
