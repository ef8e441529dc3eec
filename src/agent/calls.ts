import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { emit } from "../domain/Event.ts"
import { interrupted, type ToolCall, type ToolMessage } from "../domain/Message.ts"
import { paragraphs } from "../domain/text.ts"
import { WriteLog } from "../host/WriteLog.ts"
import { type AgentRun, Caller } from "./AgentRun.ts"
import { commandsAreReadOnly, readOnlyRefusal } from "./readOnly.ts"
import type { ToolResult, ToolsService } from "./tools/Tools.ts"

const MAX_PARALLEL_READS = 8

/** Reads that stand next to each other share a batch. Each change has its own, and so has each question to the user. */
const batches = (calls: ReadonlyArray<ToolCall>, tools: ToolsService): Array<Array<ToolCall>> => {
  const shares = (call: ToolCall | undefined) => call && tools.isReadOnly(call.name) && call.name !== "ask"
  const groups: Array<Array<ToolCall>> = []
  for (const call of calls) {
    const last = groups.at(-1)
    if (last && shares(last[0]) && shares(call)) last.push(call)
    else groups.push([call])
  }
  return groups
}

const runCall = Effect.fnUntraced(function* (
  run: AgentRun,
  tools: ToolsService,
  call: ToolCall,
  keepIfInterrupted: (output: string) => void,
) {
  if (!tools.isReadOnly(call.name) && !(call.name === "shell" && (yield* commandsAreReadOnly(run)))) {
    // A subagent is let through, as its own calls come by here too.
    if (run.readOnly && call.name !== "task") return { text: readOnlyRefusal, failed: true } satisfies ToolResult
    yield* run.beforeChange
  }
  const began = yield* Clock.currentTimeMillis
  const isLogged = tools.isReadOnly(call.name) || tools.logsWrites?.(call.name)
  const running = isLogged ? tools.run(call) : (yield* WriteLog).during(tools.run(call))
  const result = yield* Effect.provideService(running, Caller, {
    run,
    tools,
    callId: call.id,
    keepIfInterrupted,
  })
  const seconds = Math.floor(((yield* Clock.currentTimeMillis) - began) / 1000)
  run.onResult(call, { ...result, seconds: seconds || undefined })
  return result
})

/** Runs a reply's calls. However that ends, the conversation gets exactly one result for each, in the calls' order. */
export const runCalls = Effect.fnUntraced(function* (
  run: AgentRun,
  tools: ToolsService,
  calls: ReadonlyArray<ToolCall>,
) {
  const results = new Map<ToolCall, ToolMessage>()
  const outputs = new Map<ToolCall, string>()
  const resultOf = (call: ToolCall) =>
    results.get(call) ?? {
      ...interrupted(call),
      text: paragraphs(outputs.get(call)?.trimEnd(), interrupted(call).text),
    }
  let saved = 0
  const saveUpTo = Effect.fnUntraced(function* (count: number) {
    for (const call of calls.slice(saved, count)) {
      yield* run.conversation.append(resultOf(call))
      saved++
    }
  }, Effect.uninterruptible)

  const runAndShow = (call: ToolCall) =>
    Effect.acquireUseRelease(
      emit({ type: "tool_call", ...call }),
      () =>
        Effect.map(
          runCall(run, tools, call, (output) => outputs.set(call, output)),
          ({ text, failed = false, images }: ToolResult) =>
            results.set(call, { role: "tool", callId: call.id, name: call.name, text, failed, images }),
        ),
      () => {
        const { text, failed } = resultOf(call)
        return emit({ type: "tool_result", id: call.id, name: call.name, output: text, failed })
      },
    )
  const runBatch = (batch: ReadonlyArray<ToolCall>) =>
    Effect.forEach(batch, runAndShow, { concurrency: Math.min(batch.length, MAX_PARALLEL_READS) }).pipe(
      Effect.andThen(() => saveUpTo(results.size)),
    )

  yield* Effect.forEach(batches(calls, tools), runBatch).pipe(
    Effect.onError(() => Effect.ignore(saveUpTo(calls.length))),
  )
  return calls.map(resultOf)
})
