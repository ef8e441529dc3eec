import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import { findDefinitions, languageOf } from "../../src/domain/definitions.ts"
import { isQuestion } from "../../src/domain/intent.ts"
import { verdict } from "../../src/sdk/testing/scripted.ts"
import { changesIn } from "../../src/task/text/reply.ts"
import { loop } from "../support/cli.ts"
import { runScripted } from "../support/layers.ts"
import { makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const test = (name, body) => it.live(name, () => Effect.gen(body))
const fenced = (code) => `The cause.\n\`\`\`\n${code}\n\`\`\``
const filler = Array.from(
  { length: 40 },
  (_, index) => `export function other${index}(n) {\n  return n + ${index}\n}\n`,
).join("\n")
const shop = {
  "package.json": JSON.stringify({ type: "module", scripts: { test: "node --test" } }),
  "src/money.js":
    "\ufeff// To cents.\r\nexport function roundPrice(price) {\r\n  return Math.floor(price * 100) / 100\r\n}\r\n",
  "src/cart.js":
    'import { roundPrice } from "./money.js"\n\nexport const total = (prices) => roundPrice(prices.reduce((a, b) => a + b))\n',
  "src/other.js": filler,
  "test/cart.test.js":
    'import assert from "node:assert"\nimport test from "node:test"\nimport { total } from "../src/cart.js"\n\ntest("totals", () => {\n  assert.equal(total([1.118]), 1.12)\n})\n',
}
const task = { text: "Prices come out a cent too low. They should be rounded to the nearest." }
const rounding = (how) => fenced(`function roundPrice(price) {\n    return Math.${how}(price * 100) / 100\n}`)
const settings = { tool_mode: "text" }

describe("text mode", () => {
  test("finds the code, shows the failing test, starts afresh, and keeps every other byte", function* () {
    const project = makeProject(shop)
    const agent = [fenced("export const total = (prices) => 0"), rounding("round"), rounding("round")]
    const { result, requests } = yield* runScripted(project, task, { scripts: { agent }, settings })

    expect(result).toMatchObject({ status: "passed", tests: "passed", filesChanged: ["src/money.js"] })
    expect(project.read("src/money.js")).toBe(shop["src/money.js"].replace("floor", "round"))
    const asked = requests.agent.map(({ messages }) => messages.at(-1).text)
    expect(asked[0]).toMatch(/total\(\[1.118\]\).*Math.floor/s)
    expect(asked.join()).not.toMatch(/other1|=> 0/)
    expect([requests.agent[0].tools, requests.judge]).toEqual([[], []])
  })

  test("shows a stub that the task names alone, with all of its docs and the test that is named after it", function* () {
    const docs = `/**\n${" * More.\n".repeat(4)} * Halves go up.\n${" * More.\n".repeat(4)} */\n`
    const own =
      'import test from "node:test"\nimport { roundPrice } from "../src/money.js"\n\ntest("uses roundPrice", () => {\n  roundPrice(7)\n})\n'
    const stub = `${docs}export function roundPrice(price) {\n  throw new Error("not implemented");\n}\n`
    const project = makeProject({ ...shop, "src/money.js": stub, "test/money.test.js": own })
    const scripts = { agent: [rounding("floor"), rounding("round")] }
    const text = "Implement `roundPrice` in src/money.js."
    const { result, requests } = yield* runScripted(project, { text }, { scripts, settings })

    expect(result).toMatchObject({ status: "passed", rounds: 2 })
    expect(project.read("src/money.js")).toContain(docs)
    for (const { messages } of requests.agent) {
      expect(messages.at(-1).text).toMatch(/roundPrice\(7\).*Halves go up.*Write this function/s)
      expect(messages.at(-1).text).not.toContain("total")
    }
  })

  test("does not pass on the model's own word, and never without a change", function* () {
    const { "test/cart.test.js": _, ...untested } = shop
    const run = (agent) =>
      runScripted(makeProject(untested), task, { scripts: { agent }, settings: { ...settings, max_iterations: 1 } })
    expect((yield* run([rounding("ceil")])).result).toMatchObject({
      status: "finished",
      filesChanged: ["src/money.js"],
    })
    expect((yield* run([rounding("floor")])).result).toMatchObject({
      status: "failed",
      reason: "The reply changed no file.",
    })
  })

  it("takes over from a self-hosted model that writes code in place of calls, and is remembered", async () => {
    const project = makeProject(shop)
    const server = await modelServer({ agent: () => rounding("round"), judge: () => verdict(9) })
    const run = (text, ...flags) => loop(project, ["run", text, "--json", ...flags, ...server.flags])
    const offered = () => server.requests.agent.splice(0).map(({ tools }) => Boolean(tools?.length))

    expect((await run("How would I round prices?")).json().filesChanged).toEqual([])
    expect((await run("Fix how prices are rounded", "--tool-mode", "calls")).json().filesChanged).toEqual([])
    expect(offered()).toEqual([true, true])
    expect((await run("Fix how prices are rounded")).json()).toMatchObject({ status: "passed", rounds: 1 })
    expect(offered()).toEqual([true, false])

    await loop(project, ["undo"])
    expect(project.read("src/money.js")).toBe(shop["src/money.js"])
    await run("Fix how prices are rounded")
    expect(offered()).toEqual([false])
  })
})

describe("a fenced block", () => {
  const apply = (path, text, code, mayAdd = false) => {
    const source = {
      path,
      lines: text.split("\n"),
      definitions: findDefinitions(text, languageOf(path)),
      isTest: false,
    }
    const view = { files: [source], places: [], others: [] }
    return changesIn(fenced(code), { sources: [source], view, newPaths: [], mayAdd: () => mayAdd })[0]?.after
  }
  const python =
    'class Cart:\n    @cached\n    def total(self, tax=0):\n        """Sums."""\n        return sum(self.items)\n\n    def size(self):\n        return 1\n'

  it("replaces a method, with its decorator, defaults and docstring kept and its import added", () => {
    expect(
      apply("a.py", python, "def total(self, tax):\n  return math.fsum(self.items)\n\nprint(Cart().total())"),
    ).toBe(`import math\n\n${python.replace("sum(self", "math.fsum(self")}`)
  })

  it("adds a method to its class, and a function only where the task is to add one", () => {
    expect(apply("a.py", python, "class Cart:\n    def clear(self):\n        pass", true)).toBe(
      `${python}\n    def clear(self):\n        pass\n`,
    )
    expect(apply("a.py", python, "def helper():\n    raise Oops")).toBeUndefined()
  })

  it("puts loose lines where they belong, and Go's imports right", () => {
    const go =
      'package a\n\nimport "strings"\n\nfunc Size(text string) int {\n\ttext = strings.TrimSpace(text)\n\treturn len(text)\n}\n'
    expect(apply("a.go", go, "return utf8.RuneCountInString(text)")).toBe(
      go.replace('"strings"', '(\n\t"strings"\n\t"unicode/utf8"\n)').replace("len(", "utf8.RuneCountInString("),
    )
    expect(apply("a.go", go, "func Size(text string) int {\n\treturn 1")).toBe(
      "package a\n\nfunc Size(text string) int {\n\treturn 1\n}\n",
    )
  })

  it("changes the one function that it defines, even by a space in a string, and no other byte", () => {
    const literal = FastCheck.constantFrom('" "', '""', "1", "'}'", '"$&"')
    const file = (values) =>
      values.map((value, index) => `// No. ${index}\nexport function f${index}() {\n  return ${value}\n}\n`).join("\n")
    FastCheck.assert(
      FastCheck.property(
        FastCheck.array(literal, { minLength: 1 }),
        FastCheck.nat(),
        literal,
        (values, pick, value) => {
          const index = pick % values.length
          const after = apply("a.js", file(values), `function f${index}() {\n\treturn ${value}\n}`)
          expect(after).toBe(value === values[index] ? undefined : file(values.with(index, value)))
        },
      ),
      { seed: 1, numRuns: 100 },
    )
  })

  it("reads a JavaScript method without its class", () => {
    const text = "export class Box {\n  size() {\n    return 1\n  }\n}\n"
    expect(apply("a.js", text, "size() {\n  const n = 2\n  return n\n}")).toBe(
      text.replace("return 1", "const n = 2\n    return n"),
    )
  })
})

it("a report that starts with a question word is no question", () => {
  const texts = [
    "When I save, it crashes.",
    "Why does it crash? Fix it.",
    "It crashes. Is that a bug?",
    "What does a.js do?",
    "explain this",
  ]
  expect(texts.map(isQuestion)).toEqual([false, false, false, true, true])
})
