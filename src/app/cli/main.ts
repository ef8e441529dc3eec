import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import * as Option from "effect/Option"
import { exitCodes } from "../../domain/Task.ts"
import { concludeFailure, resultWithoutWork } from "../../task/conclude.ts"
import { loop } from "./commands/index.ts"
import { print, report } from "./output.ts"
import { parse } from "./parse.ts"
import { hasShownResult, jsonRenderer } from "./render.ts"
import { route } from "./route.ts"

const line = route(loop, process.argv.slice(2))

/** Runs the command that the line names, and gives its exit code. */
const command = parse(loop.descriptor, line).pipe(
  Effect.flatMap(Either.match({ onLeft: print, onRight: loop.handler })),
  Effect.as(0),
  Effect.catchTag("NonZeroExit", ({ code }) => Effect.succeed(code)),
)

const program = Effect.gen(function* () {
  const exit = yield* Effect.exit(Effect.interruptible(command))
  if (Exit.isSuccess(exit)) return exit.value
  const conclusion = concludeFailure(exit.cause)
  const hasSaidSo = hasShownResult()
  if (!hasSaidSo || conclusion.status !== "interrupted") yield* report(`loop: ${conclusion.reason}`, "red")
  // `loop run --json` ends with a result even when the task never began.
  if (!hasSaidSo && line.path[1] === "run" && line.given.some(({ name }) => name === "json")) {
    yield* jsonRenderer({ type: "result", ...resultWithoutWork(conclusion) })
  }
  return conclusion.exitCode
})

/** Waits for the output to drain first: a pipe may be slower than we are. */
const exitWith = (code: number) =>
  Effect.sync(() => process.stdout.write("", () => process.stderr.write("", () => process.exit(code))))

const fiber = program.pipe(
  Effect.flatMap(exitWith),
  Effect.uninterruptible,
  // Effect would log a child fiber's error under --debug as it is, before any key in it has been masked.
  Effect.withUnhandledErrorLogLevel(Option.none()),
  Effect.runFork,
)

const PATIENCE_MS = 1000
let firstSignal: number | undefined

/** The first signal lets everything clean up. One that comes later does not wait; `npm start` sends two at once. */
const interrupt = () => {
  if (firstSignal !== undefined && Date.now() - firstSignal > PATIENCE_MS) process.exit(exitCodes.interrupted)
  firstSignal ??= Date.now()
  fiber.unsafeInterruptAsFork(FiberId.none)
}
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, interrupt)
// The reader has gone, as `head` does.
for (const stream of [process.stdout, process.stderr])
  stream.on("error", () => fiber.unsafeInterruptAsFork(FiberId.none))
