import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Sandbox } from "../../../host/sandbox/Sandbox.ts"
import { projectLayer } from "../../../layers.ts"
import { defineCommand } from "../Command.ts"
import { taskFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"
import { formatStatus, gatherStatus } from "../status.ts"

export const command = defineCommand({
  summary: "Show the set-up in force, where each value came from, and what is wrong with it.",
  flags: taskFlags,
  run: ({ flags, directory, overrides }) =>
    gatherStatus.pipe(
      Effect.flatMap((status) => (flags.json ? printJson(status) : print(formatStatus(status)))),
      Effect.provide(Layer.provideMerge(Sandbox.layer, projectLayer(directory, overrides))),
    ),
})
