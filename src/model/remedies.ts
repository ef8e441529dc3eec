import type { Image, Message, ToolSpec } from "../domain/Message.ts"
import type { ModelRequest } from "./Provider.ts"

/** Something in a request that it can do without: an image, a reply's reasoning or a schema, or one of these. */
export type Part =
  object | "max effort" | "effort" | "summary" | "temperature" | "user after result" | "call ids" | `tool ${string}`

/** A way to go on after a model has rejected a request. */
export interface Remedy {
  /** What was rejected and what happens now, for the user. */
  readonly says: string
  readonly complaint: RegExp
  /** What to leave out, one try after another, for as long as the same complaint comes back. */
  readonly tries: (sent: ModelRequest, said: string, wasTaken: (part: Part) => boolean) => Array<Array<Part>>
}

/** A rejected request is not billed, but it takes a moment. */
const MAX_SUSPECTS = 40

/** Finds the one bad part by leaving out each in turn. What the model has taken before is suspected last. */
const eachInTurn = (parts: Array<Part>, wasTaken: (part: Part) => boolean): Array<Array<Part>> => {
  const suspects = parts.filter((part) => !wasTaken(part))
  const singly = suspects.length > 1 ? suspects.slice(-MAX_SUSPECTS).map((part) => [part]) : []
  return [...singly, suspects, suspects.length < parts.length ? parts : []]
}

const onlyIf = (condition: unknown, part: Part): Array<Array<Part>> => (condition ? [[part]] : [])

export const imagesIn = ({ messages }: ModelRequest): Array<Image> =>
  messages.flatMap((message) => (message.role !== "assistant" && message.images) || [])

export const toolPart = ({ name }: ToolSpec): Part => `tool ${name}`

/** Only a server's tools are given up. A complaint about our own is about tools as such. */
const isOptionalTool = ({ name }: ToolSpec) => name.startsWith("mcp__")

/** The tool that a complaint names, or points at: `tools.3`, `tools[3]`, or Gemini's `function_declarations[3]`. */
const blamedTool = ({ tools }: ModelRequest, said: string): ToolSpec | undefined => {
  const [, index, countsFromOne] =
    /function_?declarations\[(\d+)/i.exec(said) ?? /tools[.[](\d+)(\.member)?/.exec(said) ?? []
  const words: Array<string> = said.match(/[\w-]+/g) ?? []
  const named = tools.find((tool) => isOptionalTool(tool) && words.includes(tool.name))
  return named ?? tools[Number(index) - (countsFromOne ? 1 : 0)]
}

export const isShortId = (id: string): boolean => /^[a-z\d]{9}$/i.test(id)

const hasUserAfterResult = (messages: ReadonlyArray<Message>) =>
  messages.some((each, index) => each.role === "tool" && (each.images?.length || messages[index + 1]?.role === "user"))

const unknownReasoning = /(parameter|field|argument)\W+reasoning(?![\w.])/.source

/** The first whose complaint matches, and that has something to try, is used. So the narrow ones come first. */
export const remedies: ReadonlyArray<Remedy> = [
  {
    says: "so many tools. The last ones will be left out",
    complaint: /tools.{0,40}(array too long|maximum number of items)/is,
    tries: ({ tools }, said) => {
      const most = Number(/maximum (?:length|number of items is) (\d+)/i.exec(said)?.[1] ?? tools.length)
      return [tools.slice(most).filter(isOptionalTool).map(toolPart)]
    },
  },
  {
    says: "a tool's schema. That tool will be left out",
    complaint: /tools[.[]\d|function_?declarations\[|(schema|parameters) for (function|tool)/i,
    tries: (sent, said) => {
      const tool = blamedTool(sent, said)
      return tool && isOptionalTool(tool) ? [[toolPart(tool)]] : []
    },
  },
  {
    says: "a message straight after a tool's result. A reply will be put between them",
    complaint: /role .?user.? after role .?tool|roles must alternate/i,
    tries: ({ messages }) => onlyIf(hasUserAfterResult(messages), "user after result"),
  },
  {
    says: "the ids of earlier calls, which will be shortened",
    complaint: /tool call id.*length (of )?9/is,
    tries: ({ messages }) =>
      onlyIf(
        messages.some((message) => message.role === "tool" && !isShortId(message.callId)),
        "call ids",
      ),
  },
  {
    says: "the effort max, so it gets high",
    complaint: /effort|['"]max['"]/i,
    tries: ({ effort }) => onlyIf(effort === "max", "max effort"),
  },
  {
    says: "the effort, which will be left out",
    complaint: new RegExp(
      `effort|thinking.?(level|budget)|budget_tokens|support thinking|think value|${unknownReasoning}`,
      "i",
    ),
    tries: ({ effort }) => onlyIf(effort, "effort"),
  },
  {
    says: "the request for reasoning summaries, which will be left out",
    complaint: new RegExp(`reasoning.summar|${unknownReasoning}`, "i"),
    tries: ({ noSummary }) => onlyIf(!noSummary, "summary"),
  },
  {
    says: "the temperature, which will be left out",
    complaint: /temperature/i,
    tries: ({ temperature }) => onlyIf(temperature !== undefined, "temperature"),
  },
  {
    says: "the images, which will be left out",
    complaint: /vision|multimodal|content\W{0,2} must be a string|image.{0,20} (not|only) supported|support image/i,
    tries: (sent) => [imagesIn(sent)],
  },
  {
    says: "an image, which will be left out",
    complaint: /image/i,
    tries: (sent, _, wasTaken) => eachInTurn(imagesIn(sent), wasTaken),
  },
  {
    says: "the earlier reasoning, which will be left out",
    complaint: /thinking|thought|reasoning|signature|encrypted/i,
    tries: ({ messages }) => [messages.flatMap((message) => (message.role === "assistant" && message.native) || [])],
  },
  {
    says: "the reply schema, which will be left out",
    complaint: /schema|format|grammar|output_config|mime.?type|unexpected|unknown|unsupported|not permitted/i,
    tries: ({ replySchema }) => (replySchema ? [[replySchema]] : []),
  },
  {
    says: "a tool's schema. That tool will be left out",
    complaint: /schema|grammar/i,
    tries: ({ tools }, _, wasTaken) => eachInTurn(tools.filter(isOptionalTool).map(toolPart), wasTaken),
  },
]
