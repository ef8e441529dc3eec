import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { defineCommand } from "../Command.ts"
import { commonFlags, limitFlags, modelFlags, taskFlags } from "../flags.ts"

const { directory, debug } = commonFlags
const { test, tools, sandbox, network, yes } = taskFlags

export const command = defineCommand({
  summary: "Be an editor's agent, over the Agent Client Protocol on stdio.",
  flags: {
    directory,
    debug,
    ...modelFlags,
    ...limitFlags,
    test,
    "max-iterations": taskFlags["max-iterations"],
    "no-judge": taskFlags["no-judge"],
    tools,
    sandbox,
    network,
    yes,
  },
  run: Effect.fnUntraced(function* ({ flags, directory, overrides }) {
    const { serve } = yield* Effect.promise(() => import("../../acp/serve.ts"))
    yield* serve(resolve(directory), { overrides, yes: flags.yes ?? false, test: flags.test })
  }),
})
