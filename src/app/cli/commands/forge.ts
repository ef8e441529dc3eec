import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { Workspace } from "../../../host/Workspace.ts"
import { projectLayer } from "../../../layers.ts"
import { forge, formatForged } from "../../../learning/forge/forge.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import { Models } from "../../../model/Models.ts"
import { forgeAgentFlags, type forgeFlags, type Parsed } from "../flags.ts"
import { print, printJson } from "../output.ts"
import { parse } from "../parse.ts"
import { route } from "../route.ts"

const runForge = Effect.fnUntraced(function* ({ brief, output, noLlm }: Parsed<typeof forgeAgentFlags>) {
  return yield* forge({ brief, output, useModel: !noLlm, directory: (yield* Workspace).directory })
})

export const run = ({ directory, overrides, ...flags }: Parsed<typeof forgeFlags>) =>
  runForge(flags).pipe(
    Effect.flatMap((forged) => (flags.json ? printJson(forged) : print(formatForged(forged)))),
    Effect.provide(
      Models.layer.pipe(Layer.provide(ModelSource.layer), Layer.provideMerge(projectLayer(directory, overrides))),
    ),
  )

/** Carries out `/forge-agent` with what was typed after it, and gives the text to show. */
export const forgeAgent = Effect.fnUntraced(function* (typed: string) {
  const words = [...typed.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
    ([word, double, single]) => double ?? single ?? word,
  )
  const command = Command.make("/forge-agent", forgeAgentFlags)
  const parsed = yield* parse(command.descriptor, route(command, words))
  return Either.isLeft(parsed) ? parsed.left : formatForged(yield* runForge(parsed.right))
})
