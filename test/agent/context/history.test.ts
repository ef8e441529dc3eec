import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import * as Layer from "effect/Layer"
import { Conversation } from "../../../src/agent/context/Conversation.ts"
import { prefixTokens, tokensOf } from "../../../src/agent/context/size.ts"
import { compactNow } from "../../../src/agent/context/withinWindow.ts"
import { startsTask, wellFormed } from "../../../src/domain/Message.ts"
import { memoryStorage } from "../../../src/storage/memory.ts"
import { Storage } from "../../../src/storage/Storage.ts"
import { bareAgent, history } from "../support.ts"

const seeded = { seed: 6, numRuns: 100 }
const prefix = { system: "Be brief.", tools: [] }

const textUpTo = (times) =>
  fc
    .tuple(fc.constantFrom("", " ", "word ", "日本語", "😀", '"\n\\'), fc.nat(times))
    .map(([piece, count]) => piece.repeat(count))
/** Few ids, so that they repeat within a reply and across replies. */
const id = fc.constantFrom("a", "b", "c")
const messagesUpTo = (times) => {
  const text = textUpTo(times)
  const call = fc.record({
    id,
    name: fc.constant("write"),
    arguments: text.map((content) => JSON.stringify({ content })),
  })
  const result = (callId) =>
    fc.record({
      role: fc.constant("tool"),
      callId,
      name: fc.constantFrom("read", "skill", "todo"),
      text,
      failed: fc.boolean(),
    })
  const message = fc.oneof(
    fc.record({ role: fc.constant("user"), text: fc.nat().map((n) => `Task ${n}.`), steering: fc.boolean() }),
    fc.record({ role: fc.constant("assistant"), text, calls: fc.array(call, { maxLength: 3 }) }),
    { arbitrary: result(id), weight: 2 },
  )
  return fc
    .array(message, { maxLength: 40, size: "max" })
    .map((rest) => [{ role: "user", text: "The first task." }, ...rest])
}

const appendAll = (messages) => Effect.flatMap(Conversation, ({ append }) => Effect.forEach(messages, append))
const check = (...inputs) => {
  const body = inputs.pop()
  return fc.assert(
    fc.asyncProperty(...inputs, (...values) => Effect.runPromise(body(...values))),
    seeded,
  )
}

describe("any history, however broken", () => {
  it("is sent with one result a call, with no blank reply, and with all that the person said", () =>
    check(messagesUpTo(2), (messages) =>
      Effect.sync(() => {
        const sent = wellFormed(messages)
        const ids = (list) => list.flatMap(({ calls = [] }) => calls.map((call) => call.id))
        // Results may come in any order.
        let open = []
        for (const message of sent) {
          if (message.role === "tool") expect(open.splice(open.indexOf(message.callId) >>> 0, 1)).toHaveLength(1)
          else {
            expect(open).toEqual([])
            open = ids([message])
          }
        }
        expect(open).toEqual([])
        expect(ids(sent)).toEqual(ids(messages))
        expect(sent.filter(({ role }) => role === "user")).toEqual(messages.filter(({ role }) => role === "user"))
        expect(sent.filter(({ calls, text }) => calls?.length === 0 && text.trim() === "")).toEqual([])
        expect(wellFormed(sent)).toEqual(sent)
      }),
    ))

  it("is compacted to fit, with whole turns, whole characters, valid arguments and the person's words", () =>
    check(messagesUpTo(4000), fc.constantFrom(4096, 8192, 16_384), textUpTo(4000), (messages, contextWindow, summary) =>
      Effect.gen(function* () {
        yield* appendAll(messages)
        const changed = yield* compactNow(yield* Conversation, prefix)
        const after = changed ? yield* history : wellFormed(messages)
        expect(prefixTokens(prefix) + tokensOf(after)).toBeLessThanOrEqual(contextWindow * 0.75)
        expect(wellFormed(after)).toEqual(after)
        const all = after.map(({ text }) => text).join("\n")
        expect(all.isWellFormed()).toBe(true)
        for (const call of after.flatMap(({ calls = [] }) => calls))
          expect(JSON.parse(call.arguments)).toHaveProperty("content")
        expect(all).toContain("The first task.")
        expect(all).toContain(messages.findLast(startsTask).text)
      }).pipe(Effect.provide(bareAgent({ summary: () => summary }, [], { contextWindow }).layer)),
    ))

  it("comes back as it was after a resume, and but for the last line after a kill in mid-write", () =>
    check(messagesUpTo(3), fc.nat(40), fc.nat(), fc.constantFrom("", "\0\0\0"), (messages, rewriteAt, cut, padding) =>
      Effect.gen(function* () {
        const storage = yield* Storage
        const resumed = (effect) => Effect.provide(effect, Conversation.saved({ continue: true }))
        const states = []
        const id = yield* Effect.gen(function* () {
          const conversation = yield* Conversation
          for (const [index, message] of [messages[0], ...messages].entries()) {
            yield* index === rewriteAt + 1 ? conversation.rewrite([messages[0], message]) : conversation.append(message)
            states.push([...conversation.messages()])
          }
          return conversation.id
        }).pipe(Effect.provide(Conversation.saved()))
        expect(yield* resumed(history)).toEqual(states.at(-1))

        const file = `sessions/${id}/${(yield* storage.list(`sessions/${id}`)).at(-1)}`
        const text = (yield* storage.read(file)).trimEnd()
        const lastLine = text.length - text.lastIndexOf("\n") - 1
        yield* storage.write(file, `${text.slice(0, -1 - (cut % lastLine))}${padding}\n`)
        const next = { role: "user", text: "Go on." }
        yield* resumed(appendAll([next]))
        expect(yield* resumed(history)).toEqual([...states.at(-2), next])
      }).pipe(Effect.provide(Layer.merge(memoryStorage, bareAgent({}).layer))),
    ))
})
