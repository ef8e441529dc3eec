// The tree of commands. Each one's code is in a module of its own, which is loaded when it runs.
import * as Command from "@effect/cli/Command"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import { Events } from "../../../domain/Event.ts"
import type { ModelFailure } from "../../../model/Models.ts"
import { recoverAtStart } from "../../../task/isolate/recoverAtStart.ts"
import * as Flags from "../flags.ts"
import { makeTextRenderer } from "../render.ts"
import { withSubcommands } from "../route.ts"

/** A command has said how it went, and ends with a code other than 0. */
export class NonZeroExit extends Data.TaggedError("NonZeroExit")<{ readonly code: number }> {}

const withDebugLog = <A, E>(effect: Effect.Effect<A, E>) =>
  effect.pipe(
    Logger.withMinimumLogLevel(LogLevel.Debug),
    Effect.provide(Logger.replace(Logger.defaultLogger, Logger.withConsoleError(Logger.logfmtLogger))),
  )

/** A command's module. `run` gives the exit code, or nothing for 0. */
interface Module<A> {
  readonly run: (flags: A) => Effect.Effect<unknown, ModelFailure>
}

/** A handler that imports a command's module and runs it. */
const lazily =
  <A>(load: () => Promise<Module<A>>) =>
  (flags: A & { readonly directory?: string; readonly debug: boolean }) => {
    const running = Effect.gen(function* () {
      const { run } = yield* Effect.promise(load)
      yield* recoverAtStart(flags.directory ?? ".")
      const code = yield* run(flags)
      if (typeof code === "number" && code !== 0) return yield* new NonZeroExit({ code })
    }).pipe(Effect.provideService(Events, makeTextRenderer()))
    return flags.debug ? withDebugLog(running) : running
  }

const command = <Name extends string, const Config extends Command.Command.Config, E>(
  name: Name,
  summary: string,
  flags: Config,
  handler: (flags: Flags.Parsed<Config>) => Effect.Effect<void, E>,
) => Command.withDescription(Command.make(name, flags, handler), summary)

const onUi = lazily(() => import("./ui.ts"))

const onLearned =
  (action?: string) => (flags: Flags.Parsed<typeof Flags.commonFlags> & { readonly words?: ReadonlyArray<string> }) =>
    lazily(() => import("./learned.ts"))({ ...flags, words: action ? [action, ...(flags.words ?? [])] : [] })

const learned = withSubcommands(
  command("learned", "Show the rules, lessons and facts in use, or change them.", Flags.commonFlags, onLearned()),
  [
    command("diff", "Show the draft, and the evidence for it so far.", Flags.commonFlags, onLearned("diff")),
    command("log", "List the generations.", Flags.commonFlags, onLearned("log")),
    command("add", "Make a rule, which every later task is held to.", Flags.learnedFlags.add, onLearned("add")),
    command("forget", "Drop a rule, a lesson or a fact.", Flags.learnedFlags.forget, onLearned("forget")),
    command("accept", "Put the draft to use without waiting for proof.", Flags.commonFlags, onLearned("accept")),
    command("rollback", "Go back to an earlier generation.", Flags.learnedFlags.rollback, onLearned("rollback")),
    command("export", "Write them to a file, to share through git.", Flags.learnedFlags.export, onLearned("export")),
  ],
)

const onSkills =
  (action: string) => (flags: Flags.Parsed<typeof Flags.commonFlags> & { readonly words?: ReadonlyArray<string> }) =>
    lazily(() => import("./skills.ts"))({ ...flags, words: [action, ...(flags.words ?? [])] })

const skills = withSubcommands(
  command("skills", "List the skills, search the catalog, or add or remove one.", Flags.commonFlags, onSkills("list")),
  [
    command("list", "List the installed skills.", Flags.commonFlags, onSkills("list")),
    command("search", "Search the catalog.", Flags.skillsFlags.search, onSkills("search")),
    command("info", "Show a skill, installed or in the catalog.", Flags.skillsFlags.info, onSkills("info")),
    command("add", "Install a skill.", Flags.skillsFlags.add, onSkills("add")),
    command("remove", "Remove an installed skill, and keep a copy.", Flags.skillsFlags.remove, onSkills("remove")),
  ],
)

