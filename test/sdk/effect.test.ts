import * as LanguageModel from "@effect/ai/LanguageModel"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import {
  customAgentLayer,
  fromLanguageModel,
  makeTool,
  providerLayer,
  runTask,
  streamTask,
} from "../../src/sdk/effect.ts"
import { call, scriptedModel, testLayer } from "../../src/sdk/testing/index.ts"

const task = { text: "go", success: [], failure: [] }
const settings = { judge: false }

it.live("streams a task's events, with a tool that is an Effect", () => {
  const shout = makeTool({
    name: "shout",
    description: "",
    parameters: Schema.Struct({ text: Schema.String }),
    run: ({ text }) => Effect.succeed(text.toUpperCase()),
  })
  const model = scriptedModel({ agent: [call("shout", { text: "hi" }), "Done."] })
  return Stream.runCollect(streamTask(task)).pipe(
    Effect.map((chunk) => [...chunk]),
    Effect.tap((events) => {
      expect(events.find(({ type }) => type === "tool_result").output).toBe("HI")
      expect(events.at(-1)).toMatchObject({ type: "result", status: "finished", output: "Done." })
    }),
    Effect.provide(Layer.provideMerge(customAgentLayer({ tools: [shout] }), testLayer({ model, settings }))),
  )
})

it.live("runs on any @effect/ai LanguageModel", () =>
  Effect.gen(function* () {
    const finish = { type: "finish", reason: "stop", usage: { inputTokens: 5, outputTokens: 1, totalTokens: 6 } }
    const languageModel = yield* LanguageModel.make({
      generateText: () => Effect.succeed([]),
      streamText: ({ prompt }) => {
        const last = prompt.content.at(-1)
        return last.role === "tool"
          ? Stream.make({ type: "text-delta", id: "1", delta: `It says ${last.content[0].result}` }, finish)
          : Stream.make({ type: "tool-call", id: "c", name: "read", params: { path: "a.txt" } }, finish)
      },
    })
    const services = customAgentLayer({}).pipe(
      Layer.provideMerge(providerLayer("mine/model", () => fromLanguageModel(languageModel))),
      Layer.provideMerge(testLayer({ model: scriptedModel({}), settings, files: { "a.txt": "hello" } })),
    )
    const { result } = yield* Effect.provide(runTask(task), services)
    expect(result).toMatchObject({ output: "It says 1\thello", usage: { input: 10, output: 2 } })
  }),
)
