import * as Effect from "effect/Effect"
import { distrustChecks, trustChecks } from "../../../agent/context/knowledge.ts"
import { trustedCommands } from "../../../agent/extensions/claude/load.ts"
import { grantTrust, revokeTrust } from "../../../config/trust.ts"
import { bullets } from "../../../domain/text.ts"
import { stateLayer } from "../../../layers.ts"
import type { Parsed, trustFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"

export const changeTrust = Effect.fnUntraced(function* (revoke: boolean) {
  const trusted = revoke ? yield* Effect.as(revokeTrust, []) : yield* grantTrust
  const checks = revoke ? yield* Effect.as(distrustChecks, []) : yield* trustChecks
  const all = [...trusted, ...checks.map((check) => `the check: ${check}`)]
  const granted =
    all.length > 0 ? `Trusted, until they change:\n${bullets(all)}` : "This project has no file that needs trust."
  const commands = revoke ? [] : yield* trustedCommands
  const unasked = commands.length > 0 ? `\nThese commands may now leave the sandbox unasked:\n${bullets(commands)}` : ""
  return { trusted, checks, text: revoke ? "This project is no longer trusted." : granted + unasked }
})

export const run = ({ directory, ...flags }: Parsed<typeof trustFlags>) =>
  changeTrust(flags.revoke).pipe(
    Effect.flatMap(({ text, ...json }) => (flags.json ? printJson(json) : print(text))),
    Effect.provide(stateLayer(directory)),
  )
