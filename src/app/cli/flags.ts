// The flags and arguments of every command. A command's own module imports only their types from here.
import * as Args from "@effect/cli/Args"
import type * as Command from "@effect/cli/Command"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import type { Simplify } from "effect/Types"
import { deepMerge } from "../../config/merge.ts"
import { makeSource, type Source } from "../../config/sources.ts"

/** What a command's handler gets for a set of flags. */
export type Parsed<Flags extends Command.Command.Config> = Simplify<Command.Command.ParseConfig<Flags>>

const invalid = (message: string) => ValidationError.invalidValue(HelpDoc.p(message))

const toggle = (name: string, help: string) => Options.withDescription(Options.boolean(name), help)

/** `value` is how the help shows the flag's value. */
const text = (name: string, value: string, help: string) =>
  Options.text(name).pipe(Options.withPseudoName(value), Options.withDescription(help))

const file = (name: string, help: string) =>
  Options.file(name).pipe(Options.withPseudoName("FILE"), Options.withDescription(help))

const folder = (name: string, help: string) =>
  Options.directory(name).pipe(Options.withPseudoName("DIR"), Options.withDescription(help))

const choice = <const Choices extends ReadonlyArray<string>>(name: string, choices: Choices, help: string) =>
  Options.withDescription(Options.choice(name, choices), help)

/** In place of `Options.integer` and `Options.float`, whose errors do not name the flag. */
const positive = (kind: string, value: string, isValid: (number: number) => boolean) => (name: string, help: string) =>
  Options.mapEffect(text(name, value, help), (given) =>
    Number(given) > 0 && isValid(Number(given))
      ? Either.right(Number(given))
      : Either.left(invalid(`--${name} needs ${kind} above 0, not "${given}".`)),
  )

const count = positive("a whole number", "N", Number.isSafeInteger)
const dollars = positive("a number", "DOLLARS", Number.isFinite)

const optional = Options.withDefault(undefined)
const short = Options.withAlias

const argument = (name: string, help: string) => Args.withDescription(Args.text({ name }), help)
const optionalArgument = (name: string, help: string) => Args.withDefault(argument(name, help), undefined)

// Settings

/** A flag that stands for a config key, such as `sandbox.network`. The config's schema checks its value. */
const setting = (key: string, flag: Options.Options<unknown>) =>
  Options.mapEffect(optional(flag), (value): Either.Either<Source | undefined, ValidationError.ValidationError> => {
    if (value === undefined) return Either.right(undefined)
    const values = key.split(".").reduceRight((inner, part) => ({ [part]: inner }), value)
    const name = Option.getOrThrow(Options.getIdentifier(flag))
    return Either.mapLeft(makeSource(name, values), ({ message }) => invalid(message))
  })

/** A switch that gives a config key one value. Without the switch, the config decides. */
const switchTo = (key: string, value: boolean, name: string, help: string) =>
  setting(
    key,
    Options.map(toggle(name, help), (isGiven) => (isGiven ? value : undefined)),
  )

/** Joins the settings that were given into one source, which overrides the config files. */
const overrides = (...settings: ReadonlyArray<Options.Options<Source | undefined>>) =>
  Options.map(Options.all(settings), (sources): ReadonlyArray<Source> => {
    const given = sources.flatMap((source) => source?.values ?? [])
    return given.length > 0 ? [{ origin: "flags", values: given.reduce(deepMerge) }] : []
  })

/** The command of `--test`. It has to pass outright, unlike a `test_command` from a config file. */
export const testFlagOf = (flags: { readonly overrides: ReadonlyArray<Source> }): string | undefined =>
  flags.overrides[0]?.values.test_command

const modelWith = (help: string) => setting("model", text("model", "MODEL", help).pipe(short("m")))
const providerWith = (help: string) => setting("provider", text("provider", "NAME", help))
const testWith = (help: string) => setting("test_command", text("test", "CMD", help))
const noJudgeWith = (help: string) => switchTo("judge", false, "no-judge", help)

const baseUrl = setting("base_url", text("base-url", "URL", "The server for every model of that provider."))

const agentModel = [
  modelWith("The agent's model, as provider/model."),
  setting("effort", text("effort", "LEVEL", "How hard the agent thinks: low, medium, high or max.")),
  providerWith("The provider of --model."),
  baseUrl,
]

const models = [
  ...agentModel,
  setting("judge_model", text("judge-model", "MODEL", "The judge's model. Default: the agent's.").pipe(short("j"))),
  setting(
    "reflection_model",
    text("reflection-model", "MODEL", "The model that drafts lessons. Default: the agent's.").pipe(short("r")),
  ),
]

const threshold = setting("convergence_threshold", text("threshold", "SCORE", "The pass mark, 0-10. Default: 8."))

const limits = [
  setting("max_turns", text("max-turns", "N", "Turns for one task. Default: 80.").pipe(short("t"))),
  setting("max_cost", text("max-cost", "DOLLARS", "Cost of one task, judge included. Default: 5.")),
  setting("timeout", text("timeout", "SECONDS", "Time for one task.")),
]

