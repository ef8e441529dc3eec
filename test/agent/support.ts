import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { expect } from "vitest"
import { Agent } from "../../src/agent/Agent.ts"
import { Conversation } from "../../src/agent/context/Conversation.ts"
import { makeTools, Tools } from "../../src/agent/tools/Tools.ts"
import { Environment } from "../../src/domain/Environment.ts"
import { Events } from "../../src/domain/Event.ts"
import { Settings, SettingsSchema } from "../../src/domain/Settings.ts"
import { Secrets } from "../../src/host/Secrets.ts"
import { WriteLog } from "../../src/host/WriteLog.ts"
import { Models } from "../../src/model/Models.ts"
import { scriptedModel } from "../../src/sdk/testing/scripted.ts"
import { runTask } from "../../src/task/runTask.ts"

/** A tool that is nothing but its function, which gives a text or an effect. */
export const fakeTool = (name, run, readOnly = true) => ({
  name,
  description: name,
  parameters: { type: "object" },
  readOnly,
  run: (input) => {
    const output = run(input)
    return Effect.map(Effect.isEffect(output) ? output : Effect.succeed(output), (text) => ({ text }))
  },
})

/** The agent alone: a scripted model, the given tools, and no files. */
export const bareAgent = (scripts, tools = [], { settings = {}, ...modelOptions } = {}) => {
  const model = scriptedModel(scripts, modelOptions)
  const events = []
  const layer = Layer.merge(Agent.layer, Conversation.inMemory).pipe(
    Layer.provideMerge(Layer.mergeAll(WriteLog.layer, Models.layer, Layer.effect(Tools, makeTools(tools)))),
    Layer.provideMerge(
      Layer.mergeAll(model.layer, Secrets.layer, Layer.succeed(Settings, Schema.decodeSync(SettingsSchema)(settings))),
    ),
    Layer.provideMerge(Layer.succeed(Environment, {})),
    Layer.provideMerge(Layer.succeed(Events, (event) => Effect.sync(() => events.push(event)))),
  )
  return { layer, events, requests: model.requests }
}

/** One prompt to the agent, in the conversation at hand. */
export const say = (text, more = {}) =>
  Effect.flatMap(Effect.zip(Agent, Conversation), ([agent, conversation]) =>
    agent.run({
      conversation,
      system: "Be brief.",
      prompt: { role: "user", text },
      beforeChange: Effect.void,
      onResult: () => {},
      ...more,
    }),
  )

export const doTask = (text, options = {}) => runTask({ text, success: [], failure: [] }, options)

export const history = Effect.map(Conversation, (conversation) => conversation.messages())

export const calls = (...list) => ({ calls: list.map(([name, input = {}]) => ({ name, arguments: input })) })

export const textOf = (request) => request.messages.map(({ text }) => text).join("\n")

/** What providers insist on: each call's one result comes right after it, and no result stands anywhere else. */
export const expectPaired = (messages) => {
  const wanted = messages.flatMap((message) =>
    message.role === "tool" ? [] : [message.role, ...(message.calls ?? []).map(({ id }) => id)],
  )
  expect(messages.map(({ role, callId }) => callId ?? role).join()).toBe(wanted.join())
}
