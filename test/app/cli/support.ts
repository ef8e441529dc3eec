import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { loop } from "../../../src/app/cli/commands/index.ts"
import { parse } from "../../../src/app/cli/parse.ts"
import { route } from "../../../src/app/cli/route.ts"

const innermost = (values) =>
  values.subcommand && Option.isSome(values.subcommand) ? innermost(values.subcommand.value[1]) : values

/** Parses a command line and runs nothing. Gives the command with its `flags`, or the `text` to print, or an `error`. */
export const parseLine = async (argv) => {
  const line = route(loop, argv)
  const parsed = await Effect.runPromise(Effect.either(parse(loop.descriptor, line)))
  const command = line.path.join(" ")
  if (Either.isLeft(parsed)) return { command, error: parsed.left }
  return Either.match(parsed.right, {
    onLeft: (text) => ({ command, text }),
    onRight: (values) => ({ command, flags: innermost(values) }),
  })
}
