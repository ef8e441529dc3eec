import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as fc from "effect/FastCheck"
import { describe, expect, it, onTestFinished } from "vitest"
import { fillTemplate } from "../src/agent/extensions/commands/template.ts"
import { recoverCalls } from "../src/agent/textCalls.ts"
import { loop } from "../src/app/cli/commands/index.ts"
import { flagsOf, route } from "../src/app/cli/route.ts"
import { parseFrontMatter } from "../src/config/frontMatter.ts"
import { mergeSources } from "../src/config/merge.ts"
import { makeSource } from "../src/config/sources.ts"
import { allowedByRules } from "../src/host/commandRules.ts"
import { startShellProcess } from "../src/host/shell/ShellProcess.ts"
import { parseLessons } from "../src/learning/optimizer/strategy/lessonList.ts"
import { selectEndpoint } from "../src/model/select.ts"
import { failure } from "../src/model/wire/failures.ts"
import { parseVerdict } from "../src/task/judge/parseVerdict.ts"
import { parseLine } from "./app/cli/support.ts"
import { tempFolder } from "./support/project.ts"

const runs = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 500) }
const soup = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 14 }).map((parts) => parts.join(""))
const recover = (text) => recoverCalls({ role: "assistant", text, calls: [] }, [{ name: "read" }])
const complaint = (body) => failure({ provider: "some" }, 400, body)

/** Each parser, and the pieces that mean something to it. */
const parsers = {
  "front matter": [parseFrontMatter, "---\n", "a:", " ", "\n", "\r", "'", '"', "\\", "|", ">", "- ", "#", "__proto__:"],
  "a command line": [(line) => allowedByRules(line, ["ls"]), "ls", " ", "'", '"', ";", "&", "|", ">", "(", "${", "*"],
  "a command's template": [
    (body) => fillTemplate({ fields: {}, body }, body),
    ...["```!\n", "\n```", "!`", "`", "$", "ARGUMENTS", "[", "1", "]", "{", "}", "\\", " ", "'", "constructor"],
  ],
  "a verdict": [parseVerdict, "{", "}", '"score":', '"criteria":', "[", "]", '"', "\\", "9", ",", "null", " "],
  "a list of lessons": [parseLessons, "```", "~", "\n", "- ", "1. ", " ", "<think>", "</think>", "a", "\x1b["],
  "call markup": [recover, "<tool_call>", "</tool_call>", '{"name":"read","arguments":', "{", "}", "[", "\n", "```"],
  "a provider's complaint": [complaint, '{"error":', "}", "[", "]", '"', "null", "try again in ", "1", ".", "s"],
}

describe.each(Object.entries(parsers))("the parser of %s", (_, [parse, ...pieces]) => {
  it("has an answer for any text", () => {
    fc.assert(
      fc.property(fc.oneof(soup(...pieces), fc.string({ unit: "binary" })), (text) => parse(text) !== undefined),
      runs,
    )
  })
})

describe("hostile input, on which quadratic time would be minutes,", () => {
  const nested = `${"[".repeat(100_000)}${"]".repeat(100_000)}`
  const prices = Object.fromEntries(Array.from({ length: 50_000 }, (_, n) => [`m${n}`, { input: 1, output: 1 }]))
  const holdsItself = []
  holdsItself.push(holdsItself)

  it.each([
    ["unclosed scripts", () => fillTemplate({ fields: {}, body: "```!\n".repeat(200_000) }, "").pieces.length, 1],
    ["a line of tildes", () => parseLessons(`${"~".repeat(1_000_000)}\``)._tag, "None"],
    [
      "a complaint that repeats itself",
      () => complaint("request too large input token count ".repeat(80_000)).kind,
      "final",
    ],
    ["a nested complaint", () => complaint(nested).kind, "final"],
    ["a nested score", () => parseVerdict(`{"score":${nested}}`)._tag, "Left"],
    ["nested arguments", () => recover(`<tool_call>{"name":"read","arguments":${nested}}</tool_call>`).calls, []],
    ["a long group of flags", () => route(loop, ["run", `-${"h".repeat(1_000_000)}`]).path[1], "run"],
    ["many config keys", () => makeSource("file", { prices })._tag, "Right"],
    [
      "a config value that holds itself",
      () => makeSource("file", { model: holdsItself }).left.message,
      expect.stringContaining("itself"),
    ],
  ])("is dealt with: %s", (_, attempt, expected) => {
    expect(attempt()).toEqual(expected)
  })
})

