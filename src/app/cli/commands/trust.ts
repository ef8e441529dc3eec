import * as Effect from "effect/Effect"
import { distrustChecks, trustChecks } from "../../../agent/context/knowledge.ts"
import { trustedCommands } from "../../../agent/extensions/claude/load.ts"
import { grantTrust, revokeTrust } from "../../../config/trust.ts"
import { bullets } from "../../../domain/text.ts"
import { stateLayer } from "../../../layers.ts"
import { defineCommand } from "../Command.ts"
import { commonFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"

export const command = defineCommand({
  summary: "Trust this project's config, hooks, commands, rule checks, .claude settings and .mcp.json as they are now.",
  flags: { ...commonFlags, revoke: { help: "Take the trust back." } },
  run: ({ flags, directory }) =>
    Effect.gen(function* () {
      const trusted = flags.revoke ? yield* Effect.as(revokeTrust, []) : yield* grantTrust
      const checks = flags.revoke ? yield* Effect.as(distrustChecks, []) : yield* trustChecks
      if (flags.json) return yield* printJson({ trusted, checks })
      if (flags.revoke) return yield* print("This project is no longer trusted.")
      yield* print(
        trusted.length + checks.length > 0
          ? `Trusted, until they change:\n${bullets([...trusted, ...checks.map((check) => `the check: ${check}`)])}`
          : "This project has no file that needs trust.",
      )
      const commands = yield* trustedCommands
      if (commands.length > 0) yield* print(`These commands may now leave the sandbox unasked:\n${bullets(commands)}`)
    }).pipe(Effect.provide(stateLayer(directory))),
})
