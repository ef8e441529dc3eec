import * as Effect from "effect/Effect"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { projectLayer } from "../../../layers.ts"
import { undoLastTask } from "../../../task/undo/undo.ts"
import type { Parsed, undoFlags } from "../flags.ts"
import { print, printJson, report } from "../output.ts"

/** Shows how an undo or a rewind went, and gives the exit code. */
export const showOutcome = Effect.fnUntraced(function* (result: { status: string; message: string }, json = false) {
  if (json) yield* printJson(result)
  else yield* result.status === "stopped" ? report(result.message, "red") : print(result.message)
  return result.status === "stopped" ? 1 : 0
})

export const run = ({ force, keepGit, json, directory }: Parsed<typeof undoFlags>) =>
  undoLastTask({ force, keepGit }).pipe(
    Effect.flatMap((result) => showOutcome(result, json)),
    Effect.provide(Snapshots.layer),
    Effect.provide(projectLayer(directory, [])),
  )
