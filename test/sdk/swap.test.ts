import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import {
  Agent,
  agentLayer,
  Conversation,
  customAgentLayer,
  diskFileSystem,
  Judge,
  Models,
  Optimizer,
  optimizerLayer,
  Replayer,
  readHistory,
  runTask,
  Storage,
  Tools,
  Workspace,
  WriteLog,
} from "../../src/sdk/effect.ts"
import { createAgent, defineTool, runLoop } from "../../src/sdk/index.ts"
import {
  call,
  memoryFileSystem,
  memoryStorage,
  scriptedModel,
  testLayer,
  verdict,
} from "../../src/sdk/testing/index.ts"
import { index } from "../../src/storage/records.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"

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

describe("tasks and a learning cycle run whole with", () => {
  needs("sandbox")
  const LESSON = "Indent with tabs."
  const write = (system) => call("write", { path: "a", content: system.includes(LESSON) ? "tabs" : "spaces" })
  const score = (text) => (text.includes("+tabs") ? 9 : 3)
  const scripts = {
    agent: ({ system, messages }) => (messages.at(-1).role === "tool" ? "Done." : write(system)),
    judge: ({ messages }) => verdict(score(messages[0].text)),
    reflection: () => `\`\`\`\n- ${LESSON}\n\`\`\``,
  }
  const writeIn = (text) =>
    Effect.map(Effect.serviceOptional(Workspace), ({ root }) => writeFileSync(join(root, "a"), text)).pipe(Effect.orDie)

  /** Has each call of a service's methods noted, with its first argument. */
  const spying = (tag, layer, note) =>
    Layer.function(tag, tag, (service) =>
      Record.map(service, (method) =>
        typeof method === "function" ? (...args) => note(args[0]) && method(...args) : method,
      ),
    ).pipe(Layer.provide(layer))

  /** Episodes, conversations and AGENTS.md are in memory. The rest is on the disk, where git can see it. */
  const partlyInMemory = (note) =>
    Layer.effect(
      FileSystem,
      Effect.gen(function* () {
        const memory = yield* Effect.provide(FileSystem, spying(FileSystem, memoryFileSystem(), note))
        const disk = yield* Effect.provide(FileSystem, diskFileSystem)
        const choose = (path) => (/\/(episodes|sessions|history|AGENTS)/.test(path) ? memory : disk)
        return {
          ...Record.map(
            disk,
            (_, method) =>
              (path, ...rest) =>
                choose(path)[method](path, ...rest),
          ),
          makeDirectory: (path, options) =>
            Effect.zipRight(memory.makeDirectory(path, { recursive: true }), choose(path).makeDirectory(path, options)),
        }
      }),
    )

  /** Each gives the layers to merge in, by where they go, and what must then never happen. */
  const swaps = {
    "the agent": (note) => ({
      agent: Layer.succeed(Agent, {
        run: Effect.fnUntraced(function* ({ system, beforeChange }) {
          note()
          yield* beforeChange
          yield* (yield* WriteLog).during(writeIn(write(system).calls[0].arguments.content))
          return "Done."
        }),
      }),
      unasked: ["agent"],
    }),
    "the judge": (note) => ({
      agent: Layer.succeed(Judge, {
        judge: ({ diff }) => note() && Effect.succeed({ ...JSON.parse(verdict(score(diff))), criteria: [] }),
      }),
      unasked: ["judge"],
    }),
    "the tools": (note) => ({
      agent: Layer.succeed(Tools, {
        specs: [],
        isReadOnly: () => false,
        run: (given) => note() && Effect.as(writeIn(JSON.parse(given.arguments).content), { text: "Written." }),
      }),
    }),
    "the models": (note) => ({
      agent: spying(Models, Layer.provide(Layer.fresh(Models.layer), scriptedModel(scripts).layer), note),
      unasked: ["agent", "judge", "reflection"],
    }),
    "the storage": (note) => ({ base: spying(Storage, memoryStorage, note), leavesNoRecords: true }),
    "the file system": (note) => ({ fileSystem: partlyInMemory(note), leavesNoRecords: true }),
  }

  const settings = { max_iterations: 1, optimizer: { max_replays: 20, concurrency: 2 } }
  const doTasks = Effect.forEach([1, 2, 3, 4, 5], (number) =>
    Effect.gen(function* () {
      yield* writeIn(`start ${number}`)
      const { result } = yield* runTask({ text: `Task ${number}.`, success: [], failure: [] })
      expect(result).toMatchObject({ score: 3, filesChanged: ["a"] })
    }).pipe(Effect.provide(Layer.fresh(Conversation.saved()))),
  )
  const learn = Effect.flatMap(Optimizer, ({ cycle }) => cycle({ mode: "once" }))

  it.live.each(Object.keys(swaps))("%s swapped", (name) => {
    const calls = []
    const {
      base = Layer.empty,
      agent = Layer.empty,
      fileSystem,
      unasked = [],
      leavesNoRecords = false,
    } = swaps[name]((call) => calls.push(call))
    const model = scriptedModel(scripts)
    const services = Optimizer.layer.pipe(
      Layer.provide(Replayer.layer(Layer.merge(agentLayer, agent))),
      Layer.provideMerge(Layer.merge(customAgentLayer({}), agent)),
      Layer.provideMerge(base),
      Layer.provideMerge(testLayer({ model, settings, fileSystem, files: { "AGENTS.md": "Be kind." } })),
    )
    return Effect.gen(function* () {
      yield* doTasks
      expect(calls.splice(0)).not.toEqual([])
      expect(model.requests.agent.filter(({ system }) => !system.includes("Be kind."))).toEqual([])
      const report = yield* learn
      expect(report).toMatchObject({ added: [LESSON], failed: 0 })
      expect(report.evidence.difference).toBeGreaterThan(0)
      expect(calls).not.toEqual([])

      expect(unasked.flatMap((role) => model.requests[role])).toEqual([])
      const onDisk = readdirSync((yield* Workspace).state).filter((name) => /^(sessions|episodes|history)/.test(name))
      expect(onDisk.length === 0).toBe(leavesNoRecords)
    }).pipe(Effect.provide(services))
  })

  it.live("the optimizer swapped", () => {
    const model = scriptedModel(scripts)
    const optimizer = Layer.succeed(Optimizer, { cycle: () => Effect.map(readHistory, ({ length }) => ({ length })) })
    const services = Layer.mergeAll(customAgentLayer({}), optimizerLayer, optimizer)
    return Effect.gen(function* () {
      expect(yield* Effect.zipRight(doTasks, learn)).toEqual({ length: 5 })
      expect(model.requests.reflection).toEqual([])
    }).pipe(Effect.provide(Layer.provideMerge(services, testLayer({ model, settings }))))
  })
})

