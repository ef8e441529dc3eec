import * as Effect from "effect/Effect"
import { Environment } from "../../../domain/Environment.ts"
import { defineCommand } from "../Command.ts"
import { taskFlags } from "../flags.ts"
import { command as repl } from "./repl.ts"

export const command = defineCommand({
  summary: "The same as a bare `loop`: the terminal UI, or the REPL where there is no terminal.",
  flags: taskFlags,
  run: Effect.fnUntraced(function* (invocation) {
    const canDraw = process.stdin.isTTY && process.stdout.isTTY && (yield* Environment).TERM !== "dumb"
    if (!canDraw || invocation.flags.json) return yield* repl.run(invocation)
    const { runUi } = yield* Effect.promise(() => import("../../ui/runUi.ts"))
    return yield* runUi(invocation)
  }),
})
