import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Approver } from "../../src/agent/tools/Approver.ts"
import { Tools } from "../../src/agent/tools/Tools.ts"
import { Environment } from "../../src/domain/Environment.ts"
import { Events } from "../../src/domain/Event.ts"
import { Sandbox } from "../../src/host/sandbox/Sandbox.ts"
import { agentLayer, projectLayer } from "../../src/layers.ts"
import { scriptedModel } from "../../src/sdk/testing/scripted.ts"
import { runTask } from "../../src/task/runTask.ts"
import { makeProject } from "./project.ts"

/** Everything real but the model, which follows `scripts`. */
export const testLayer = (
  project,
  { scripts = {}, settings = {}, approver = Approver.layer, env = {}, ...modelOptions } = {},
) => {
  const model = scriptedModel(scripts, modelOptions)
  const events = []
  const layer = agentLayer.pipe(
    Layer.provideMerge(Layer.mergeAll(model.layer, Sandbox.layer, approver)),
    Layer.provideMerge(projectLayer(project.root, [{ origin: "test", values: settings }])),
    Layer.provideMerge(Layer.succeed(Environment, { ...project.env, ...env })),
    Layer.provideMerge(Layer.succeed(Events, (event) => Effect.sync(() => events.push(event)))),
  )
  return { layer, events, requests: model.requests }
}

export const runScripted = (project, task, options) => {
  const { layer, events, requests } = testLayer(project, options)
  return runTask({ text: "Do it.", success: [], failure: [], ...task }, options.run).pipe(
    Effect.map((outcome) => ({ ...outcome, events, requests })),
    Effect.provide(layer),
  )
}

/** Calls a tool as the model would. */
export const useTool = (name, input) =>
  Effect.flatMap(Tools, (tools) =>
    tools.run({ id: "call", name, arguments: typeof input === "string" ? input : JSON.stringify(input) }),
  )

/** Runs a generator in a new project that has these files, with every service at hand. */
export const withProject = (files, body, options = {}) =>
  Effect.suspend(() => {
    const project = makeProject(files, options)
    return Effect.provide(
      Effect.gen(() => body(project)),
      testLayer(project, options).layer,
    )
  })
