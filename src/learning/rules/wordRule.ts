import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { parseJson } from "../../domain/json.ts"
import { MAX_RULE_LENGTH } from "../../domain/Knowledge.ts"
import { Settings } from "../../domain/Settings.ts"
import { clipMiddle, numbered, oneLine, paragraphs, tagged } from "../../domain/text.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Models } from "../../model/Models.ts"
import { tidyRule } from "../optimizer/learned.ts"

/** Something that the user typed, which may hold a rule. */
export interface Remark {
  readonly text: string
  readonly source: "correction" | "refusal" | "undo"
  /** What they had asked for before, as they typed it. */
  readonly request?: string | undefined
}

const request =
  /^(?:(?:ok(?:ay)?|great|good|nice|thanks|cool|now|next|then|also|and|please)\W+)*(?:add|fix|write|create|implement|update|rename|move|make|run|show|explain|find|list|read|check|commit|refactor|continue|go|try|what|where|how|which|can|could|does|is|are)\b/i
const cue =
  /\b(no|not|never|always|instead|rather|wrong|stop|avoid|only|must|should|prefer|we|our|here|every|any|all|whenever|future|forward|again|rule|convention|policy|style|remember|habit)\b|n['’]t\b|from now/i

/** Spares the model's call for a word or two, and for a plain request or question. */
export const mayHoldRule = ({ text, source }: Remark): boolean =>
  source !== "correction" || cue.test(text) || !(request.test(text) || /^[\w\s.,!?]{0,12}$/.test(text))

/** One small call, for a JSON object. A reply that holds none counts as no answer. */
export const askFor = Effect.fnUntraced(function* <A, I>(schema: Schema.Schema<A, I>, system: string, text: string) {
  const { mask } = yield* Secrets
  const role = (yield* Settings).reflection_model ? "reflection" : "summary"
  const messages = [{ role: "user", text: mask(text) } as const]
  const { message } = yield* (yield* Models).generate(role, { system, messages, tools: [] })
  const json = parseJson(message.text.slice(message.text.indexOf("{"), message.text.lastIndexOf("}") + 1))
  return Option.getOrUndefined(Option.flatMap(json, Schema.decodeUnknownOption(schema)))
})

const orNull = <A, I>(schema: Schema.Schema<A, I>) => Schema.optional(Schema.NullOr(schema))
const Wording = Schema.Struct({
  rule: orNull(Schema.String),
  contradicts: orNull(Schema.Union(Schema.Number, Schema.NumberFromString)),
})

const wordingPrompt = `A user is talking to a coding agent. Decide whether their message shows a lasting rule: something that they will want on later, unrelated tasks in this repository too, such as a tool, a convention, or a thing never to do.
These are not rules: a new request, a question, a bug report, a choice about this one change, an exception for now, and what the rules in force say already.
Word a rule as one short imperative sentence that stands alone, in the user's language. Add nothing that they did not say.
Reply with one JSON object: {"rule": "…" or null, "contradicts": the number of a rule in force that cannot hold beside it, or null}`

const contradictionPrompt = `A user has given a coding agent a new rule. Decide whether one of the rules in force cannot hold beside it.
Reply with one JSON object: {"contradicts": that rule's number, or null}`

const inForce = (rules: ReadonlyArray<string>) => tagged("rules_in_force", numbered(rules))

const occasions = {
  correction: "",
  refusal: "The user has just refused something that the agent asked to do, with this reason.",
  undo: "The user has just undone the agent's last change.",
}

const bare = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "")

/**
 * The rule in a remark, if it has a new one, with the rule that it contradicts. The model sees only what the user
 * typed and the rules in force, so nothing that the agent read or wrote can shape a rule.
 */
export const wordRule = Effect.fn("wordRule")(function* (remark: Remark, rules: ReadonlyArray<string>) {
  const answer = yield* askFor(
    Wording,
    wordingPrompt,
    paragraphs(
      inForce(rules),
      tagged("their_earlier_request", oneLine(remark.request ?? "", 500)),
      occasions[remark.source],
      tagged("message", clipMiddle(remark.text, 2000)),
    ),
  )
  const text = tidyRule(answer?.rule ?? "")
  if (["", "null", "none", ...rules.map(bare)].includes(bare(text)) || text.length > MAX_RULE_LENGTH) return undefined
  return { text, replaces: rules[(answer?.contradicts ?? 0) - 1] }
})

/** The one of the other rules that a new one contradicts, if any. */
export const findContradicted = Effect.fn("findContradicted")(function* (text: string, others: ReadonlyArray<string>) {
  if (others.length === 0) return undefined
  const answer = yield* askFor(Wording, contradictionPrompt, paragraphs(inForce(others), tagged("new_rule", text)))
  return others[(answer?.contradicts ?? 0) - 1]
})
