import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Option from "effect/Option"
import { oneLine } from "../../domain/text.ts"
import { noUsage, type Usage } from "../../domain/Usage.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Meter } from "../../model/Meter.ts"
import { isSmallModel } from "../../model/ModelSource.ts"
import { Models } from "../../model/Models.ts"
import { totalTokens } from "../replay/estimate.ts"
import type { Answer, Unit } from "./OptimizerState.ts"
import { minReflections, type ReflectionLimits } from "./strategy/Backend.ts"
import { type Lessons, parseLessons } from "./strategy/lessonList.ts"
import { reflectionSystem, replySchema } from "./strategy/prompts.ts"

/** In characters. A small model loses the thread of a long prompt, and on a CPU takes minutes to read it. */
const promptLengths = { least: 4000, small: 7000, most: 48_000 }
/** Code and diffs take more tokens than prose does. */
const CHARACTERS_PER_TOKEN = 3
const WINDOW_SHARE = 0.6
const REPLY_TOKENS = 300

/** The reflection model: how to ask it, and what it may still spend of its allowance, in `unit`. */
export const makeReflector = Effect.fnUntraced(function* (unit: Unit) {
  const models = yield* Models
  const { screen } = yield* Secrets
  const model = yield* models.modelFor("reflection")
  const isSmall = yield* isSmallModel(model)
  const account = { allowance: 0, spent: 0, calls: 0 }

  const forecast = (promptLength: number) => {
    const usage: Usage = { ...noUsage, input: Math.ceil(promptLength / CHARACTERS_PER_TOKEN), output: REPLY_TOKENS }
    if (unit === "tokens") return Effect.succeed(totalTokens(usage))
    return Effect.map(model.cost(usage), (cost) => cost ?? model.assumedCost?.(usage) ?? 0)
  }

  /** Prompts are made shorter before the calls become fewer than a cycle needs. */
  const limitTo = Effect.fnUntraced(function* (allowance: number) {
    account.allowance = allowance
    const inWindow = Math.floor(WINDOW_SHARE * CHARACTERS_PER_TOKEN * (yield* model.contextWindow))
    const most = Math.min(inWindow, isSmall ? promptLengths.small : promptLengths.most)
    const [fixed, full] = [yield* forecast(0), yield* forecast(most)]
    const share = full > fixed ? (allowance / minReflections - fixed) / (full - fixed) : 1
    const promptLength = Math.floor(
      Num.clamp(share * most, { minimum: Math.min(most, promptLengths.least), maximum: most }),
    )
    const each = yield* forecast(promptLength)
    const paidFor = each > 0 ? Math.floor((allowance - account.spent) / each) : Number.POSITIVE_INFINITY
    return { promptLength, calls: Math.max(minReflections - account.calls, paidFor) } satisfies ReflectionLimits
  })

  /** Makes a call unless it would pass the allowance. The first few are always made, or the replays would be wasted. */
  const withinAllowance = Effect.fnUntraced(function* <E>(prompt: string, call: Effect.Effect<Answer, E>) {
    const likely = yield* forecast(prompt.length)
    if (account.calls >= minReflections && account.spent + likely > account.allowance) return undefined
    account.calls++
    account.spent += likely
    const answer = yield* call
    account.spent += (answer[unit] ?? likely) - likely
    return answer
  })

  const ask = Effect.fnUntraced(function* (prompt: string, lessons: Lessons) {
    // Left alone, a small model thinks or repeats itself for minutes.
    const maxTokens = REPLY_TOKENS + Math.ceil(lessons.join().length / CHARACTERS_PER_TOKEN)
    const { message, reason } = yield* models.generate("reflection", {
      system: reflectionSystem,
      messages: [{ role: "user", text: yield* screen(prompt) }],
      tools: [],
      replySchema: isSmall ? boundedSchema(lessons) : replySchema,
      ...(isSmall && { effort: "low", temperature: 0.3, maxTokens }),
    })
    const text = message.text || (message.calls[0]?.arguments ?? "")
    const { usage, cost } = (yield* Meter).totals()
    const spent = { tokens: totalTokens(usage), dollars: cost ?? undefined }
    if (reason !== "length" && Option.isSome(parseLessons(text))) return { text, ...spent }
    const fault = reason === "length" ? "was cut off at the output limit" : "was no list of lessons"
    const why = `A reply of the reflection model, ${model.id}, ${fault}: "${oneLine(text, 80)}"`
    return { text: why, failed: true, malformed: true, ...spent }
  }, Meter.within({}))

  return { id: model.id, limitTo, withinAllowance, ask }
})

/** A small model adds a few lessons at a time, so that its reply ends before the cap. */
const boundedSchema = (lessons: Lessons) => ({
  ...replySchema,
  properties: { lessons: { ...replySchema.properties.lessons, maxItems: lessons.length + 3 } },
})
