import * as Effect from "effect/Effect"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import { closest, distance } from "fastest-levenshtein"
import manifest from "../../../package.json" with { type: "json" }
import { Events } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { recoverAtStart } from "../../task/isolate/recoverAtStart.ts"
import { commands } from "./commands/index.ts"
import { print } from "./output.ts"
import { hasSwitch, parseInvocation, type Route } from "./parse.ts"
import { makeTextRenderer } from "./render.ts"

const help = Effect.promise(() => import("./help.ts"))
const shells = Effect.promise(() => import("./completions.ts"))

const withDebugLog = <A, E>(effect: Effect.Effect<A, E>) =>
  effect.pipe(
    Logger.withMinimumLogLevel(LogLevel.Debug),
    Effect.provide(Logger.replace(Logger.defaultLogger, Logger.withConsoleError(Logger.logfmtLogger))),
  )

/** Runs the command that a command line names, or answers one of the flags that stand in for a command. */
export const dispatch = Effect.fnUntraced(function* ({ name: given, argv }: Route) {
  if (argv[0] === "--completions") return yield* print(yield* (yield* shells).completions(given ?? ""))
  if (hasSwitch(argv, "version")) return yield* print(manifest.version)
  const name = given ?? (hasSwitch(argv, "help") ? "help" : "ui")
  if (name === "help") return yield* print(yield* (yield* help).overview)

  const load = Object.hasOwn(commands, name) ? commands[name] : undefined
  if (!load) {
    const nearest = closest(name, Object.keys(commands))
    const guess = distance(name, nearest) <= 2 ? `Did you mean "${nearest}"?` : "To run a task: loop run TASK"
    const message = `Unknown command "${name}". ${guess}`
    return yield* new SetupError({ message })
  }
  const { command } = yield* Effect.promise(load)
  if (hasSwitch(argv, "help", command.flags)) return yield* print((yield* help).commandHelp(name, command))
  const invocation = yield* parseInvocation(command, argv)
  const running = recoverAtStart(invocation.directory).pipe(
    Effect.zipRight(command.run(invocation)),
    Effect.provideService(Events, makeTextRenderer()),
  )
  return yield* invocation.flags.debug ? withDebugLog(running) : running
})
