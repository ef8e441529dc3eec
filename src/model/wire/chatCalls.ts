import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { parseJson } from "../../domain/json.ts"
import { MAX_CALLS, tooManyCalls } from "../validatePart.ts"

/** A piece of a tool call in Chat Completions. Servers vary in the type of every field, and in which they send. */
export interface CallDelta {
  index?: unknown
  id?: unknown
  function?: { name?: unknown; arguments?: unknown } | null
  /** Gemini's signature, which it wants back on the same call. */
  extra_content?: unknown
}

interface Call {
  readonly index: string
  id: string
  name: string
  arguments: string
  extra?: unknown
}

const asText = (value: unknown): string =>
  typeof value === "string" ? value : Predicate.isNullable(value) ? "" : JSON.stringify(value)

const isWhole = (json: string) => json.trimEnd().endsWith("}") && Option.isSome(parseJson(json))

/** Some servers encode the arguments twice, or write `null` for none. */
const unwrapped = (json: string): string => {
  const inner = /^\s*("|null)/.test(json) ? Option.getOrElse(parseJson(json), () => json) : json
  return asText(inner)
}

/** Puts one reply's calls together from their pieces. */
export const makeCallJoiner = () => {
  const calls: Array<Call> = []

  /**
   * The call that a piece belongs to, or none where it starts one. Neither index nor id can be relied on: some
   * servers give every call the same one, or none, and others give every piece a new id.
   */
  const ownerOf = (piece: Call): Call | undefined => {
    const atIndex = calls.filter(({ index }) => piece.index === "" || index === piece.index)
    const withId = (among: Array<Call>) => among.findLast(({ id }) => id !== "" && id === piece.id)
    const last = withId(atIndex) ?? atIndex.at(-1) ?? (piece.name === "" ? withId(calls) : undefined)
    if (!last?.name) return last
    const hasNewId = piece.id !== "" && last.id !== "" && piece.id !== last.id
    if (piece.name === "") return hasNewId && piece.arguments === "" && isWhole(last.arguments) ? undefined : last
    if (hasNewId) return undefined
    const isRepeat = piece.id !== "" && piece.name === last.name && piece.arguments === last.arguments
    const isNew = piece.name !== last.name || /^\s*\{/.test(piece.arguments)
    return isNew && !isRepeat && isWhole(last.arguments) ? undefined : last
  }

  const add = (delta: CallDelta | null) => {
    const piece: Call = {
      index: asText(delta?.index),
      id: asText(delta?.id),
      name: asText(delta?.function?.name),
      arguments: asText(delta?.function?.arguments),
      extra: delta?.extra_content,
    }
    const call = ownerOf(piece)
    if (!call) {
      if (calls.push(piece) > MAX_CALLS) throw tooManyCalls()
      return
    }
    call.id ||= piece.id
    call.extra ??= piece.extra
    // A name may come in pieces, or whole on each.
    if (piece.name !== call.name) call.name += piece.name
    // `{}` may stand in until the arguments come, and the last piece may repeat them whole.
    const replaces = call.arguments === "{}" || (call.arguments === piece.arguments && isWhole(piece.arguments))
    if (piece.arguments !== "") call.arguments = (replaces ? "" : call.arguments) + piece.arguments
  }

  const joined = () =>
    calls
      .filter((call) => call.name !== "" || call.arguments !== "")
      .map(({ id, name, arguments: json, extra }) => ({ id, name, arguments: unwrapped(json), extra }))

  return { add, joined }
}
