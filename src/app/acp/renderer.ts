import type { ToolCall as EditorCall, SessionUpdate, ToolCallContent } from "@agentclientprotocol/sdk"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { randomName } from "../../domain/id.ts"
import type { Message, ToolCall } from "../../domain/Message.ts"
import { printable } from "../../domain/text.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Workspace } from "../../host/Workspace.ts"
import type { Show } from "../interactive/FrontEnd.ts"
import { describeUpdate } from "../interactive/lineOutput.ts"
import { fenced, outputContent, textBlock, toEditorCall, toPlan } from "./toolCalls.ts"

export type Send = (update: SessionUpdate) => Effect.Effect<void>

const MAX_DIFFED_BYTES = 1_000_000
const MAX_LIVE_CHARACTERS = 8000
/** The id under which the test command shows as a call. */
const TESTS = "tests"

interface OpenCall {
  readonly shown: EditorCall
  /** The file that it changes, as it was. */
  readonly before?: string | undefined
  /** The end of what a running command has printed. */
  output: string
}

/** Turns what an interaction shows into the protocol's session updates. */
export const makeRenderer = Effect.fnUntraced(function* (send: Send) {
  const fs = yield* FileSystem
  const { mask } = yield* Secrets
  const { directory } = yield* Workspace
  const open = new Map<string, OpenCall>()
  let isMidParagraph = false

  const say = (text: string) =>
    Effect.suspend(() => {
      isMidParagraph = !text.endsWith("\n\n")
      return send({ sessionUpdate: "agent_message_chunk", content: textBlock(text) })
    })
  const sayParagraph = (text: string) => Effect.suspend(() => say(`${isMidParagraph ? "\n\n" : ""}${text}\n\n`))

  const changedFile = ({ kind, locations }: EditorCall) => (kind === "edit" ? locations?.[0]?.path : undefined)
  const textOf = (path: string | undefined) =>
    Effect.fromNullable(path).pipe(
      Effect.tap((file) =>
        Effect.filterOrFail(fs.stat(file), ({ type, size }) => type === "File" && size <= MAX_DIFFED_BYTES),
      ),
      Effect.flatMap((file) => fs.readFileString(file)),
      Effect.match({ onSuccess: mask, onFailure: () => undefined }),
    )

  const startCall = Effect.fnUntraced(function* (call: ToolCall, isLive: boolean) {
    // Some servers number their calls afresh in each reply, and the protocol wants ids that are unique in a session.
    const shown = toEditorCall(call, randomName(), directory)
    open.set(call.id, { shown, output: "", before: isLive ? yield* textOf(changedFile(shown)) : undefined })
    isMidParagraph = false
    yield* send({ sessionUpdate: "tool_call", ...shown })
  })

  /** The whole file before and after, so that the editor can show the change in its place. */
  const diffOf = Effect.fnUntraced(function* ({ shown, before }: OpenCall) {
    const path = changedFile(shown)
    const after = before === undefined ? undefined : yield* textOf(path)
    if (path === undefined || after === undefined || after === before) return shown.content ?? []
    return [{ type: "diff", path, oldText: before, newText: after } satisfies ToolCallContent]
  })

  const showOutput = (id: string, delta: string) =>
    Effect.suspend(() => {
      const call = open.get(id)
      if (!call) return Effect.void
      // An update replaces a call's content, so each carries the output so far.
      call.output = (call.output + delta).slice(-MAX_LIVE_CHARACTERS).replace(/^\p{Surrogate}/u, "")
      const { toolCallId } = call.shown
      return send({ sessionUpdate: "tool_call_update", toolCallId, content: [outputContent(call.output)] })
    })

  const endCall = Effect.fnUntraced(function* (id: string, name: string, output: string, failed: boolean) {
    const call = open.get(id)
    if (!call) return
    open.delete(id)
    yield* send({
      sessionUpdate: "tool_call_update",
      toolCallId: call.shown.toolCallId,
      status: failed ? "failed" : "completed",
      content: [...(failed ? [] : yield* diffOf(call)), outputContent(output)],
    })
    if (name === "todo" && !failed) yield* send({ sessionUpdate: "plan", entries: toPlan(output) })
  })

  const show: Show = (update) => {
    switch (update.type) {
      case "background":
        return show(update.event)
      case "text":
        return say(update.delta)
      case "reasoning":
        return send({ sessionUpdate: "agent_thought_chunk", content: textBlock(update.delta) })
      case "tool_call":
        return startCall(update, true)
      case "tool_output":
        return showOutput(update.id, update.delta)
      case "tool_result":
        return endCall(update.id, update.name, update.output, update.failed)
      case "testing":
        return startCall({ id: TESTS, name: "shell", arguments: JSON.stringify({ command: update.command }) }, true)
      case "test":
        return endCall(TESTS, "shell", update.output, update.exitCode !== 0)
      case "output":
        return sayParagraph(update.format === "markdown" ? update.text : fenced(update.text, update.format))
      default: {
        const lines = describeUpdate(update).map(({ text }) => printable(text).trim())
        return lines.length > 0 ? sayParagraph(lines.join("  \n")) : Effect.void
      }
    }
  }

  /** Shows a saved conversation as it went. */
  const replay = Effect.fnUntraced(function* (messages: ReadonlyArray<Message>) {
    for (const message of messages) {
      if (message.role === "tool") yield* endCall(message.callId, message.name, message.text, message.failed)
      else if (message.role === "assistant") {
        if (message.text) yield* sayParagraph(message.text)
        for (const call of message.calls) yield* startCall(call, false)
      } else if (message.digest) yield* sayParagraph("*Earlier turns were summarised.*")
      else if (!message.synthetic) {
        isMidParagraph = false
        const images = (message.images ?? []).map(
          ({ mediaType, base64 }) => ({ type: "image", mimeType: mediaType, data: base64 }) as const,
        )
        for (const content of [textBlock(message.text), ...images])
          yield* send({ sessionUpdate: "user_message_chunk", content })
      }
    }
  })

  return {
    show,
    replay,
    /** A running call as the editor knows it. A subagent's events have its caller's id in front. */
    runningCall: (id: string) => [...open].findLast(([key]) => `/${key}`.endsWith(`/${id}`))?.[1].shown,
    /** Closes the calls that a cancel cut short, such as a test run. */
    endTurn: Effect.suspend(() => {
      isMidParagraph = false
      return Effect.forEach([...open.keys()], (id) => endCall(id, "", "Interrupted.", true))
    }),
  }
})

export type Renderer = Effect.Effect.Success<ReturnType<typeof makeRenderer>>
