import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Sandbox } from "../../../host/sandbox/Sandbox.ts"
import { projectLayer } from "../../../layers.ts"
import type { TaskFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"
import { formatStatus, gatherStatus } from "../status.ts"

export const run = ({ json, directory, overrides }: TaskFlags) =>
  gatherStatus.pipe(
    Effect.flatMap((status) => (json ? printJson(status) : print(formatStatus(status)))),
    Effect.provide(Layer.provideMerge(Sandbox.layer, projectLayer(directory, overrides))),
  )
