import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "../domain/Settings.ts"

/** While it is true, calls that may change something are refused. The tools on offer stay, and with them the cache. */
export class ReadOnly extends Context.Reference<ReadOnly>()("loop/ReadOnly", { defaultValue: () => false }) {}

/** Commands then run in a sandbox that cannot write: in plan mode, and where only `--tools readonly` offers the shell. */
export const commandsAreReadOnly = Effect.gen(function* () {
  if (yield* ReadOnly) return true
  const names = (yield* Settings).tools.allowed_tools?.map((name) => name.toLowerCase()) ?? []
  return names.includes("readonly") && !names.includes("shell") && !names.includes("all")
})

export const readOnlyNote =
  "For the next request only, you may read, and run commands that only read. If it asks for changes, answer with a plan."

export const readOnlyRefusal = "Not run: this request is read-only. Read what you need, then answer."

/** For `/plan`: wraps `runTask`. Nothing is changed, so nothing is tested, judged or recorded. */
export const inPlanMode = <A, E, R>(task: Effect.Effect<A, E, R>) =>
  task.pipe(
    Effect.provideService(ReadOnly, true),
    Effect.updateService(Settings, (settings) => ({ ...settings, judge: false })),
  )
