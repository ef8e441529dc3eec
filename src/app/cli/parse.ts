import * as CliConfig from "@effect/cli/CliConfig"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Path from "@effect/platform/Path"
import { Terminal } from "@effect/platform/Terminal"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { SetupError } from "../../domain/errors.ts"
import { inOrder } from "./guard.ts"
import type { CommandLine } from "./route.ts"

const help = Effect.promise(() => import("./help.ts"))

// The guard has refused unknown flags by now, so the library need not look for misspelt ones.
const config = CliConfig.make({
  isCaseSensitive: true,
  showBuiltIns: false,
  autoCorrectLimit: Number.POSITIVE_INFINITY,
})

/** Parsing asks nothing and opens nothing: each command checks its own paths, which may be pipes or under `--directory`. */
const noSurroundings = Layer.mergeAll(FileSystem.layerNoop({}), Path.layer, Layer.mock(Terminal, {}))

/** The library's reading of a line: the values for a handler, or one of its own flags. */
export const readLine = <A>(root: Descriptor.Command<A>, line: CommandLine) =>
  inOrder(line).pipe(
    Effect.flatMap((args) => Descriptor.parse(root, args, config)),
    Effect.provide(noSurroundings),
  )

/**
 * Gives the values for the root's handler, or on the left the text that `--help` and its like ask for. It stands in for
 * `Command.run`, which prints errors itself, in colour wherever they go, and brings a wizard and a printer to load.
 */
export const parse = Effect.fnUntraced(function* <A>(root: Descriptor.Command<A>, line: CommandLine) {
  const directive = yield* Effect.catchAll(readLine(root, line), ({ error }) =>
    Effect.flatMap(help, ({ textOf }) => new SetupError({ message: textOf(error) })),
  )
  if (directive._tag === "BuiltIn") return Either.left(yield* (yield* help).answer(directive.option, root, line))
  // The extra argument is not shown, as it may be a key: `loop login groq KEY`.
  if (directive.leftover.length > 0)
    return yield* new SetupError({ message: `Too many arguments. ${(yield* help).usageOf(line)}` })
  return Either.right(directive.value)
})
