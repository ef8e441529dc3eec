import type { Event } from "../../domain/Event.ts"
import type { Message, ToolCall } from "../../domain/Message.ts"
import { describeEvent, type Line, progressBar } from "../cli/describe.ts"
import type { StatusLine, Update } from "../interactive/FrontEnd.ts"
import { feed, finish, nothingUnfinished, type Piece, piecesOf, type Unfinished } from "./markdown.ts"

const KEPT_OUTPUT = 20_000

type EventOf<T extends Event["type"]> = Extract<Event, { type: T }>

/** Something finished. It is printed once, and from then on belongs to the terminal's scrollback. */
export type Block =
  | Piece
  | { readonly kind: "said" | "output" | "diff" | "question"; readonly text: string }
  | { readonly kind: "tool"; readonly call: ToolCall; readonly output: string; readonly failed: boolean }
  | { readonly kind: "lines"; readonly lines: ReadonlyArray<Line> }
  | { readonly kind: "verdict"; readonly event: EventOf<"verdict">; readonly task: string | undefined }
  | { readonly kind: "suggestions"; readonly suggestions: ReadonlyArray<string> }
  | { readonly kind: "result"; readonly event: EventOf<"result"> }

/** All that is not finished. It holds no transcript, so a frame costs the same at any turn. */
export interface State {
  readonly unfinished: Unfinished
  readonly streaming: boolean
  /** News that came in the middle of a reply, and waits for its end. */
  readonly held: ReadonlyArray<Block>
  /** The end of the model's reasoning. */
  readonly thought: string
  /** Those that are running, each with the end of its output so far. */
  readonly calls: ReadonlyArray<ToolCall & { readonly output: string }>
  /** Undefined while nothing is being done. */
  readonly activity: string | undefined
  readonly waiting: ReadonlyArray<string>
  readonly statusLine: StatusLine | undefined
}

export const initialState: State = {
  unfinished: nothingUnfinished,
  streaming: false,
  held: [],
  thought: "",
  calls: [],
  activity: undefined,
  waiting: [],
  statusLine: undefined,
}

type Step = readonly [State, ReadonlyArray<Block>]

const blocksOf = (event: Event, task?: string): Array<Block> => {
  if (event.type === "verdict") return event.verdict ? [{ kind: "verdict", event, task }] : []
  if (event.type === "result") return [{ kind: "result", event }]
  const lines = describeEvent(event)
  return lines.length > 0 ? [{ kind: "lines", lines }] : []
}

/** A saved conversation's messages, as they looked when they were new. */
export const blocksOfTurns = (messages: ReadonlyArray<Message>): Array<Block> => {
  let calls: ReadonlyArray<ToolCall> = []
  return messages.flatMap((message): Array<Block> => {
    if (message.role === "user") return message.synthetic ? [] : [{ kind: "said", text: message.text }]
    if (message.role === "assistant") {
      calls = message.calls
      return piecesOf(message.text)
    }
    const call = calls.find(({ id }) => id === message.callId) ?? {
      id: message.callId,
      name: message.name,
      arguments: "",
    }
    return [{ kind: "tool", call, output: message.text, failed: message.failed }]
  })
}

const endReply = (state: State, ...blocks: ReadonlyArray<Block>): Step => [
  { ...state, unfinished: nothingUnfinished, streaming: false, held: [], thought: "" },
  [...finish(state.unfinished), ...state.held, ...blocks],
]

const betweenReplies = (state: State, blocks: ReadonlyArray<Block>): Step =>
  state.streaming ? [{ ...state, held: [...state.held, ...blocks] }, []] : [state, blocks]

const during = (state: State, activity: string): State => ({ ...state, activity: state.activity && activity })

/** The next state, and what has become final. */
export const step = (state: State, update: Update): Step => {
  switch (update.type) {
    case "text": {
      const [unfinished, pieces] = feed(state.unfinished, update.delta)
      return [{ ...state, unfinished, streaming: true, thought: "" }, pieces]
    }
    case "reasoning":
      return [{ ...state, thought: (state.thought + update.delta).slice(-400) }, []]
    case "progress":
      return [during(state, update.percent < 100 ? progressBar(update) : "Working"), []]
    case "usage":
      return update.role === "agent" ? endReply(state) : [state, []]
    case "retry":
      return endReply({ ...state, unfinished: nothingUnfinished }, ...blocksOf(update))
    case "tool_call":
      return endReply({ ...state, calls: [...state.calls, { ...update, output: "" }] })
    case "tool_output": {
      const calls = state.calls.map((call) =>
        call.id === update.id ? { ...call, output: (call.output + update.delta).slice(-KEPT_OUTPUT) } : call,
      )
      return [{ ...state, calls }, []]
    }
    case "tool_result": {
      const call = state.calls.find(({ id }) => id === update.id) ?? { ...update, arguments: "" }
      const calls = state.calls.filter((other) => other !== call)
      return endReply({ ...state, calls }, { kind: "tool", call, output: update.output, failed: update.failed })
    }
    case "round":
      return endReply(during(state, "Working"), ...blocksOf(update))
    case "testing":
      return endReply(during(state, "Testing"), ...blocksOf(update))
    case "judging":
      return endReply(during(state, "Judging"))
    case "result": {
      const cutShort = state.calls.map((call): Block => ({ kind: "tool", call, output: call.output, failed: true }))
      return endReply({ ...state, calls: [] }, ...cutShort, ...blocksOf(update))
    }
    case "said":
      return betweenReplies(state, [{ kind: "said", text: update.text }])
    case "output": {
      const { text, format = "output" } = update
      return betweenReplies(state, format === "markdown" ? piecesOf(text) : [{ kind: format, text }])
    }
    case "failure":
      return betweenReplies(state, [{ kind: "lines", lines: [{ text: update.message, style: "red" }] }])
    case "background":
      return betweenReplies(state, blocksOf(update.event, update.task))
    case "suggestions":
      return betweenReplies(state, [{ kind: "suggestions", suggestions: update.suggestions }])
    case "busy":
      return [{ ...state, activity: update.activity }, []]
    case "idle":
      return endReply({ ...state, activity: undefined, calls: [] })
    case "waiting":
      return [{ ...state, waiting: update.lines }, []]
    case "statusLine":
      return [{ ...state, statusLine: update.statusLine }, []]
    default:
      return betweenReplies(state, blocksOf(update))
  }
}
