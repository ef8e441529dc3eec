import * as Effect from "effect/Effect"
import { Environment } from "../../../domain/Environment.ts"
import * as repl from "../../interactive/repl.ts"
import type { TaskFlags } from "../flags.ts"

export const run = Effect.fnUntraced(function* (flags: TaskFlags) {
  const canDraw = process.stdin.isTTY && process.stdout.isTTY && (yield* Environment).TERM !== "dumb"
  if (!canDraw || flags.json) return yield* repl.run(flags)
  const { runUi } = yield* Effect.promise(() => import("../../ui/runUi.ts"))
  return yield* runUi(flags)
})
