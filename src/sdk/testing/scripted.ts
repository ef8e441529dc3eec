import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import { ProviderError } from "../../domain/errors.ts"
import { parseJson } from "../../domain/json.ts"
import type { CustomModel, CustomReply, Role, Verdict } from "../../domain/public.ts"
import { customModelLayer, replyParts as partsOf } from "../../model/custom.ts"
import type { ModelRequest } from "../../model/Provider.ts"

export type ScriptedCall = NonNullable<CustomReply["calls"]>[number]

export type ScriptedReply = string | ProviderError | CustomReply

/** Replies in order, or a function that makes each one. */
export type Script = ReadonlyArray<ScriptedReply> | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>)

export const call = (name: string, input: unknown): { readonly calls: ReadonlyArray<ScriptedCall> } => ({
  calls: [{ name, arguments: input }],
})

/** A reply of the judge. Unless `criteria` are given, `scriptedModel` reports each of the task's as it should be. */
export const verdict = (score: number, rest: Partial<Verdict> = {}): string =>
  JSON.stringify({ score, critique: `Scored ${score}.`, suggestions: [], ...rest })

const withCriteria = (reply: string, { messages }: ModelRequest): string => {
  const given = Option.getOrUndefined(parseJson(reply))
  if (!Predicate.isRecord(given)) return reply
  const listed = (kind: string) =>
    (
      new RegExp(`<${kind}_criteria>\n- (.*?)\n</${kind}_criteria>`, "s")
        .exec(messages[0]?.text ?? "")?.[1]
        ?.split("\n- ") ?? []
    ).map((criterion) => ({ criterion, met: kind === "success", evidence: "" }))
  return JSON.stringify({ criteria: [...listed("success"), ...listed("failure")], ...given })
}

/** Plays a script. Running out of replies is a failure, so that a test notices a call that it did not expect. */
export const playScript = (script: Script = []): ((request: ModelRequest) => Promise<ScriptedReply>) => {
  let next = 0
  return async (request) =>
    typeof script === "function"
      ? script(request)
      : (script[next++] ?? new ProviderError({ kind: "final", message: "The script has no more replies." }))
}

const asReply = (reply: string | CustomReply): CustomReply => (typeof reply === "string" ? { text: reply } : reply)

export const replyParts = (reply: string | CustomReply) => partsOf(asReply(reply))

/**
 * A model that follows a script for each role, and records what it was asked. Give it to the Promise API as
 * `model`, or provide its `layer`.
 */
export const scriptedModel = (
  scripts: Partial<Record<Role, Script>>,
  options: { readonly costPerCall?: number; readonly contextWindow?: number } = {},
) => {
  const requests: Record<Role, Array<ModelRequest>> = {
    agent: [],
    judge: [],
    reflection: [],
    summary: [],
    escalation: [],
  }
  const players = Record.map(requests, (_, role) => playScript(scripts[role]))
  const model: CustomModel = {
    id: "scripted/model",
    contextWindow: options.contextWindow,
    reply: async (request: ModelRequest, { role }) => {
      requests[role].push(request)
      const reply = await players[role](request)
      if (reply instanceof Error) throw reply
      const whole = role === "judge" && typeof reply === "string" ? withCriteria(reply, request) : reply
      return { cost: options.costPerCall ?? 0, ...asReply(whole) }
    },
  }
  return { ...model, requests, layer: customModelLayer(model) }
}
