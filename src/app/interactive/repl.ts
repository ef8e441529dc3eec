import * as Effect from "effect/Effect"
import type { TaskFlags } from "../cli/flags.ts"
import { isUserThere } from "../cli/terminalUser.ts"
import { converse } from "./converse.ts"
import { showAsJson, showAsLines } from "./lineOutput.ts"
import { openLines, openPrompt } from "./linePrompt.ts"

/** Gives an effect that reads the next line of what is piped in, or undefined at its end. */
const openScript = Effect.map(openLines({ crlfDelay: Number.POSITIVE_INFINITY }), (lines) => {
  const iterator = lines[Symbol.asyncIterator]()
  return Effect.promise(async (): Promise<string | undefined> => (await iterator.next()).value)
})

export const run = (flags: TaskFlags) => {
  const { json } = flags
  const script = Effect.map(openScript, (nextLine) => ({ nextLine, show: json ? showAsJson : showAsLines() }))
  return converse(flags, isUserThere() && !json ? openPrompt : script)
}
