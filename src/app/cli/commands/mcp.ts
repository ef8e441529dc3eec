import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Event } from "../../../domain/Event.ts"
import { printable } from "../../../domain/text.ts"
import { LoadedConfig, outsideLayer, projectLayer } from "../../../layers.ts"
import { serve } from "../../mcp/serve.ts"
import { makeMcpTools } from "../../mcp/tools.ts"
import { defineCommand } from "../Command.ts"
import { describeEvent } from "../describe.ts"
import { serverFlags, taskFlags } from "../flags.ts"
import { report } from "../output.ts"

const describe = (event: Event) =>
  printable(
    describeEvent(event)
      .map(({ text }) => text)
      .join("\n"),
  )

export const command = defineCommand({
  summary: "Serve run, judge and learned to other agents and editors, over MCP on stdio.",
  flags: { ...serverFlags, isolate: taskFlags.isolate },
  run: ({ flags, directory, overrides }) =>
    Effect.gen(function* () {
      const { warning } = yield* LoadedConfig
      if (warning) yield* report(warning)
      yield* serve(makeMcpTools({ isolate: flags.isolate ?? false, test: flags.test }), describe)
    }).pipe(
      Effect.provide(Layer.provideMerge(outsideLayer({ yes: flags.yes ?? false }), projectLayer(directory, overrides))),
    ),
})
