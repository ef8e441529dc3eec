import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { McpServer } from "../../../domain/extensionSettings.ts"
import type { Image } from "../../../domain/Message.ts"
import { oneLine } from "../../../domain/text.ts"
import { WriteLog } from "../../../host/WriteLog.ts"
import type { Tool, ToolOutput } from "../../tools/Tool.ts"
import { connect } from "./connect.ts"

const MAX_DESCRIPTION = 2000
/** The lowest of the providers' limits. */
const MAX_IMAGE_BASE64 = 5_000_000

const imageOf = (block: ContentBlock): Image | undefined =>
  block.type === "image" && /^image\/(png|jpeg|gif|webp)$/.test(block.mimeType) && block.data.length <= MAX_IMAGE_BASE64
    ? { mediaType: block.mimeType, base64: block.data }
    : undefined

const textOf = (block: ContentBlock): string => {
  if (block.type === "text") return block.text
  if (block.type === "resource_link") return `[${block.name}: ${block.uri}]`
  if (block.type === "resource")
    return "text" in block.resource ? block.resource.text : `[${block.resource.uri}: binary, left out]`
  return imageOf(block) ? "[image]" : `[${block.mimeType}, left out]`
}

const outputOf = ({ content, structuredContent, isError }: CallToolResult): ToolOutput => {
  const images = content.flatMap((block) => imageOf(block) ?? [])
  const text = content.map(textOf).join("\n") || (structuredContent ? JSON.stringify(structuredContent) : "")
  return { text, failed: isError ?? false, images: images.length > 0 ? images : undefined, assisted: true }
}

/** Connects to a server, and gives its tools under its own names for them. */
export const toolsOfServer = Effect.fn("toolsOfServer")(function* (name: string, server: McpServer) {
  const writeLog = yield* Effect.serviceOption(WriteLog)
  const { tools, call } = yield* connect(server)
  // The others can be called only as background tasks of the server's, which `loop` does not start.
  const callable = tools.filter(({ execution }) => execution?.taskSupport !== "required")

  return callable.map((listed): Tool => {
    const { $schema, ...schema } = listed.inputSchema
    const readOnly = listed.annotations?.readOnlyHint === true
    const run = (input: unknown) =>
      Effect.match(call(listed.name, input as Record<string, unknown>), {
        onSuccess: outputOf,
        onFailure: (why) => ({ text: `The MCP server ${name} failed: ${why}`, failed: true, assisted: true }),
      })
    return {
      name: listed.name,
      description: oneLine(listed.description || listed.name, MAX_DESCRIPTION),
      parameters: { properties: {}, ...schema },
      readOnly,
      // What a server writes is the task's work, for the judge to see and for undo to take back.
      run: readOnly || Option.isNone(writeLog) ? run : (input) => writeLog.value.during(run(input)),
    }
  })
})
