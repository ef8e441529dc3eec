import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Event } from "../../../domain/Event.ts"
import { printable } from "../../../domain/text.ts"
import { outsideLayer, projectLayer, warnOfConfig } from "../../../layers.ts"
import { serve } from "../../mcp/serve.ts"
import { makeMcpTools } from "../../mcp/tools.ts"
import { describeEvent } from "../describe.ts"
import { type mcpFlags, type Parsed, testFlagOf } from "../flags.ts"

const describe = (event: Event) =>
  printable(
    describeEvent(event)
      .map(({ text }) => text)
      .join("\n"),
  )

export const run = (flags: Parsed<typeof mcpFlags>) =>
  Effect.gen(function* () {
    yield* warnOfConfig
    yield* serve(makeMcpTools({ isolate: flags.isolate, test: testFlagOf(flags) }), describe)
  }).pipe(
    Effect.provide(
      Layer.provideMerge(outsideLayer({ yes: flags.yes }), projectLayer(flags.directory, flags.overrides)),
    ),
  )
