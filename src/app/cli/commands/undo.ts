import * as Effect from "effect/Effect"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { projectLayer } from "../../../layers.ts"
import { undoLastTask } from "../../../task/undo/undo.ts"
import { defineCommand } from "../Command.ts"
import { commonFlags } from "../flags.ts"
import { print, printJson, report } from "../output.ts"

export const keepGitFlag = { "keep-git": { help: "Leave commits, branches, the stash and the index as they are." } }

/** Shows how an undo or a rewind went, and gives the exit code. */
export const showOutcome = Effect.fnUntraced(function* (result: { status: string; message: string }, json = false) {
  if (json) yield* printJson(result)
  else yield* result.status === "stopped" ? report(result.message, "red") : print(result.message)
  return result.status === "stopped" ? 1 : 0
})

export const command = defineCommand({
  summary: "Take back the last task's changes and nothing else. Run it again to bring them back.",
  flags: { ...commonFlags, ...keepGitFlag, force: { help: "Go ahead even where you have changed a file since." } },
  run: ({ flags, directory, overrides }) =>
    undoLastTask({ force: flags.force, keepGit: flags["keep-git"] }).pipe(
      Effect.flatMap((result) => showOutcome(result, flags.json)),
      Effect.provide(Snapshots.layer),
      Effect.provide(projectLayer(directory, overrides)),
    ),
})
