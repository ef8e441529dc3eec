// Compiled and run by scripts/check-install.sh, on the project's own copy of Effect.
import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { defineTool, runLoop } from "loop-agent"
import { customAgentLayer, makeTool, runTask } from "loop-agent/effect"
import { call, scriptedModel, testLayer, verdict } from "loop-agent/testing"

const newModel = () =>
  scriptedModel({
    agent: ({ messages }) => messages.find(({ role }) => role === "tool")?.text ?? call("shout", { text: "hi" }),
    judge: [verdict(9)],
  })
const definition = { name: "shout", description: "Shouts.", parameters: Schema.Struct({ text: Schema.String }) }

const asEffect = makeTool({ ...definition, run: ({ text }) => Effect.succeed(text.toUpperCase()) })
const services = Layer.provideMerge(customAgentLayer({ tools: [asEffect] }), testLayer({ model: newModel() }))
const task = runTask({ text: "Shout.", success: [], failure: [] })
assert.equal((await Effect.runPromise(Effect.provide(task, services))).result.output, "HI")
// @ts-expect-error: without its layers, a task cannot run.
export const unprovided: Effect.Effect<unknown, unknown> = task

const asPromise = defineTool({ ...definition, run: ({ text }) => text.toUpperCase() })
assert.equal(
  (await runLoop({ task: "Shout.", directory: "workspace", model: newModel(), tools: [asPromise] })).output,
  "HI",
)
console.log("The services and the test layers work.")
