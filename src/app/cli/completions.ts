import * as Cli from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { SetupError } from "../../domain/errors.ts"
import type { Command, Flag, Flags } from "./Command.ts"
import { taskFlags } from "./flags.ts"
import { allCommands } from "./help.ts"

const optionFor = (name: string, value: string | undefined): Options.Options<unknown> => {
  if (value === undefined) return Options.boolean(name)
  if (value.includes("|")) return Options.choice(name, value.split("|"))
  if (value === "DIR") return Options.directory(name)
  return value === "FILE" ? Options.file(name) : Options.text(name)
}

const asOption = ({ value, short, help }: Flag, name: string) => {
  const option = optionFor(name, value)
  return Options.withDescription(short ? Options.withAlias(option, short) : option, help)
}

type CliCommand = Cli.Command<string, never, never, object>

const cliCommand = (name: string, flags: Flags, below: ReadonlyArray<CliCommand>): CliCommand => {
  const command = Cli.make(name, Record.map(flags, asOption))
  return (Array.isNonEmptyReadonlyArray(below) ? Cli.withSubcommands(command, below) : command) as CliCommand
}

/** The lower-case words of a usage such as `[diff|add TEXT]` are its actions. */
const asCliCommand = (name: string, { summary, flags, words = "" }: Command) => {
  const actions = (words.match(/\b[a-z]+\b/g) ?? []).map((action) => cliCommand(action, flags, []))
  return Cli.withDescription(cliCommand(name, flags, actions), summary.split("\n")[0] ?? "")
}

/** The library adds its own parser's flags, which `loop` lacks, and gives bash a flag's choices as one word. */
const mended = (lines: ReadonlyArray<string>) =>
  lines
    .join("\n")
    .replace(/compgen -W "[\w,]+"/g, (choices) => choices.replaceAll(",", " "))
    .replace(/ --(wizard|log-level|completions)(?=[ "])/g, "")
    .replace(/^.*(--|-l )(wizard|log-level|completions)[[ ].*\n/gm, "")

const writers = { bash: Cli.getBashCompletions, zsh: Cli.getZshCompletions, fish: Cli.getFishCompletions }

export const completions = Effect.fnUntraced(function* (shell: string) {
  if (!Object.hasOwn(writers, shell))
    return yield* new SetupError({ message: "--completions takes bash, zsh or fish." })
  const commands = Object.entries(yield* allCommands).map(([name, command]) => asCliCommand(name, command))
  return mended(yield* writers[shell as keyof typeof writers](cliCommand("loop", taskFlags, commands), "loop"))
})
