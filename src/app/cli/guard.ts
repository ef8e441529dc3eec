// `@effect/cli` reads a command line well in one order only: the command, its flags, then `--` and its arguments.
// Otherwise it takes an unknown flag for part of the task, and swallows a word such as "on" after a switch.
// The guard puts a line in that order, and refuses the flags that the library would misread.
import { parseArgs } from "node:util"
import * as Command from "@effect/cli/Command"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import * as HelpDoc from "@effect/cli/HelpDoc"
import type { Usage } from "@effect/cli/Usage"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { closest, distance } from "fastest-levenshtein"
import { oneLine } from "../../domain/text.ts"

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
const builtIns: ReadonlyArray<Flag> = [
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
  const [first] = line.words
  if (!alias && above.length === 0 && first?.value === "help")
    return route(command, ["--help", ...argv.toSpliced(first.index, 1)])
  for (const subcommand of command.subcommands ?? []) {
    const name = nameOf(subcommand)
    const word =
      alias ?? (argv.includes(name) ? tokenize(argv, [...flags, ...flagsOf(subcommand)]).words[0] : undefined)
    const typed = word && argv[word.index]
    if (typed && (aliases.get(typed) ?? typed) === name) return route(subcommand, argv.toSpliced(word.index, 1), path)
  }
  return line
}

/** The library takes quadratic time over arguments. */
const MAX_WORDS = 10_000

const refuse = (kind: (error: HelpDoc.HelpDoc) => ValidationError.ValidationError, message: string) =>
  Either.left(kind(HelpDoc.p(message)))

/** The known name that a word starts, or that is a slip of the finger away. */
const nearest = (typed: string, known: ReadonlyArray<string>): string | undefined => {
  const started = known.find((name) => /\w\w/.test(typed) && name.startsWith(typed))
  const guess = closest(typed, known)
  return started ?? (distance(typed, guess) <= Math.min(2, typed.length / 3) ? guess : undefined)
}

/** One flag as the library wants it. */
const spell = ({ name, rawName, value, inlineValue }: CommandLine["given"][number], { flags, path }: CommandLine) => {
  const known = [...flags, ...builtIns]
  const flag = known.find(({ long }) => long === `--${name}`)
  if (!flag) {
    const names = known.map(({ long }) => long)
    const guess = nearest(rawName, names)
    const advice = guess ? `Did you mean ${guess}?` : `See \`${path.join(" ")} --help\`.`
    return refuse(ValidationError.correctedFlag, `Unknown flag ${oneLine(rawName, 60)}. ${advice}`)
  }
  const { long, repeats } = flag
  if (!flag.value)
    return value === undefined ? Either.right([long]) : refuse(ValidationError.invalidValue, `${long} takes no value.`)
  const isFlag = (word: string) => /^--[\w-]*$/.test(word) || known.some(({ short }) => short === word)
  // The library finds a repeatable flag's value only as the next word, where it could be taken for a flag.
  if (value === undefined || ((repeats || !inlineValue) && isFlag(value)))
    return refuse(ValidationError.missingValue, `${rawName} needs a value: ${rawName} ${flag.value}`)
  const choices = flag.value.split(" | ")
  if (choices.length === 1) return Either.right(!repeats && /^\S+$/.test(value) ? [`${long}=${value}`] : [long, value])
  // The library's own error for a wrong choice does not name the flag.
  return choices.includes(value.toLowerCase())
    ? Either.right([long, value.toLowerCase()])
    : refuse(ValidationError.invalidValue, `${long} takes ${choices.join(", ")}, not "${value}".`)
}

/** The line in the order that the library reads. Of a flag that is given twice, the last counts. */
export const inOrder = (line: CommandLine): Either.Either<Array<string>, ValidationError.ValidationError> => {
  const { path, command, flags, given, words } = line
  const [word] = words
  if (command.subcommands && word) {
    const guess = nearest(word.value, command.subcommands.map(nameOf))
    const otherwise = path.length > 1 ? `See \`${path.join(" ")} --help\`.` : "To run a task: loop run TASK"
    const advice = guess ? `Did you mean "${guess}"?` : otherwise
    return refuse(ValidationError.commandMismatch, `Unknown command "${oneLine(word.value, 60)}". ${advice}`)
  }
  if (given.length + words.length > MAX_WORDS)
    return refuse(ValidationError.invalidArgument, `There are over ${MAX_WORDS} arguments. Pipe a long task in.`)

  const [builtIn] = builtIns.flatMap(({ long }) => given.filter(({ name }) => long === `--${name}`))
  if (builtIn) return Either.map(spell(builtIn, line), (spelled) => [...path, ...spelled])

  const last = new Map(given.map((token) => [token.name, token]))
  const repeats = (name: string) => flags.some(({ long, repeats }) => repeats && long === `--${name}`)
  const counted = given.filter((token) => repeats(token.name) || last.get(token.name) === token)
  return Either.map(Either.all(counted.map((token) => spell(token, line))), (spelled) => [
    ...path,
    ...spelled.flat(),
    "--",
    ...words.map(({ value }) => value),
  ])
}
