// Compiled and run by scripts/check-install.sh, in a project that has no Effect.
import assert from "node:assert/strict"
import { type CustomModel, createAgent, defineTool, type Event, runLoop, type TaskResult } from "loop-agent"

const model: CustomModel = {
  id: "mine/model",
  reply: async ({ messages }, { role }) => {
    if (role === "judge") return { text: '{"score": 9, "critique": "Right."}' }
    const last = messages.at(-1)
    return last?.role === "tool" ? { text: last.text } : { calls: [{ name: "double", arguments: { n: 21 } }] }
  },
}
const double = defineTool({
  name: "double",
  description: "Doubles a number.",
  parameters: { type: "object", properties: { n: { type: "number" } } },
  run: ({ n }: { n: number }) => 2 * n,
})

const events: Array<Event["type"]> = []
const options = { directory: "workspace", model, tools: [double] }
const result: TaskResult = await runLoop({
  ...options,
  task: "Double 21.",
  signal: AbortSignal.timeout(60_000),
  onEvent: ({ type }) => events.push(type),
})
assert.deepEqual([result.status, result.output, events.at(-1)], ["passed", "42", "result"])

const agent = createAgent(options)
// @ts-expect-error: the types are real, not `any`.
const score: string = (await agent.run("Again.")).score
assert.equal(score, 9)
await agent.close()
console.log("The Promise API works.")