describe("settings", () => {
  const word = fc.constantFrom(
    "",
    " ",
    "on",
    "5",
    "-1",
    "1e999",
    "a/b",
    "compat",
    "compat/m",
    "constructor",
    "__proto__/x",
  )
  /** Settings that are accepted must also be fit to use. */
  const use = (sources) => selectEndpoint("judge", mergeSources(sources), { LOOP_PROBE: "off" })

  it("from any flags are usable, or refused with a message", async () => {
    const names = flagsOf(loop).flatMap(({ long, short }) => [long, short ?? "--"])
    const flag = fc.constantFrom(...names, "-p", "--toString", "--__proto__", "--=", "-")
    const argument = fc.oneof(
      flag,
      word,
      fc.tuple(flag, word).map((parts) => parts.join("=")),
    )
    const property = fc.asyncProperty(fc.array(argument, { maxLength: 4 }), async (argv) => {
      const { flags, error } = await parseLine(["run", ...argv])
      const usable = error ? Either.left(error) : use(flags.overrides)
      return Either.isRight(usable) || (usable.left._tag === "SetupError" && usable.left.message !== "")
    })
    await fc.assert(property, runs)
  })

  it("keep the task's words, a criterion and a command, whatever they hold", async () => {
    const tricky = fc.constantFrom("on", "no", "run", "add", "--", "-c", "--help", "--wizard", "--json=x", "a\nb", " ")
    const text = fc.oneof(tricky, fc.string({ unit: "grapheme", minLength: 1 }))
    const property = fc.asyncProperty(fc.array(text), text, text, async (task, criterion, command) => {
      const success = `is ${criterion}.`
      const { flags } = await parseLine(["run", "--yes", `--success=${success}`, `--test=${command}`, "--", ...task])
      expect(flags).toMatchObject({ task, success: [success], overrides: [{ values: { test_command: command } }] })
    })
    await fc.assert(property, runs)
  })

  it("from any document are usable, or refused with a message", () => {
    const key = fc.constantFrom(
      ...["model", "Provider", "providers", "compat", "base-url", "api_key", "max_turns", "judge", "sandbox", "allow"],
      ...["hooks", "before_tool", "command", "mcp_servers", "prices", "toString", "constructor", "__proto__"],
    )
    const { document } = fc.letrec((tie) => ({
      document: fc.dictionary(key, tie("value"), { maxKeys: 2, noNullPrototype: true }),
      value: fc.oneof(
        { maxDepth: 4 },
        word,
        fc.constantFrom(null, true, 3),
        tie("document"),
        fc.array(tie("value"), { maxLength: 2 }),
      ),
    }))
    const property = fc.property(document, (values) => {
      const parsed = Either.flatMap(makeSource("file", values), (source) => use([source, source]))
      return Either.isRight(parsed) || parsed.left._tag === "SetupError"
    })
    fc.assert(property, runs)
  })
})

it("call markup gives back any arguments", () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.string(), { noNullPrototype: true }), (input) => {
    const { calls } = recover(`<tool_call>${JSON.stringify({ name: "read", arguments: input })}</tool_call>`)
    expect(calls).toMatchObject([{ name: "read", arguments: JSON.stringify(input) }])
  })
  fc.assert(property, runs)
})

it("a shell session gives each command its own bytes and exit code, wherever the pipe cuts them", async () => {
  // The output goes through `dd`, which passes it on a byte at a time.
  const session = startShellProcess(["sh", "-c", '"$@" | dd bs=1 2>/dev/null', "-"], tempFolder(), {
    PATH: process.env.PATH,
  })
  onTestFinished(() => Effect.runPromise(session.stop))
  const bytes = fc.array(fc.constantFrom(0x1e, 0x1e, 0, 10, 0x30, 0x61, 0xff), { maxLength: 40, size: "max" })
  const property = fc.asyncProperty(bytes, fc.nat(255), async (output, code) => {
    const chunks = []
    const escaped = output.map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("")
    const exitCode = await Effect.runPromise(
      session.run(`printf '${escaped}'; exit ${code}`, [], (chunk) => chunks.push(chunk)),
    )
    expect([exitCode, [...Buffer.concat(chunks)]]).toEqual([code, output])
  })
  await fc.assert(property, { ...runs, numRuns: runs.numRuns / 5 })
})