const rounds = [
  testWith("Run after each round, and has to pass. Default: the project's tests, which must not get worse."),
  setting(
    "max_iterations",
    text("max-iterations", "N", "Rounds. Default: 5 with criteria or tests, else 1.").pipe(short("i")),
  ),
  setting("attempts", text("attempts", "N", "Try the first round N times in copies, and merge the best.")),
  setting("escalation_model", text("escalate", "MODEL", "The model that takes over when a round fails.")),
  threshold,
]

const permissions = [
  setting(
    "tools.allowed_tools",
    text("tools", "LIST", "Tool names, or readonly, or none.").pipe(
      Options.map((list) => list.split(/[\s,]+/).filter(Boolean)),
    ),
  ),
  setting("sandbox.enabled", choice("sandbox", ["on", "off"], "With off, each command needs approval.")),
  switchTo("sandbox.network", true, "network", "Let commands use the network."),
]

const noTest = switchTo("tests", false, "no-test", "Do not run the project's tests.")
const noJudge = noJudgeWith("Do not judge, and record nothing to learn from.")

// Flags that several commands share

const directory = folder("directory", "Work in this folder.").pipe(short("d"), Options.withDefault("."))
const json = toggle("json", "Print JSON.")
const debug = toggle("debug", "Log each step to stderr.")
const yes = toggle("yes", "Approve all that would be asked.")
const isolate = toggle("isolate", "Work in a git worktree. A pass is merged back; anything else is kept on a branch.")
const queue = optional(text("queue", "URL", "Run the tasks on the `loop worker`s of this Redis server."))
const keepGit = toggle("keep-git", "Leave commits, branches, the stash and the index as they are.")

export const commonFlags = { directory, json, debug }

/** For every way of running tasks: `run`, the REPL and the UI. */
export const taskFlags = {
  context: Options.repeated(file("context", "Add a file's text to the task. Repeatable.").pipe(short("c"))),
  success: Options.repeated(text("success", "TEXT", "A criterion that must be met. Repeatable.")),
  failure: Options.repeated(text("failure", "TEXT", "A criterion that vetoes a pass if it is met. Repeatable.")),
  continue: toggle("continue", "Carry on the last conversation."),
  resume: optional(
    text("resume", "ID", "Carry on the conversation with this id or name. With neither, the UI lists them."),
  ),
  isolate,
  overrides: overrides(
    ...models,
    noTest,
    ...rounds,
    ...limits,
    noJudge,
    switchTo("optimizer.enabled", false, "no-optimizer", "Do not learn in the background."),
    setting(
      "tool_mode",
      choice("tool-mode", ["auto", "calls", "text"], "With text, a small model answers in fenced blocks."),
    ),
    ...permissions,
  ),
  yes,
  ...commonFlags,
}

export type TaskFlags = Parsed<typeof taskFlags>

// Each command's own

export const runFlags = {
  task: Args.repeated(argument("task", "What to do. Text that is piped in is added to it.")),
  ...taskFlags,
}

export const reviewFlags = {
  base: optionalArgument("base", "A branch, a commit or a range A..B. Default: the uncommitted changes."),
  commit: optional(text("commit", "REV", "Review this commit alone.")),
  failOn: choice(
    "fail-on",
    ["high", "medium", "low", "never"],
    "Exit with 1 for a finding this severe or worse. Default: medium.",
  ).pipe(Options.withDefault("medium")),
  overrides: overrides(
    ...agentModel,
    testWith("It has to pass. Default: the project's tests, which must not get worse."),
    noTest,
    ...limits,
    ...permissions,
  ),
  yes,
  ...commonFlags,
}

export const historyFlags = { id: optionalArgument("id", "The task to print."), ...commonFlags }

export const undoFlags = {
  force: toggle("force", "Go ahead even where you have changed a file since."),
  keepGit,
  ...commonFlags,
}

export const rewindFlags = {
  checkpoint: optionalArgument("checkpoint", "N for N tasks ago, or N.STEP for a step of that task."),
  force: toggle("force", "Put back all of git's state, your own commits and branches too."),
  keepGit,
  all: toggle("all", "List every checkpoint."),
  ...commonFlags,
}

export const optimizeFlags = {
  once: toggle("once", "Run one cycle on the tasks that there are. Without it, keep watching for new tasks."),
  estimate: toggle("estimate", "Give the replays, dollars and time that one cycle would take, and spend nothing."),
  yes: toggle("yes", "Do not ask before spending."),
  overrides: overrides(
    setting("optimizer.max_replays", text("budget", "N", "The most replays in a cycle. Default: 50.")),
    setting("optimizer.strategy", choice("strategy", ["lessons", "gepa"], "How to draft. Default: lessons.")),
    setting("optimizer.concurrency", text("concurrency", "N", "Replays at a time. Default: 4.")),
    setting(
      "optimizer.max_cost_per_day",
      text("max-cost-per-day", "DOLLARS", "What learning may spend in a day. Default: 2."),
    ),
    ...models,
    threshold,
    ...limits,
  ),
  queue,
  ...commonFlags,
}

