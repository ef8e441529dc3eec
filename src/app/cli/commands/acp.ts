import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { defineCommand } from "../Command.ts"
import { serverFlags, taskFlags } from "../flags.ts"

export const command = defineCommand({
  summary: "Be an editor's agent, over the Agent Client Protocol on stdio.",
  flags: { ...serverFlags, "no-judge": taskFlags["no-judge"] },
  run: Effect.fnUntraced(function* ({ flags, directory, overrides }) {
    const { serve } = yield* Effect.promise(() => import("../../acp/serve.ts"))
    yield* serve(resolve(directory), { overrides, yes: flags.yes ?? false, test: flags.test })
  }),
})