it("what a tool of the embedder's writes is the task's work", async () => {
  const project = makeProject({})
  const run = () => project.write("made.txt", "made")
  const tools = [defineTool({ name: "make", description: "Makes it.", parameters: { type: "object" }, run })]
  const model = scriptedModel({ agent: [call("make", {}), "Done."], judge: [verdict(9)] })
  const result = await runLoop({ task: "Make it.", model, tools, directory: project.root, env: project.env })
  expect(result.filesChanged).toEqual(["made.txt"])
})

it("a notice of the approver's goes to the task that is running, not to the one that built it", async () => {
  const project = makeProject({})
  const model = scriptedModel({ agent: ["Done.", call("shell", { command: "true", unsandboxed: true }), "Done."] })
  const agent = createAgent({ model, directory: project.root, env: project.env, settings: { judge: false } })
  const notices = { first: [], second: [] }
  const run = (task) =>
    agent.run({ task, onEvent: (event) => event.type === "notice" && notices[task].push(event.message) })

  await run("first")
  const projects = join(project.loopHome, "projects")
  writeFileSync(join(projects, readdirSync(projects)[0], "approvals.jsonl"), "torn")
  await run("second").finally(agent.close)
  expect(notices.first).toEqual([])
  expect(notices.second).toContain("Skipped 1 damaged line in approvals.jsonl.")
})

describe.each([
  ["on disk", undefined, Layer.empty],
  ["on a file system in memory", memoryFileSystem(), Layer.empty],
  ["in memory", undefined, memoryStorage],
])("storage %s", (_, fileSystem, storage) => {
  const test = (name, body) =>
    it.live(name, () =>
      Effect.provide(Effect.gen(body), Layer.merge(testLayer({ model: scriptedModel({}), fileSystem }), storage)),
    )

  test("appends after a rewrite", function* () {
    const ids = index("ids.jsonl", Schema.Struct({ id: Schema.String }))
    yield* Effect.all([
      ids.append({ id: "a" }),
      ids.append({ id: "b" }),
      ids.retain((id) => Effect.succeed(id === "b")),
      ids.append({ id: "c" }),
    ])
    expect(yield* ids.read).toEqual([{ id: "b" }, { id: "c" }])
  })

  test("removes a folder whole, and finds nothing where nothing is", function* () {
    const { read, write, remove, list } = yield* Storage
    yield* Effect.all([write("all/one/x", ""), write("all/one-more", ""), remove("all/one"), remove("none")])
    expect(yield* Effect.all([list("all"), list("none"), read("all/one/x")])).toEqual([["one-more"], [], undefined])
  })

  test("gives a lock to one holder at a time", function* () {
    const { tryLock } = yield* Storage
    const contest = Effect.scoped(Effect.all([tryLock("a/b"), tryLock("a/b"), tryLock("a/b")], { concurrency: 3 }))
    for (const held of [yield* contest, yield* contest]) expect(held.filter(Boolean)).toHaveLength(1)
  })
})
