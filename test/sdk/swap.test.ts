import { readdirSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import {
  Agent,
  customAgentLayer,
  Judge,
  Models,
  readHistory,
  runTask,
  Storage,
  Tools,
  Workspace,
} from "../../src/sdk/effect.ts"
import { call, memoryStorage, scriptedModel, testLayer, verdict } from "../../src/sdk/testing/index.ts"
import { index } from "../../src/storage/records.ts"

/** One judged task, with `swapped` merged in as the library page says. */
const runWith = (swapped) => {
  const model = scriptedModel({ agent: [call("write", { path: "a", content: "x" }), "Done."], judge: [verdict(9)] })
  const real = Layer.provideMerge(customAgentLayer({}), testLayer({ model }))
  return Effect.gen(function* () {
    const { result } = yield* runTask({ text: "go", success: [], failure: [] })
    const onDisk = readdirSync((yield* Workspace).state)
    return { result, onDisk, requests: model.requests, history: yield* readHistory }
  }).pipe(Effect.provide(Layer.merge(real, Layer.provide(swapped, real))))
}

describe("a layer that is merged in replaces", () => {
  const test = (name, body) => it.live(name, () => Effect.gen(body))

  test("the tools", function* () {
    const called = []
    const run = ({ name }) => Effect.sync(() => ({ text: `${called.push(name)}` }))
    const { result } = yield* runWith(Layer.succeed(Tools, { specs: [], isReadOnly: () => false, run }))
    expect([called, result.filesChanged, result.status]).toEqual([["write"], [], "passed"])
  })

  test("the models, for the agent and the judge", function* () {
    const other = scriptedModel({ agent: ["Mine."], judge: [verdict(10)] })
    const { result, requests } = yield* runWith(Layer.provide(Layer.fresh(Models.layer), other.layer))
    expect([result.output, result.score, requests.agent, requests.judge]).toEqual(["Mine.", 10, [], []])
  })

  test("the agent and the judge", function* () {
    const agent = yield* runWith(Layer.succeed(Agent, { run: () => Effect.succeed("Mine.") }))
    expect([agent.result.output, agent.requests.agent]).toEqual(["Mine.", []])
    const judge = yield* runWith(
      Layer.succeed(Judge, { judge: () => Effect.succeed({ ...JSON.parse(verdict(2)), criteria: [] }) }),
    )
    expect([judge.result.score, judge.requests.judge]).toEqual([2, []])
  })

  test("the storage, for conversations too", function* () {
    const { history, onDisk } = yield* runWith(memoryStorage)
    expect(history).toHaveLength(1)
    expect(onDisk.filter((name) => /^(sessions|episodes|history)/.test(name))).toEqual([])
  })
})

it.live.each([
  ["on disk", Layer.empty],
  ["in memory", memoryStorage],
])("storage %s appends after a rewrite, and removes a folder whole", ([, storage]) =>
  Effect.gen(function* () {
    const ids = index("ids.jsonl", Schema.Struct({ id: Schema.String }))
    yield* Effect.all([
      ids.append({ id: "a" }),
      ids.append({ id: "b" }),
      ids.retain((id) => id === "b"),
      ids.append({ id: "c" }),
    ])
    expect(yield* ids.read).toEqual([{ id: "b" }, { id: "c" }])

    const { write, remove, list } = yield* Storage
    yield* Effect.all([write("all/one/x", ""), write("all/one-more", ""), remove("all/one")])
    expect(yield* list("all")).toEqual(["one-more"])
  }).pipe(Effect.provide(Layer.merge(testLayer({ model: scriptedModel({}) }), storage))),
)