export const mineFlags = {
  synthetic: toggle("synthetic", "Take tested functions out of today's code, in place of mining history."),
  limit: count("limit", "The most tasks to keep. Default: 50.").pipe(Options.withDefault(50)),
  commits: count("commits", "The most commits to examine, newest first. Default: 500.").pipe(Options.withDefault(500)),
  concurrency: count("concurrency", "Commits or functions tested at a time. Default: 2.").pipe(Options.withDefault(2)),
  fetch: toggle("fetch", "Download the Go modules that old commits need."),
  out: optional(file("out", "Also write the tasks to a file, for `loop eval`.")),
  noLlm: toggle("no-llm", "Use each commit's message as its task, and call no model."),
  overrides: overrides(testWith("Runs the tests. Default: from the project's files."), ...models),
  ...commonFlags,
}

export const evalFlags = {
  file: optionalArgument("file", "The experiment, in YAML. Default: the lessons in use against none."),
  models: optional(text("models", "A,B", "Compare these models, alone and one after another.")),
  estimate: toggle("estimate", "Give the runs, cost and time that it would take, and spend nothing."),
  yes: toggle("yes", "Start without asking."),
  repeats: optional(count("repeats", "Runs of each task for each variant. Default: the file's, or 1.")),
  concurrency: count("concurrency", "Runs at a time. Default: 4.").pipe(Options.withDefault(4)),
  maxTotalCost: dollars("max-total-cost", "Stop at this cost. The same command goes on from there. Default: 20.").pipe(
    Options.withDefault(20),
  ),
  fresh: toggle("fresh", "Run everything again, and fetch the tasks' repositories anew."),
  overrides: overrides(noJudgeWith("Score by the tests alone."), ...models, threshold, ...limits),
  queue,
  ...commonFlags,
}

/** The flags of `/forge-agent`, which `loop forge` has too. */
export const forgeAgentFlags = {
  brief: file("brief", "The experiment's brief, in YAML."),
  output: optional(folder("output", "A new or empty folder. Default: the brief's name.").pipe(short("o"))),
  noLlm: toggle("no-llm", "Call no model to tailor the prompts and the knowledge."),
}

export const forgeFlags = { ...forgeAgentFlags, overrides: overrides(...models), ...commonFlags }

export const reportFlags = {
  out: optional(file("out", "Where to write it. Default: report.html in loop's state folder.")),
  ...commonFlags,
}

export const workerFlags = {
  queue: text("queue", "URL", "The Redis server, such as redis://host:6379."),
  overrides: overrides(
    setting("worker.concurrency", text("concurrency", "N", "Jobs at a time. Default: 1.")),
    setting("worker.setup", text("setup", "CMD", 'Installs a project\'s dependencies, such as "npm ci".')),
    modelWith("Jobs name their models. This tells whose --base-url it is, or allows a local one."),
    providerWith("The provider that --base-url serves."),
    baseUrl,
  ),
  json,
  debug,
}

export const demoFlags = { json, debug }

/** For the servers, whose tasks come from another program. */
const serverSettings = [...models, ...rounds, ...limits, ...permissions]

export const acpFlags = { overrides: overrides(...serverSettings, noJudge), yes, directory, debug }

export const mcpFlags = { overrides: overrides(...serverSettings), yes, isolate, directory, debug }

export const initFlags = { global: toggle("global", "Write your own config, for all projects."), ...commonFlags }

export const loginFlags = {
  name: optionalArgument("name", "A provider or an MCP server. Without one, they are listed."),
  remove: toggle("remove", "Delete the stored key or tokens."),
  directory,
  debug,
}

export const trustFlags = { revoke: toggle("revoke", "Take the trust back."), ...commonFlags }

// The actions of `loop learned` and `loop skills`. They end as words, which `/learned` and `/skills` take as well.

const words = (...args: ReadonlyArray<Args.Args<string | undefined | ReadonlyArray<string>>>) =>
  Args.map(Args.all(args), (given): ReadonlyArray<string> => given.flatMap((word) => word ?? []))

export const learnedFlags = {
  add: {
    words: words(Args.repeated(argument("text", "The rule."))),
    check: optional(text("check", "CMD", "A command that fails if the rule is broken. It runs after each round.")),
    ...commonFlags,
  },
  forget: { words: words(argument("number", "The entry's number in `loop learned`.")), ...commonFlags },
  rollback: { words: words(optionalArgument("generation", "Default: the one before.")), ...commonFlags },
  export: { words: words(optionalArgument("file", "Default: AGENTS.md.")), ...commonFlags },
}

const skillName = argument("name", "The skill's name.")

export const skillsFlags = {
  search: { words: words(Args.repeated(argument("word", "Default: the whole catalog."))), ...commonFlags },
  info: { words: words(skillName), ...commonFlags },
  add: {
    words: words(
      argument("source", "A name in the catalog, or a git URL, which may end in #REF."),
      optionalArgument("folder", "The skill's folder in that repository."),
    ),
    project: toggle("project", "Add to this project's .agents/skills, not to your home folder's."),
    ...commonFlags,
  },
  remove: { words: words(skillName), ...commonFlags },
}