const about = HelpDoc.blocks([
  HelpDoc.p("A coding agent that gets better on your repository, and proves it."),
  HelpDoc.p("With no command, it opens the terminal UI. `loop -p TASK` is `loop run TASK`."),
  HelpDoc.p("`loop COMMAND --help` tells more. `loop --completions bash|zsh|fish` prints shell completions."),
])

export const loop = withSubcommands(Command.withDescription(Command.make("loop", Flags.taskFlags, onUi), about), [
  command(
    "run",
    "Do one task. The answer goes to stdout; progress, verdict and cost go to stderr.",
    Flags.runFlags,
    lazily(() => import("./run.ts")),
  ),
  command("ui", "The same as a bare `loop`: the terminal UI, or the REPL with no terminal.", Flags.taskFlags, onUi),
  command(
    "repl",
    "Take tasks and slash commands line by line, typed or piped. `quit` or the end of the input ends it.",
    Flags.taskFlags,
    lazily(() => import("../../interactive/repl.ts")),
  ),
  command(
    "review",
    "Review the uncommitted changes, a branch, a range or one commit. It changes nothing.",
    Flags.reviewFlags,
    lazily(() => import("./review.ts")),
  ),
  command(
    "history",
    "List the recorded tasks, oldest first, or print one whole as JSON.",
    Flags.historyFlags,
    lazily(() => import("./history.ts")),
  ),
  command(
    "undo",
    "Take back the last task's changes and nothing else. Run it again to bring them back.",
    Flags.undoFlags,
    lazily(() => import("./undo.ts")),
  ),
  command(
    "rewind",
    "List the checkpoints, or put the files back as they were at one. `loop undo` reverses that.",
    Flags.rewindFlags,
    lazily(() => import("./rewind.ts")),
  ),
  skills,
  command(
    "optimize",
    "Learn from the recorded tasks: draft lessons, replay the tasks, and promote a draft that proves better.",
    Flags.optimizeFlags,
    lazily(() => import("./optimize.ts")),
  ),
  learned,
  command(
    "mine",
    "Make tasks from git history, or from today's code: changes that turn failing tests into passing ones.",
    Flags.mineFlags,
    lazily(() => import("./mine.ts")),
  ),
  command(
    "eval",
    "Run variants over tasks and compare them.",
    Flags.evalFlags,
    lazily(() => import("./eval.ts")),
  ),
  command(
    "forge",
    "Scaffold an experiment from a brief, for `loop eval` to run.",
    Flags.forgeFlags,
    lazily(() => import("./forge.ts")),
  ),
  command(
    "report",
    "Write one HTML page of scores, costs, lessons and experiments, and print its path.",
    Flags.reportFlags,
    lazily(() => import("./report.ts")),
  ),
  command(
    "worker",
    "Run replays and eval tasks for `optimize --queue` and `eval --queue`, on any machine.",
    Flags.workerFlags,
    lazily(() => import("./worker.ts")),
  ),
  command(
    "demo",
    "Watch loop learn a fact, a rule and lessons, offline, with a simulated model.",
    Flags.demoFlags,
    lazily(() => import("./demo.ts")),
  ),
  command(
    "acp",
    "Be an editor's agent, over the Agent Client Protocol on stdio.",
    Flags.acpFlags,
    lazily(() => import("./acp.ts")),
  ),
  command(
    "mcp",
    "Serve run, judge and learned to other agents and editors, over MCP on stdio.",
    Flags.mcpFlags,
    lazily(() => import("./mcp.ts")),
  ),
  command(
    "status",
    "Show the set-up in force, where each value came from, and what is wrong with it.",
    Flags.taskFlags,
    lazily(() => import("./status.ts")),
  ),
  command(
    "init",
    "Write a commented config for this project. One that exists is left as it is.",
    Flags.initFlags,
    lazily(() => import("./init.ts")),
  ),
  command(
    "login",
    "Store a provider's key, typed or piped in, or sign in to an MCP server.",
    Flags.loginFlags,
    lazily(() => import("./login.ts")),
  ),
  command(
    "trust",
    "Trust this project's config, hooks, commands, rule checks, .claude settings and .mcp.json as they are now.",
    Flags.trustFlags,
    lazily(() => import("./trust.ts")),
  ),
])
