import { StringDecoder } from "node:string_decoder"
import * as Effect from "effect/Effect"
import { emit } from "../../domain/Event.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Caller } from "../AgentRun.ts"

const EVERY_MS = 100
/** Of a flood, only this much of the end is shown at a time, or kept. */
const TAIL_CHARACTERS = 8000
/** More bytes than those characters can take. */
const TAIL_BYTES = 4 * TAIL_CHARACTERS

/** Whole lines only, as half of a secret would not be masked. */
const tailOf = (text: string): string =>
  text.length <= TAIL_CHARACTERS ? text : `[…]\n${text.slice(-TAIL_CHARACTERS).replace(/^[^\r\n]*[\r\n]?/, "")}`

/**
 * Shows a command's output as `tool_output` events for as long as the scope lasts, and leaves its end with the caller
 * for the case of an interrupt. Gives the listener for `Shell.run`.
 */
export const liveOutput = Effect.gen(function* () {
  const caller = yield* Caller
  if (!caller) return undefined
  const { mask } = yield* Secrets
  const decoder = new StringDecoder()
  let [all, unshown] = ["", ""]

  // Chunks are decoded only when they are shown: of a flood, most never are.
  const chunks: Array<Buffer> = []
  let size = 0
  const decodeChunks = () => {
    const text = decoder.write(Buffer.concat(chunks.splice(0)))
    size = 0
    all = tailOf(all + text)
    unshown = tailOf(unshown + text)
  }

  const show = Effect.suspend(() => {
    decodeChunks()
    const end = Math.max(unshown.lastIndexOf("\n"), unshown.lastIndexOf("\r")) + 1
    const delta = mask(unshown.slice(0, end))
    unshown = unshown.slice(end)
    return delta ? emit({ type: "tool_output", id: caller.callId, delta }) : Effect.void
  })
  yield* Effect.forkScoped(Effect.forever(Effect.delay(show, EVERY_MS)))
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      decodeChunks()
      caller.keepIfInterrupted?.(mask(all))
    }),
  )

  return (chunk: Buffer) => {
    chunks.push(chunk)
    size += chunk.length
    while (size - (chunks[0]?.length ?? 0) > TAIL_BYTES) size -= chunks.shift()?.length ?? 0
  }
})
