import type { ProviderError } from "../domain/errors.ts"
import { type Message, wellFormed, withoutNative } from "../domain/Message.ts"
import { paragraphs } from "../domain/text.ts"
import { shortHash } from "../host/hash.ts"
import { withImagesAfterResults } from "./blocks.ts"
import { splitModelId } from "./catalog.ts"
import type { ModelRequest } from "./Provider.ts"
import { imagesIn, isShortId, type Part, type Remedy, remedies, toolPart } from "./remedies.ts"

type IsLeftOut = (part: Part) => boolean

/** Providers reject blank text, and half of a surrogate pair. */
const sendableText = ({ role, text }: Message): string => {
  if (/\S/.test(text)) return text.replace(/\p{Surrogate}/gu, "\ufffd")
  return { assistant: "", tool: "(no output)", user: "(no text)" }[role]
}

const fitMessage = (original: Message, modelId: string, isLeftOut: IsLeftOut): Message => {
  const text = sendableText(original)
  const message = text === original.text ? original : { ...original, text }
  if (message.role === "assistant") {
    return message.native?.model === modelId && !isLeftOut(message.native) ? message : withoutNative(message)
  }
  const images = message.images?.filter((image) => !isLeftOut(image))
  if (images?.length === message.images?.length) return message
  return { ...message, images, text: paragraphs(text, "[An image was left out: this model could not take it.]") }
}

/** Mistral's models take only ids of nine letters and digits. */
const withShortIds = (message: Message): Message => {
  const short = (id: string) => (isShortId(id) ? id : shortHash(id).slice(0, 9))
  if (message.role === "tool") return { ...message, callId: short(message.callId) }
  return message.role === "user"
    ? message
    : { ...message, calls: message.calls.map((call) => ({ ...call, id: short(call.id) })) }
}

/** Mistral's models also refuse a user's message after a result, which an interruption or steering leaves. */
const withRepliesAfterResults = (messages: ReadonlyArray<Message>): Array<Message> =>
  withImagesAfterResults(messages).flatMap((message, index, all): Array<Message> => {
    if (message.role !== "tool") return [message]
    const result = { ...message, images: undefined }
    return all[index + 1]?.role === "user" ? [result, { role: "assistant", text: "(Paused.)", calls: [] }] : [result]
  })

const fit = (request: ModelRequest, modelId: string, isLeftOut: IsLeftOut): ModelRequest => {
  let messages = wellFormed(request.messages).map((message) => fitMessage(message, modelId, isLeftOut))
  if (isLeftOut("call ids")) messages = messages.map(withShortIds)
  if (isLeftOut("user after result")) messages = withRepliesAfterResults(messages)
  const effort = request.effort === "max" && isLeftOut("max effort") ? "high" : request.effort
  return {
    ...request,
    messages,
    tools: request.tools.filter((tool) => !isLeftOut(toolPart(tool))),
    replySchema: request.replySchema && !isLeftOut(request.replySchema) ? request.replySchema : undefined,
    effort: isLeftOut("effort") ? undefined : effort,
    temperature: isLeftOut("temperature") ? undefined : request.temperature,
    noSummary: request.noSummary || isLeftOut("summary") || undefined,
  }
}

/** A set that does not keep a conversation's images alive. */
const makePartSet = () => {
  const [objects, names] = [new WeakSet<object>(), new Set<string>()]
  return {
    has: (part: Part) => (typeof part === "string" ? names.has(part) : objects.has(part)),
    add: (part: Part) => void (typeof part === "string" ? names.add(part) : objects.add(part)),
  }
}

/**
 * Fits requests to one model. What it has rejected is left out from then on, as a stored message would otherwise
 * fail every later request of its conversation. The result follows one request through its tries.
 */
export const makeOutgoing = (modelId: string) => {
  const [rejected, taken] = [makePartSet(), makePartSet()]

  return (request: ModelRequest) => {
    let leftOut: Array<Part> = []
    let trial: { remedy: Remedy; before: Array<Part>; tries: Array<Array<Part>> } | undefined
    const fitted = () => fit(request, modelId, (part) => rejected.has(part) || leftOut.includes(part))
    let sent = fitted()

    const newTrial = (said: string) =>
      remedies
        .filter(({ complaint }) => complaint.test(said))
        .map((remedy) => {
          const tries = remedy.tries(sent, said, taken.has).filter((parts) => parts.length > 0)
          return { remedy, before: leftOut, tries }
        })
        .find(({ tries }) => tries.length > 0)

    return {
      /** The request to send now. */
      current: () => sent,
      /** Changes the request to meet a complaint, and says how. It says nothing if there is no remedy. */
      concede: (error: ProviderError): string | undefined => {
        // The model's own name may hold such a word.
        const said = error.message.replaceAll(splitModelId(modelId).model, "")
        if (!trial?.tries.length || !trial.remedy.complaint.test(said)) trial = newTrial(said)
        if (!trial) return undefined
        leftOut = [...trial.before, ...(trial.tries.shift() ?? [])]
        sent = fitted()
        return trial.remedy.says
      },
      /** Keeps what was learned, once the request has been answered. Gives the tools that had to go. */
      settle: (): Array<string> => {
        for (const part of [...imagesIn(sent), ...sent.tools.map(toolPart)]) taken.add(part)
        for (const part of leftOut) rejected.add(part)
        return request.tools.filter((tool) => leftOut.includes(toolPart(tool))).map(({ name }) => name)
      },
    }
  }
}
