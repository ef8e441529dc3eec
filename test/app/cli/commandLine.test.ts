import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { parse as splitShell } from "shell-quote"
import { describe, expect, it } from "vitest"
import manifest from "../../../package.json" with { type: "json" }
import { loop } from "../../../src/app/cli/commands/index.ts"
import { readLine } from "../../../src/app/cli/parse.ts"
import { flagsOf, nameOf, route } from "../../../src/app/cli/route.ts"
import { parseLine } from "./support.ts"

const root = join(import.meta.dirname, "../../..")
const manual = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)]
  .filter((path) => path.endsWith(".md"))
  .map((path) => readFileSync(join(root, path), "utf8"))
  .join("\n")

const everyCommand = (command, above = []) => [
  { command, argv: above },
  ...(command.subcommands ?? []).flatMap((below) => everyCommand(below, [...above, nameOf(below)])),
]

/** The arguments of each `loop` in a line of shell. */
const callsIn = (line) => {
  const words = splitShell(line.replace("npm start --", "loop"), (name) => name).map((word) => word.pattern ?? word)
  return words.flatMap((word, at) => {
    if (word !== "loop" || (at > 0 && !words[at - 1].op)) return []
    const end = words.findIndex((later, index) => index > at && typeof later !== "string")
    return [words.slice(at + 1, end < 0 ? undefined : end)]
  })
}

const failureOf = (argv) =>
  readLine(loop.descriptor, route(loop, argv)).pipe(
    Effect.match({ onFailure: ({ _tag }) => _tag, onSuccess: ({ leftover }) => leftover?.[0] }),
    Effect.runPromise,
  )

const failuresAmong = async (calls) =>
  (await Promise.all(calls.map(async (argv) => [argv.join(" "), await failureOf(argv)]))).filter(([, why]) => why)

