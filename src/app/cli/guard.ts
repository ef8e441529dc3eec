// `@effect/cli` takes an unknown flag for part of the task, and swallows a word such as "on" after a switch.
// The guard refuses unknown flags, and puts a line in the order that is safe: the command, its flags, `--`, its words.
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Either from "effect/Either"
import { closest, distance } from "fastest-levenshtein"
import { oneLine } from "../../domain/text.ts"
import { builtIns, type CommandLine, nameOf } from "./route.ts"

/** The library takes quadratic time over arguments. */
const MAX_WORDS = 10_000

const refuse = (kind: (error: HelpDoc.HelpDoc) => ValidationError.ValidationError, message: string) =>
  Either.left(kind(HelpDoc.p(message)))

/** The known name that a word starts, or that is a slip of the finger away. */
export const nearest = (typed: string, known: ReadonlyArray<string>): string | undefined => {
  const guess = closest(typed, known)
  const isSlip = distance(typed, guess) <= 2 && typed[0] === guess[0]
  return known.find((name) => name.startsWith(typed)) ?? (isSlip ? guess : undefined)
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
    const advice = path.length > 1 ? `See \`${path.join(" ")} --help\`.` : "To run a task: loop run TASK"
    const message = `Unknown command "${oneLine(word.value, 60)}".${guess ? ` Did you mean "${guess}"?` : ""} ${advice}`
    return refuse(ValidationError.commandMismatch, message)
  }
  if (given.length + words.length > MAX_WORDS)
    return refuse(ValidationError.invalidArgument, `There are over ${MAX_WORDS} arguments. Pipe a long task in.`)

  const [builtIn] = builtIns.flatMap(({ long }) => given.filter(({ name }) => long === `--${name}`))
  if (builtIn) return Either.map(spell(builtIn, line), (spelled) => [...path, ...spelled])

  const last = new Map(given.map((token) => [token.name, token]))
  const repeats = (name: string) => flags.some(({ long, repeats }) => repeats && long === `--${name}`)
  const counts = given.map((token) => repeats(token.name) || last.get(token.name) === token)
  return Either.map(Either.all(given.map((token) => spell(token, line))), (spelled) => [
    ...path,
    ...spelled.filter((_, index) => counts[index]).flat(),
    "--",
    ...words.map(({ value }) => value),
  ])
}
