import type { Event } from "../../domain/Event.ts"
import type { ToolCall } from "../../domain/Message.ts"
import { describeEvent, type Line, progressBar } from "../cli/describe.ts"
import type { Facts, Update } from "../interactive/FrontEnd.ts"
import { feed, finish, nothingUnfinished, type Piece, type Unfinished } from "./markdown.ts"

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
  readonly calls: ReadonlyArray<ToolCall>
  /** Undefined while nothing is being done. */
  readonly activity: string | undefined
  readonly waiting: ReadonlyArray<string>
  readonly facts: Facts | undefined
}

export const initialState: State = {
  unfinished: nothingUnfinished,
  streaming: false,
  held: [],
  thought: "",
  calls: [],
  activity: undefined,
  waiting: [],
  facts: undefined,
}

type Step = readonly [State, ReadonlyArray<Block>]

const blocksOf = (event: Event, task?: string): Array<Block> => {
  if (event.type === "verdict") return event.verdict ? [{ kind: "verdict", event, task }] : []
  if (event.type === "result") return [{ kind: "result", event }]
  const lines = describeEvent(event)
  return lines.length > 0 ? [{ kind: "lines", lines }] : []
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
      return endReply({ ...state, calls: [...state.calls, update] })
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
      const cutShort = state.calls.map((call): Block => ({ kind: "tool", call, output: "", failed: true }))
      return endReply({ ...state, calls: [] }, ...cutShort, ...blocksOf(update))
    }
    case "said":
      return betweenReplies(state, [{ kind: "said", text: update.text }])
    case "output": {
      if (update.format !== "markdown") return betweenReplies(state, [{ ...update, kind: update.format ?? "output" }])
      const [unfinished, pieces] = feed(nothingUnfinished, update.text)
      return betweenReplies(state, [...pieces, ...finish(unfinished)])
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
    case "facts":
      return [{ ...state, facts: update.facts }, []]
    default:
      return betweenReplies(state, blocksOf(update))
  }
}
