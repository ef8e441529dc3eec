import * as Effect from "effect/Effect"
import { defineCommand } from "../Command.ts"
import { taskFlags } from "../flags.ts"

export const command = defineCommand({
  summary: "Take tasks and slash commands line by line, typed or piped. `quit` or the end of the input ends it.",
  flags: taskFlags,
  run: (invocation) =>
    Effect.flatMap(
      Effect.promise(() => import("../../interactive/repl.ts")),
      ({ runRepl }) => runRepl(invocation),
    ),
})
