import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SetupError } from "../../../domain/errors.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { projectLayer } from "../../../layers.ts"
import { forge, formatForged } from "../../../learning/forge/forge.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import { Models } from "../../../model/Models.ts"
import { defineCommand, type Flags, type FlagValues } from "../Command.ts"
import { commonFlags, modelFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"
import { parseInvocation } from "../parse.ts"

const forgeFlags = {
  brief: { value: "FILE", help: "The experiment's brief, in YAML." },
  output: { short: "o", value: "DIR", help: "A new or empty folder. Default: the brief's name." },
  "no-llm": { help: "Call no model to tailor the prompts and the knowledge." },
} as const satisfies Flags

const runForge = Effect.fnUntraced(function* ({ brief, output, ...flags }: FlagValues<typeof forgeFlags>) {
  if (!brief) return yield* new SetupError({ message: "Name a brief: --brief FILE" })
  return yield* forge({ brief, output, useModel: !flags["no-llm"], directory: (yield* Workspace).directory })
})

export const command = defineCommand({
  summary: "Scaffold an experiment from a brief, for `loop eval` to run.",
  flags: { ...forgeFlags, ...commonFlags, ...modelFlags },
  run: ({ flags, directory, overrides }) =>
    runForge(flags).pipe(
      Effect.flatMap((forged) => (flags.json ? printJson(forged) : print(formatForged(forged)))),
      Effect.provide(
        Models.layer.pipe(Layer.provide(ModelSource.layer), Layer.provideMerge(projectLayer(directory, overrides))),
      ),
    ),
})

/** Carries out `/forge-agent` with what was typed after it, and gives the text to show. */
export const forgeAgent = Effect.fnUntraced(function* (typed: string) {
  const words = [...typed.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
    ([word, double, single]) => double ?? single ?? word,
  )
  const { flags } = yield* parseInvocation({ ...command, flags: forgeFlags }, words)
  return formatForged(yield* runForge(flags as FlagValues<typeof forgeFlags>))
})
