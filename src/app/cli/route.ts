// Finds the command that a line names, wherever it stands. `@effect/cli` takes any word that is a command's name for
// that command, even a flag's value, and has no aliases such as `-p`.
import { parseArgs } from "node:util"
import * as Command from "@effect/cli/Command"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { Usage } from "@effect/cli/Usage"
import * as Option from "effect/Option"

export interface CommandTree {
  readonly descriptor: Descriptor.Command<unknown>
  readonly subcommands?: ReadonlyArray<CommandTree>
}

type Subcommands = Parameters<typeof Command.withSubcommands>[1]

/** `Command.withSubcommands`, with the list kept: the library gives back only one level of it, in no order. */
export const withSubcommands = <Name extends string, R, E, A, const Below extends Subcommands>(
  parent: Command.Command<Name, R, E, A>,
  subcommands: Below,
) => Object.assign(Command.withSubcommands(parent, subcommands), { subcommands })

export const nameOf = ({ descriptor }: CommandTree): string => [...Descriptor.getNames(descriptor)].join()

interface Flag {
  /** With its dashes, like `short`. */
  readonly long: string
  readonly short?: string | undefined
  /** The name of its value, or its choices as `a | b`. A switch has none. */
  readonly value?: string | undefined
  readonly repeats?: boolean
}

const flagsIn = (usage: Usage): Array<Flag> => {
  if ("left" in usage) return [...flagsIn(usage.left), ...flagsIn(usage.right)]
  if (usage._tag === "Optional") return flagsIn(usage.usage)
  if (usage._tag === "Repeated") return flagsIn(usage.usage).map((flag) => ({ ...flag, repeats: true }))
  if (usage._tag !== "Named") return []
  const [long = "", short] = usage.names.toReversed()
  return long.startsWith("--") ? [{ long, short, value: Option.getOrUndefined(usage.acceptedValues) }] : []
}

export const flagsOf = ({ descriptor }: CommandTree): Array<Flag> => flagsIn(Descriptor.getUsage(descriptor))

/** The library's own flags that `loop` offers. Each stands in for a command. */
export const builtIns: ReadonlyArray<Flag> = [
  { long: "--completions", value: "bash | zsh | fish" },
  { long: "--version", short: "-v" },
  { long: "--help", short: "-h" },
]

/** Other ways to name a command. */
const aliases = new Map(Object.entries({ "-p": "run", "--print": "run", "--repl": "repl" }))

/**
 * A task may start with a dash, as a pasted list does. No flag has a space before its `=`, and no group of short
 * flags has a thousand letters, which Node would take quadratic time to split.
 */
const isProse = (argument: string) => /^-([^=]*\s|[^-].{1000})/s.test(argument)

/** Tells flags, with their values, from words. */
const tokenize = (argv: ReadonlyArray<string>, flags: ReadonlyArray<Flag>) => {
  const options = Object.fromEntries(
    [...builtIns, ...flags].map(({ long, short, value }) => [
      long.slice(2),
      { type: value ? "string" : "boolean", ...(short && { short: short.slice(1) }) } as const,
    ]),
  )
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length
  const args = argv.map((argument, index) => {
    // A bare `--resume` has an empty value, for which the UI lists the conversations.
    if (argument === "--resume" && index < end && (argv[index + 1] ?? "-").startsWith("-")) return "--resume="
    return isProse(argument) ? `\0${argument}` : argument
  })
  const tokens = parseArgs({ args, options, strict: false, tokens: true }).tokens.map((token) =>
    "value" in token && token.value ? { ...token, value: token.value.replace(/^\0/, "") } : token,
  )
  return {
    given: tokens.filter((token) => token.kind === "option"),
    words: tokens.filter((token) => token.kind === "positional"),
  }
}

/** A command line, told apart into the command that it names and the rest. */
export interface CommandLine extends ReturnType<typeof tokenize> {
  /** The names from the root down, such as `loop learned add`. */
  readonly path: ReadonlyArray<string>
  readonly command: CommandTree
  readonly flags: ReadonlyArray<Flag>
}

/** Finds the command. At each level it is the first word that is not a flag's value, so flags may stand before it. */
export const route = (
  command: CommandTree,
  argv: ReadonlyArray<string>,
  above: ReadonlyArray<string> = [],
): CommandLine => {
  const path = [...above, nameOf(command)]
  const flags = flagsOf(command)
  const line = { path, command, flags, ...tokenize(argv, flags) }
  const alias = line.given.find(({ index }) => aliases.has(argv[index] ?? ""))
  if (!alias && above.length === 0 && line.words[0]?.value === "help")
    return route(command, ["--help", ...argv.filter((word) => word !== "help")])
  for (const subcommand of command.subcommands ?? []) {
    const name = nameOf(subcommand)
    const word =
      alias ?? (argv.includes(name) ? tokenize(argv, [...flags, ...flagsOf(subcommand)]).words[0] : undefined)
    const typed = word && argv[word.index]
    if (typed && (aliases.get(typed) ?? typed) === name) return route(subcommand, argv.toSpliced(word.index, 1), path)
  }
  return line
}
