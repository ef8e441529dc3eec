import * as Predicate from "effect/Predicate"
import { ProviderError } from "../domain/errors.ts"
import { isShallow } from "../domain/json.ts"
import { noUsage } from "../domain/Usage.ts"
import type { ReplyPart } from "./Provider.ts"

// Readers trust their format's types. What a server really sent is checked here, once for all of them.

export const MAX_CALLS = 1000

export const garbled = (what: string): ProviderError =>
  new ProviderError({ kind: "transient", message: `The server sent a garbled event (${what}).` })

export const tooManyCalls = (): ProviderError => garbled(`over ${MAX_CALLS} tool calls in one reply`)

const isCount = (value: unknown) => Number.isSafeInteger(value) && Number(value) >= 0

/**
 * The part, fit to be stored. Figures that make no sense are dropped, and then estimated: one would otherwise
 * spoil the task's totals, and with them the cost limit.
 */
export const validatePart = (part: ReplyPart): ReplyPart | ProviderError => {
  if (part.type === "call")
    return [part.id, part.name, part.arguments].every(Predicate.isString) ? part : garbled("a tool call is not text")
  if (part.type !== "finish") return Predicate.isString(part.delta) ? part : garbled("the reply is not text")
  const { usage = noUsage, cost, native } = part
  return {
    ...part,
    usage: Object.values(usage).every(isCount) ? part.usage : undefined,
    cost: Number.isFinite(cost) && Number(cost) >= 0 ? cost : undefined,
    native: isShallow(native) ? native : undefined,
  }
}
