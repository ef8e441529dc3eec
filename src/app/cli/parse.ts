import { parseArgs } from "node:util"
import * as Either from "effect/Either"
import { closest } from "fastest-levenshtein"
import { deepMerge } from "../../config/merge.ts"
import { makeSource } from "../../config/sources.ts"
import { SetupError } from "../../domain/errors.ts"
import type { Command, Flag, Flags, Invocation } from "./Command.ts"
import { taskFlags } from "./flags.ts"

const usage = (message: string) => Either.left(new SetupError({ message }))

const everywhere: Flags = { help: { short: "h", help: "" }, version: { short: "v", help: "" } }

/**
 * A task may start with a dash, as a pasted list does. No flag has a space before its `=`, and no group of short
 * flags has a thousand letters, which Node would take quadratic time to split.
 */
const isProse = (argument: string) => /^-([^=]*\s|[^-].{1000})/s.test(argument)

/** Node's tokenizer finds flags wherever they stand. It is run leniently, so that the errors can be ours. */
const tokenize = (argv: ReadonlyArray<string>, flags: Flags) => {
  const options = Object.fromEntries(
    Object.entries({ ...everywhere, ...flags }).map(([name, { value, short }]) => [
      name,
      { type: value ? "string" : "boolean", ...(short && { short }) } as const,
    ]),
  )
  const args = argv.map((argument, index) => {
    // A bare `--resume` has an empty value, which the UI takes as a wish to pick.
    if (argument === "--resume" && (argv[index + 1] ?? "-").startsWith("-") && !argv.slice(0, index).includes("--"))
      return "--resume="
    return isProse(argument) ? `\0${argument}` : argument
  })
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true })
  return tokens.map((token) =>
    "value" in token && token.value ? { ...token, value: token.value.replace(/^\0/, "") } : token,
  )
}

export interface Route {
  /** Undefined for a bare `loop`. */
  readonly name: string | undefined
  readonly argv: ReadonlyArray<string>
}

/** Finds the command: the first word, or `-p` for `run`, or `--repl`. */
export const route = (argv: ReadonlyArray<string>): Route => {
  const tokens = tokenize(argv, taskFlags)
  const aliases: Record<string, string> = { "-p": "run", "--print": "run", "--repl": "repl" }
  const token =
    tokens.find((each) => each.kind === "option" && each.rawName in aliases && argv[each.index] === each.rawName) ??
    tokens.find(({ kind }) => kind === "positional")
  if (!token) return { name: undefined, argv }
  const word = argv[token.index] ?? ""
  return { name: token.kind === "option" ? aliases[word] : word, argv: argv.toSpliced(token.index, 1) }
}

export const hasSwitch = (argv: ReadonlyArray<string>, name: string, flags: Flags = taskFlags): boolean =>
  tokenize(argv, flags).some((token) => token.kind === "option" && token.name === name)

const asSetting = (name: string, flag: Flag, given: unknown) => {
  const value =
    flag.value === "LIST"
      ? String(given)
          .split(/[\s,]+/)
          .filter(Boolean)
      : flag.value
        ? given
        : !name.startsWith("no-")
  return makeSource(
    `--${name}`,
    (flag.setting ?? "").split(".").reduceRight((inner, key) => ({ [key]: inner }), value),
  )
}

export const parseInvocation = (command: Command, argv: ReadonlyArray<string>): Either.Either<Invocation, SetupError> =>
  Either.gen(function* () {
    const flags: Record<string, string | boolean | Array<string>> = {}
    const words: Array<string> = []
    for (const token of tokenize(argv, command.flags)) {
      if (token.kind === "positional") words.push(token.value ?? "")
      if (token.kind !== "option") continue
      const { name, rawName, value } = token
      const flag = Object.hasOwn(command.flags, name) ? command.flags[name] : undefined
      if (!flag)
        return yield* usage(
          `Unknown flag ${rawName}. Did you mean --${closest(name, Object.keys(command.flags))}? See --help.`,
        )
      if (!flag.value && value !== undefined) return yield* usage(`${rawName} takes no value.`)
      if (flag.value && (value === undefined || (!token.inlineValue && /^--[\w-]+$/.test(value))))
        return yield* usage(`${rawName} needs a value: ${rawName} ${flag.value}`)
      const earlier = flags[name]
      if (Array.isArray(earlier)) earlier.push(value ?? "")
      else flags[name] = flag.repeatable ? [value ?? ""] : (value ?? true)
    }
    if (!command.words && words.length > 0) return yield* usage(`Unexpected argument "${words[0]}". See --help.`)

    const sources = yield* Either.all(
      Object.entries(command.flags).flatMap(([name, flag]) =>
        flag.setting && name in flags ? [asSetting(name, flag, flags[name])] : [],
      ),
    )
    const overrides =
      sources.length > 0 ? [{ origin: "flags", values: sources.map(({ values }) => values).reduce(deepMerge) }] : []
    return { flags: flags as Invocation["flags"], words, directory: String(flags.directory ?? "."), overrides }
  })
