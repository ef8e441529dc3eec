import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { paragraphs } from "../../domain/text.ts"
import type { Command, Flags } from "./Command.ts"
import { commands } from "./commands/index.ts"
import { taskFlags } from "./flags.ts"
import { table } from "./output.ts"

export const allCommands = Effect.all(
  Record.map(commands, (load) => Effect.promise(async () => (await load()).command)),
)

const flagTable = (flags: Flags): string =>
  table(
    Object.entries(flags).map(([name, { short, value, help, repeatable }]) => [
      `  ${short ? `-${short},` : "   "} --${name} ${value ?? ""}`,
      repeatable ? `${help} Repeatable.` : help,
    ]),
  )

export const commandHelp = (name: string, { summary, words, flags }: Command): string =>
  paragraphs(`Usage: loop ${[name, words, "[FLAGS]"].filter(Boolean).join(" ")}`, summary, flagTable(flags))

export const overview = Effect.map(allCommands, (all) =>
  paragraphs(
    "loop: a coding agent that gets better on your repository, and proves it.",
    table([
      ["  loop", "The terminal UI."],
      ["  loop -p TASK", "The same as `loop run`."],
      ...Object.entries(all).map(([name, { summary }]) => [`  loop ${name}`, summary.split("\n")[0] ?? ""]),
    ]),
    `Flags for running tasks:\n${flagTable(taskFlags)}`,
    "`loop COMMAND --help` tells more. `loop --completions bash|zsh|fish` prints shell completions.",
  ),
)
