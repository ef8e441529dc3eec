import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { expandCommand } from "../../agent/extensions/commands/expand.ts"
import { findCommands } from "../../agent/extensions/commands/find.ts"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import type { ModelFailure } from "../../model/Models.ts"
import { concludeFailure } from "../../task/conclude.ts"
import { nearest } from "../cli/guard.ts"
import { builtIn, commandOf, listCommands, otherNames } from "./commands/index.ts"
import { Interaction } from "./Interaction.ts"
import type { Request } from "./parseLine.ts"
import { runShellLine } from "./shellLine.ts"

const runCommand = Effect.fnUntraced(function* (name: string, typed: string) {
  const interaction = yield* Interaction
  const command = builtIn(name)
  const found = !command || command.givesWay ? (yield* findCommands).commands : []
  const own = found.find((each) => each.name.toLowerCase() === name.toLowerCase())
  if (own) return yield* interaction.work(yield* expandCommand(own, typed))
  if (command) {
    if (typed && !command.words) return yield* new SetupError({ message: `/${name} takes nothing after it.` })
    const text = yield* command.run(typed)
    return yield* typeof text === "string" ? interaction.show({ type: "output", text }) : Effect.void
  }
  const guess =
    otherNames.get(name.toLowerCase()) ??
    nearest(
      name.toLowerCase(),
      (yield* listCommands).map((each) => each.name),
    )
  return yield* new SetupError({
    message: `Unknown command /${name}.${guess ? ` Did you mean /${guess}?` : ""} See /help.`,
  })
})

/** A number that stands for no suggestion may well answer a question of the agent's. */
const takeUp = Effect.fnUntraced(function* (number: number, text: string) {
  const { state, work } = yield* Interaction
  const suggestion = state.suggestions[number - 1]
  if (suggestion) yield* notice(`Taking up: ${suggestion}`)
  // The judge's words are not the user's, so an `@path` in them attaches nothing.
  yield* work(suggestion ?? text, { mentions: false })
})

const act = Effect.fnUntraced(function* (request: Request) {
  // An `after_task` hook runs once the verdict is in, and must find the files as its task left them.
  if ((yield* Settings).hooks.after_task?.length && !commandOf(request)?.anytime) yield* (yield* Interaction).verdicts
  if (request.kind === "command") yield* runCommand(request.name, request.typed)
  if (request.kind === "shell") yield* Effect.onInterrupt(runShellLine(request.command), () => notice("Interrupted."))
  if (request.kind === "number") yield* takeUp(request.number, request.text)
  if (request.kind !== "task") return
  const { offers, work } = yield* Interaction
  yield* offers.beforeTask(request.text)
  yield* work(request.text)
})

/** Whatever goes wrong is shown, and the interaction goes on. Gives the failure's exit code, or 0. */
export const showingFailure = <R>(effect: Effect.Effect<unknown, ModelFailure, R>) =>
  Effect.catchAllCause(Effect.as(effect, 0), (cause) =>
    Effect.gen(function* () {
      const { reason, exitCode } = concludeFailure(cause)
      if (!Cause.isInterruptedOnly(cause)) yield* (yield* Interaction).show({ type: "failure", message: reason ?? "" })
      return exitCode
    }),
  )

export const handleRequest = Effect.fnUntraced(function* (request: Request) {
  const { state, refresh } = yield* Interaction
  const exitCode = yield* showingFailure(act(request))
  if (request.kind === "task" && exitCode !== 0) state.exitCode = exitCode
  yield* refresh
})
