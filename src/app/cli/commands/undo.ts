import * as Effect from "effect/Effect"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { projectLayer } from "../../../layers.ts"
import { undoLastTask } from "../../../task/undo/undo.ts"
import { defineCommand } from "../Command.ts"
import { commonFlags } from "../flags.ts"
import { print, printJson, report } from "../output.ts"

export const command = defineCommand({
  summary: "Take back the last task's changes and nothing else. Run it again to bring them back.",
  flags: { ...commonFlags, force: { help: "Go ahead even where you have changed a file since." } },
  run: ({ flags, directory, overrides }) =>
    Effect.gen(function* () {
      const result = yield* undoLastTask({ force: flags.force ?? false })
      if (flags.json) yield* printJson(result)
      else yield* result.status === "stopped" ? report(result.message, "red") : print(result.message)
      return result.status === "stopped" ? 1 : 0
    }).pipe(Effect.provide(Snapshots.layer), Effect.provide(projectLayer(directory, overrides))),
})
