import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { describe, expect, it } from "vitest"
import { toGrammarSchema, withoutBlanks } from "../../../src/model/local/grammar.ts"
import { takeTurns } from "../../../src/model/local/turns.ts"
import { loop } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { ask, fakeNpm, serveHub, textOf } from "./support.ts"

const script = JSON.stringify({
  call: { functionName: "edit", params: { path: "add.cjs", old: "a - b", new: "a + b", all: null } },
  verdict: { score: 9, critique: "Good." },
})
const readLog = (weights) => readFileSync(`${weights}.log`, "utf8").trim().split("\n").map(JSON.parse)
const user = (text) => ({ role: "user", text })

describe("through the bin", () => {
  it("exits 2 with nobody to ask; with --yes, two processes share one download and pass a judged task", async () => {
    const [project, other] = [makeProject(buggyAdd), makeProject(buggyAdd)]
    const hub = await serveHub({ "tiny.gguf": Buffer.from(script) })
    const env = { PATH: fakeNpm(project), HF_ENDPOINT: hub.url, GROQ_API_KEY: "gsk-0123456789" }
    const args = ["run", "Fix add.", "--test", "node check.cjs", "-m", "local/acme/tiny"]
    expect(await loop(project, args, { env })).toMatchObject({ code: 2, stderr: expect.stringMatching(/1 MB.*--yes/) })

    const runs = [project, other].map(({ root }) => loop(project, [...args, "--yes", "--json"], { env, cwd: root }))
    for (const run of await Promise.all(runs))
      expect(run.json()).toMatchObject({ status: "passed", score: 9, cost: 0, filesChanged: ["add.cjs"] })
    expect(hub.requests.store).toHaveLength(1)
    expect(readFileSync(join(project.base, "npm.log"), "utf8").match(/install/g)).toHaveLength(1)

    const log = readLog(join(project.loopHome, "cache/models/acme/tiny/tiny.gguf"))
    expect(log.filter(({ loaded }) => loaded)).toHaveLength(2)
    expect(log[0].variables.filter((name) => name in env)).toEqual(["PATH", "HF_ENDPOINT"])
    expect(log.flatMap(({ history = [] }) => history.at(-1)?.response ?? [])).toContainEqual(
      expect.objectContaining({ name: "edit", rawCall: "raw call", result: expect.stringContaining("add.cjs") }),
    )
  })
})

describe("a reply", () => {
  const setUp = (endpoint = {}) => {
    const project = makeProject({}, { git: false })
    const model = project.path("tiny.gguf")
    writeFileSync(model, script)
    const env = { ...project.env, PATH: fakeNpm(project) }
    const asking = (...messages) => ask(env, { model, mayDownload: true, ...endpoint }, { messages })
    return { asking, log: () => readLog(model) }
  }

  it("waits its turn on the one loaded model, and an interruption frees that", async () => {
    const { asking, log } = setUp()
    const babbling = Effect.runFork(asking(user("babble")))
    await expect.poll(() => log().length, { timeout: 30_000 }).toBe(2)
    const waiting = Effect.runPromise(Effect.all([asking(user("a")), asking(user("b"))], { concurrency: 2 }))
    await Effect.runPromise(Fiber.interrupt(babbling))
    expect((await waiting).map(textOf)).toEqual(["Done.", "Done."])
    expect(log().filter(({ loaded }) => loaded)).toHaveLength(1)
  })

  it("is capped to the room that is left, and is an overflow where there is none", async () => {
    const { asking, log } = setUp({ contextWindow: 2000 })
    await Effect.runPromise(asking(user("x".repeat(4000))))
    expect(log().at(-1).maxTokens).toBeLessThan(1000)
    expect(await Effect.runPromise(Effect.flip(asking(user("x".repeat(7500)))))).toMatchObject({ kind: "overflow" })
  })

  it("takes up a conversation that another model began", async () => {
    const { asking, log } = setUp()
    const turn = (id) => [
      { role: "assistant", text: "", calls: [{ id, name: "read", arguments: "{broken" }] },
      { role: "tool", callId: id, name: "read", text: `result ${id}`, failed: false },
    ]
    await Effect.runPromise(asking(user("a"), user("b"), ...turn("1"), ...turn("2")))
    const call = (id) => ({
      type: "functionCall",
      name: "read",
      params: {},
      result: `result ${id}`,
      startsNewChunk: true,
    })
    expect(log().at(-1).history.slice(1)).toEqual([
      { type: "user", text: "a\n\nb" },
      { type: "model", response: [call("1"), call("2")] },
    ])
  })
})

it("lets the grammar leave optional properties blank, and keeps the nulls that are meant", () => {
  const item = {
    type: "object",
    properties: { note: { type: "string" }, owner: { type: ["string", "null"] } },
    required: ["owner"],
  }
  const schema = {
    type: "object",
    properties: { items: { type: "array", items: { anyOf: [{ type: "string" }, item] } }, free: {} },
    required: ["items"],
  }
  const { items, free } = toGrammarSchema(schema).properties
  expect(items.items.oneOf[1].properties.note).toEqual({ oneOf: [{ type: "string" }, { type: "null" }] })
  expect(free.oneOf[0].oneOf).toContainEqual({ type: "object", additionalProperties: true })
  expect(withoutBlanks({ items: ["a", { note: null, owner: null }], free: { kept: null } }, schema)).toEqual({
    items: ["a", { owner: null }],
    free: { kept: null },
  })
})

it("keeps a cache for each conversation while memory lasts, and then reuses the idlest", async () => {
  const chat = (name) => ({ name, context: { memoryUsage: { ram: 1, vram: 0 } } })
  const spare = [chat("second")]
  const inTurn = takeTurns(chat("first"), async () => spare.pop() ?? Promise.reject(new Error("out of memory")))
  const names = ["user", undefined, "user", "replay", "user"].map((key) => inTurn(key, async ({ name }) => name))
  expect(await Promise.all(names)).toEqual(["first", "second", "first", "second", "first"])
})
