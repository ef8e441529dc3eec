import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Conversation } from "../../../agent/context/Conversation.ts"
import { SetupError } from "../../../domain/errors.ts"
import type { Message } from "../../../domain/Message.ts"
import { relative } from "../../../domain/path.ts"
import { paragraphs, plural, printable, tagged } from "../../../domain/text.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { describeTests, planTests } from "../../../task/testPlan.ts"
import { changeTrust } from "../../cli/commands/trust.ts"
import { TerminalUi } from "../FrontEnd.ts"
import { Interaction } from "../Interaction.ts"
import type { SlashCommands } from "../SlashCommand.ts"

/** The agent's last reply that called no tool. */
export const lastAnswer = (messages: ReadonlyArray<Message>): Message | undefined =>
  messages.findLast((message) => message.role === "assistant" && message.calls.length === 0 && /\S/.test(message.text))

const lastCodeBlock = (text: string): string | undefined =>
  [...text.matchAll(/^ *(`{3,}|~{3,}).*\n([\s\S]*?)^ *\1[`~]* *$/gm)].at(-1)?.[2]?.trimEnd()

const initTask = (path: string) => `Write ${path}: what a coding agent needs to know to work in this repository.

Read the README, the build and CI files and a few source files first. In at most 30 lines, give:
- the commands to build, lint, run all tests and run one test
- where things are, if the folder names do not say
- the conventions and pitfalls that are particular to this project

State only what you have seen in the files, and leave out general advice. If the file exists, keep what is still true, and leave any block that loop exported as it is. Change no other file.`

const testSources = {
  named: "It has to pass. /test default goes back to the project's tests.",
  config: "It is from the config, and must not get worse. /test CMD names another.",
  detected: "It was found in the project, and must not get worse. /test CMD names another.",
}

export const everydayCommands = {
  go: {
    summary: "Leave plan mode, and carry out the plan.",
    words: "[REMARKS]",
    run: Effect.fnUntraced(function* (remarks) {
      const { state, work, refresh } = yield* Interaction
      const plan = lastAnswer((yield* Conversation).messages())
      if (!state.planning || !plan) return yield* new SetupError({ message: "There is no plan yet. Try /plan TASK." })
      state.planning = false
      yield* refresh
      // The judge sees only the task, so the plan is part of it. Its words are the model's, and attach no file.
      yield* work(paragraphs("Carry out this plan.", remarks, tagged("plan", plan.text)), { mentions: false })
    }),
  },
  test: {
    summary: "Show the test command, or name one that the following tasks have to pass.",
    words: "[COMMAND|default]",
    givesWay: true,
    run: Effect.fnUntraced(function* (typed) {
      const { state } = yield* Interaction
      if (/^(off|none)$/i.test(typed))
        return yield* new SetupError({
          message: "To run no tests, start with --no-test. /test default forgets a command.",
        })
      if (typed !== "") state.testCommand = typed.toLowerCase() === "default" ? undefined : typed
      const plan = yield* planTests(state)
      if (!plan) return "No tests are run. /test CMD names a command that has to pass."
      const { root, directory } = yield* Workspace
      return `Tasks are tested with: ${describeTests(plan, relative(root, directory))}\n${testSources[plan.source]}`
    }),
  },
  trust: {
    summary: "Trust this project's config, hooks and commands as they are now.",
    words: "[--revoke]",
    run: Effect.fnUntraced(function* (typed) {
      if (typed !== "" && typed !== "--revoke") return yield* new SetupError({ message: "Usage: /trust [--revoke]" })
      const revoke = typed !== ""
      const { text, trusted } = yield* changeTrust(revoke)
      const restart = "The config, hooks and MCP servers change at the next start: quit, then `loop --continue`."
      return paragraphs(text, (revoke || trusted.length > 0) && restart)
    }),
  },
  copy: {
    summary: "Copy the last answer, or its last block of code.",
    words: "[code]",
    anytime: true,
    run: Effect.fnUntraced(function* (typed) {
      if (!/^(code)?$/i.test(typed)) return yield* new SetupError({ message: "Usage: /copy [code]" })
      const ui = Option.getOrUndefined(yield* Effect.serviceOption(TerminalUi))
      if (!ui) return yield* new SetupError({ message: "/copy works only in the terminal UI." })
      const answer = lastAnswer((yield* Conversation).messages())?.text
      const text = answer && printable(typed === "" ? answer : (lastCodeBlock(answer) ?? ""))
      if (!text) return answer ? "The last answer has no block of code." : "There is no answer to copy yet."
      const lines = plural(text.trimEnd().split("\n").length, "line")
      return (yield* ui.copy(text))
        ? `Copied ${lines}.`
        : `Asked the terminal to copy ${lines}. It has to allow OSC 52.`
    }),
  },
  init: {
    summary: "Have the agent write a short AGENTS.md for this project.",
    givesWay: true,
    run: Effect.fnUntraced(function* () {
      const { root, directory } = yield* Workspace
      yield* (yield* Interaction).work(initTask(relative(directory, `${root}/AGENTS.md`)))
    }),
  },
} satisfies SlashCommands
