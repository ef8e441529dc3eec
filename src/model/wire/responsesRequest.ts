import type * as Generated from "@effect/ai-openai/Generated"
import type {
  ResponseCreateParamsStreaming,
  ResponseInputItem,
  ResponseOutputMessage,
} from "openai/resources/responses/responses"
import { blocksOf, type Slot } from "../blocks.ts"
import type { Attached } from "../languageModel.ts"
import type { ModelRequest } from "../Provider.ts"

type CreateResponse = Omit<typeof Generated.CreateResponse.Encoded, "stream">

export type Phase = ResponseOutputMessage["phase"]

/** The package knows nothing of a message's `phase`, so it is kept beside what the package attaches. */
export type PhasedSlot = Slot<Attached> & { phase?: Phase }

const repairInput = (input: ReadonlyArray<ResponseInputItem>, { messages }: ModelRequest): Array<ResponseInputItem> => {
  // One for each of the assistant's items of text, in order.
  const phases = messages
    .flatMap((message) => (message.role === "assistant" ? blocksOf<Attached>(message) : []))
    .flatMap((block) => (block.type === "text" ? [(block as { phase?: Phase }).phase] : []))
  // An item's id ties it to the reasoning before it. The server refuses either one without the other.
  let isTied = false

  return input.flatMap((item): Array<ResponseInputItem> => {
    if (item.type === "reasoning") {
      // Nothing is stored, so the server could not find reasoning by its id alone.
      isTied = Boolean(item.encrypted_content)
      return isTied ? [item] : []
    }
    if (item.type === "function_call") return [isTied ? item : { ...item, id: undefined }]
    if ("role" in item && item.role === "assistant") {
      const { id, content } = item as ResponseOutputMessage
      const text = content.map((part) => (part.type === "output_text" ? part.text : "")).join("")
      const common = { type: "message", role: "assistant", phase: phases.shift() } as const
      return isTied && id
        ? [{ ...common, id, status: "completed", content: [{ type: "output_text", text, annotations: [] }] }]
        : [{ ...common, content: text }]
    }
    isTied = false
    // The package JSON-quotes tool results, which would show the model every file escaped.
    return [item.type === "function_call_output" ? { ...item, output: JSON.parse(String(item.output)) } : item]
  })
}

/** Older models refuse to be asked for reasoning. */
export const canReason = (model: string): boolean => !/^(gpt-[34]|chatgpt)|-chat/.test(model)

const reasoningFor = (model: string, { effort, noSummary }: ModelRequest) =>
  canReason(model) && (effort || !noSummary)
    ? ({ effort, summary: noSummary ? undefined : "auto" } as const)
    : undefined

/** Mends the body that `@effect/ai-openai` made for `request`. */
export const repairRequest = (made: CreateResponse, request: ModelRequest): ResponseCreateParamsStreaming => {
  const body = made as ResponseCreateParamsStreaming
  const schema = request.replySchema
  return {
    ...body,
    stream: true,
    reasoning: reasoningFor(made.model ?? "", request),
    tools: request.tools.map((tool) => ({ type: "function", strict: false, ...tool })),
    tool_choice: undefined,
    input: repairInput(Array.isArray(body.input) ? body.input : [], request),
    text: schema && { format: { type: "json_schema", name: "reply", strict: true, schema } },
  }
}