describe("the manual", () => {
  it("has examples that all parse", async () => {
    const blocks = manual.replaceAll("\\\n", "").match(/^```(sh|yaml)\n.*?^```|^ {4}[^\n]*/gms)
    const calls = blocks
      .flatMap((block) => block.split("\n"))
      .flatMap((line) => (/(^|[ |])(loop|npm start --)( |$)/.test(line) ? callsIn(line.replace(/^\s*\$ /, "")) : []))
    expect(calls.length).toBeGreaterThan(40)
    expect(await failuresAmong(calls)).toEqual([])
  })

  it("mentions only commands and flags that there are", async () => {
    const filledIn = (span) =>
      span
        .replace(/\[#REF\]|[[\]…]/g, "")
        .replace(/\b(N|DOLLARS|SECONDS)\b/g, "2")
        .replace(/^loop COMMAND/, "loop run")
    const calls = [...manual.matchAll(/`(loop [^`\n]*)`/g)].flatMap(([, span]) => callsIn(filledIn(span)))
    expect(calls.length).toBeGreaterThan(100)
    // A sentence may name a command or a flag and leave out what has to follow it.
    expect((await failuresAmong(calls)).filter(([, why]) => why !== "MissingValue")).toEqual([])
  })

  it("has every flag of every command", () => {
    const flags = new Set(everyCommand(loop).flatMap(({ command }) => flagsOf(command).map(({ long }) => long)))
    expect([...flags].filter((flag) => !new RegExp(`${flag}(?![\\w-])`).test(manual))).toEqual([])
  })
})

describe("a command line", () => {
  const settings = (values) => ({ overrides: [{ origin: "flags", values }] })

  it.each([
    ["", "loop", { overrides: [], directory: ".", resume: undefined }],
    ["-m run", "loop", settings({ model: "run" })],
    ["--resume", "loop", { resume: "" }],
    ["--resume --yes", "loop", { resume: "", yes: true }],
    ["--resume history", "loop", { resume: "history" }],
    ["--repl --json", "loop repl", { json: true }],
    ["-p fix it", "loop run", { task: ["fix", "it"] }],
    ["status --print", "loop run", { task: ["status"] }],
    ["-d report --yes run on --json no", "loop run", { directory: "report", task: ["on", "no"], json: true }],
    ["run x -- --help -p --resume", "loop run", { task: ["x", "--help", "-p", "--resume"] }],
    ["run '- a list' --success=a=b --success b", "loop run", { task: ["- a list"], success: ["a=b", "b"] }],
    ["run -c a --context=b -cc", "loop run", { context: ["a", "b", "c"] }],
    ["run -m a --model=b -t3", "loop run", settings({ model: "b", max_turns: 3 })],
    ["run --sandbox OFF --network", "loop run", settings({ sandbox: { enabled: false, network: true } })],
    [
      "run --no-test --tools read,glob",
      "loop run",
      settings({ tests: false, tools: { allowed_tools: ["read", "glob"] } }),
    ],
    ["--budget 5 optimize", "loop optimize", settings({ optimizer: { max_replays: 5 } })],
    ["learned -d log", "loop learned", { directory: "log" }],
    ["--json learned --check true add no log", "loop learned add", { words: ["no", "log"], check: "true", json: true }],
    ["skills --project add url sub", "loop skills add", { words: ["url", "sub"], project: true }],
    ["mine --limit=3", "loop mine", { limit: 3, commits: 500 }],
  ])("`loop %s` is read", async (line, command, flags) => {
    expect(await parseLine(splitShell(line))).toMatchObject({ command, flags })
  })

  it.each([
    ["run fix --verbose", "Unknown flag --verbose. See `loop run --help`."],
    ["run fix --isolat", "Did you mean --isolate?"],
    ["run fix -x", "Unknown flag -x. See"],
    ["run fix --wizard", "Unknown flag --wizard"],
    ["run fix --yes=no", "--yes takes no value"],
    ["run fix --test --yes", "--test needs a value"],
    ["run fix --test --yes --test x", "--test needs a value"],
    ["run fix --success", "--success needs a value"],
    ["run fix --sandbox maybe", '--sandbox takes on, off, not "maybe"'],
    ["run fix -t many -i few", /--max-iterations.*\n--max-turns/],
    ["eval --repeats 1.5", '--repeats needs a whole number above 0, not "1.5"'],
    ["forge", "--brief"],
    ["skills info", "<name>"],
    ["login groq gsk-secret", /^Too many arguments. Usage: loop login \[<name>\] \[flags\]$/],
    ["histroy", 'Unknown command "histroy". Did you mean "history"?'],
    ["fix the parser", "To run a task: loop run TASK"],
    ["learned remove 1", 'Unknown command "remove". See `loop learned --help`.'],
    ["--completions csh", "--completions takes bash, zsh, fish"],
  ])("`loop %s` is refused with the cause", async (line, cause) => {
    expect((await parseLine(splitShell(line))).error.message).toMatch(cause)
  })

  it("is refused at once past its limit of arguments", async () => {
    const { error } = await parseLine(["run", ...Array(100_000).fill("word")])
    expect(error.message).toContain("over 10000 arguments")
  })
})

describe("the help", () => {
  it("gives each command's usage, and a line for each flag", async () => {
    for (const { command, argv } of everyCommand(loop)) {
      const { text } = await parseLine([...argv, "--help"])
      expect(text).toMatch(new RegExp(`^Usage: ${["loop", ...argv].join(" ")} `))
      for (const { long } of flagsOf(command))
        expect(text).toMatch(new RegExp(`^  (-\\w,|   ) ${long}( \\S+)?  +[A-Z]`, "m"))
      for (const below of command.subcommands ?? [])
        expect(text).toMatch(new RegExp(`^  ${nameOf(below)}  +[A-Z]`, "m"))
      expect(text).not.toMatch(/wizard|user-defined|is optional|[^\P{Cc}\n]|.{121}/u)
    }
  })

  it.each(["help run", "help help run", "-h run", "run fix it -h", "-p --bad --help"])(
    "is what `loop %s` gives",
    async (line) => {
      expect((await parseLine(splitShell(line))).text).toMatch(/^Usage: loop run <task>\.\.\. \[flags\]/)
    },
  )

  it.each(["-v", "--version", "run --version"])("gives way to the version for `loop %s`", async (line) => {
    expect((await parseLine(splitShell(line))).text).toBe(manifest.version)
  })
})
