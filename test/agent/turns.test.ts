import { describe, expect, it } from "@effect/vitest"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { Conversation } from "../../src/agent/context/Conversation.ts"
import { LimitReached } from "../../src/domain/errors.ts"
import { call } from "../../src/sdk/testing/scripted.ts"
import { bareAgent, calls, expectPaired, fakeTool, history, say } from "./support.ts"

const results = (messages) => messages.filter(({ role }) => role === "tool").map(({ text }) => text)

describe("a reply's calls", () => {
  it.effect("run side by side while they read, and one by one, after the snapshot, when they change", () => {
    const log = []
    const step = ({ id, pauses = 1 }) =>
      Effect.gen(function* () {
        log.push(`+${id}`)
        yield* Effect.repeatN(Effect.yieldNow(), pauses)
        log.push(`-${id}`)
        return id
      })
    const reply = calls(
      ["look", { id: "a", pauses: 20 }],
      ["look", { id: "b" }],
      ["change", { id: "c", pauses: 20 }],
      ["change", { id: "d" }],
      ["look", { id: "e" }],
    )
    const { layer } = bareAgent({ agent: [reply, "Done."] }, [fakeTool("look", step), fakeTool("change", step, false)])
    return Effect.gen(function* () {
      yield* say("Go.", { beforeChange: Effect.sync(() => log.push("snapshot")) })
      expect(log.join(" ")).toBe("+a +b -b -a snapshot +c -c snapshot +d -d +e -e")
      expect(results(yield* history)).toEqual(["a", "b", "c", "d", "e"])
    }).pipe(Effect.provide(layer))
  })

  it.effect("each get exactly one result when interrupted, and what had finished is kept", () =>
    Effect.gen(function* () {
      const hanging = yield* Deferred.make()
      const hang = () =>
        Effect.yieldNow().pipe(
          Effect.repeatN(20),
          Effect.andThen(Deferred.succeed(hanging, 0)),
          Effect.andThen(Effect.never),
        )
      const tools = [fakeTool("hang", hang), fakeTool("look", () => "seen"), fakeTool("change", () => "changed", false)]
      const { layer, events, requests } = bareAgent({ agent: [calls(["hang"], ["look"], ["change"]), "Back."] }, tools)
      yield* Effect.gen(function* () {
        const fiber = yield* Effect.fork(say("Go."))
        yield* hanging
        yield* Fiber.interrupt(fiber)
        expectPaired(yield* history)
        expect(results(yield* history)).toEqual([
          expect.stringMatching(/^Interrupted/),
          "seen",
          expect.stringMatching(/^Interrupted/),
        ])
        expect(yield* say("Again.")).toBe("Back.")
      }).pipe(Effect.provide(layer))
      expectPaired(requests.agent[1].messages)
      const named = (type) => events.filter((event) => event.type === type).map(({ name }) => name)
      expect(named("tool_result").sort()).toEqual(named("tool_call").sort())
    }),
  )

  it.effect("each get a result when one of them ends the task", () => {
    const stop = fakeTool("stop", () => Effect.fail(new LimitReached({ message: "Out of money." })))
    const { layer } = bareAgent({ agent: [calls(["stop"], ["stop"])] }, [stop])
    return Effect.gen(function* () {
      expect((yield* Effect.flip(say("Go."))).message).toBe("Out of money.")
      expectPaired(yield* history)
    }).pipe(Effect.provide(layer))
  })

  it.effect.each(['{"path": "a', ""])("do not run when cut off at %j", (written) => {
    const ran = []
    const save = fakeTool("save", (input) => String(ran.push(input)), false)
    const { layer } = bareAgent({ agent: [{ ...call("save", written), reason: "length" }, "Sorry."] }, [save])
    return Effect.gen(function* () {
      yield* say("Go.")
      expect(ran).toEqual([])
      expect(results(yield* history)[0]).toContain("cut off")
    }).pipe(Effect.provide(layer))
  })
})

describe("repetition", () => {
  it.effect.each([1, 2, 3])("of a cycle of %i gets a warning, then stops the run", (period) => {
    let turn = 0
    const { layer, requests } = bareAgent({ agent: () => call("look", { at: turn++ % period }) }, [
      fakeTool("look", () => "same"),
    ])
    return Effect.gen(function* () {
      expect((yield* Effect.flip(say("Go."))).message).toContain("repeated itself")
      expect(requests.agent).toHaveLength(5 * period)
      expect(requests.agent[3 * period].messages.at(-1).text).toContain("You are repeating")
    }).pipe(Effect.provide(layer))
  })

  it.effect("is not polling, where the results differ", () => {
    let polls = 0
    const { layer } = bareAgent({ agent: () => (polls < 12 ? call("poll", {}) : "Ready.") }, [
      fakeTool("poll", () => `${++polls}`),
    ])
    return Effect.map(Effect.provide(say("Go."), layer), (answer) => expect(answer).toBe("Ready."))
  })
})

describe("a reply without calls", () => {
  const look = fakeTool("look", ({ at }) => `saw ${at}`)

  it.effect("has whole call markup run", () => {
    const markup = 'Let me see.\n<tool_call>\n{"name": "look", "arguments": {"at": "x"}}\n</tool_call>'
    return Effect.gen(function* () {
      expect(yield* say("Go.")).toBe("Done.")
      expect(results(yield* history)).toEqual(["saw x"])
    }).pipe(Effect.provide(bareAgent({ agent: [markup, "Done."] }, [look]).layer))
  })

  it.effect.each([
    ['<tool_call>{"name": "look", "arguments": {"at": "x"', "came as text"],
    ['<tool_call>{"name": "other", "arguments": {}}</tool_call>', "came as text"],
    ["<function=look>", "came as text"],
    [" \n", "was empty"],
    [{ text: "The answer is", reason: "length" }, "cut off"],
  ])("is no answer if it is %j", ([reply, nudge]) => {
    const { layer, requests } = bareAgent({ agent: [reply, "Done.", reply, reply, reply] }, [look])
    return Effect.gen(function* () {
      expect(yield* say("Go.")).toBe("Done.")
      expect(requests.agent[1].messages.at(-1).text).toContain(nudge)
      expect(requests.agent[1].messages.every(({ text }) => text.trim() !== "")).toBe(true)
      expect((yield* Effect.flip(say("More.")))._tag).toBe("LimitReached")
      expect(results(yield* history)).toEqual([])
    }).pipe(Effect.provide(layer))
  })

  it.effect("is an answer if it only quotes markup", () => {
    const answer = "Qwen writes `<tool_call>`:\n```\n<tool_call>{}</tool_call>\n```"
    const { layer } = bareAgent({ agent: [answer] }, [look])
    return Effect.map(Effect.provide(say("Go."), layer), (given) => expect(given).toBe(answer))
  })
})

describe("steering", () => {
  it.effect("joins after the results, and reopens an answer that was under way", () => {
    let steer = null
    const replies = [call("look", {}), "Done.", "Done, with tabs."]
    const typed = ["Use spaces.", "No, tabs."]
    const agent = () => {
      if (typed.length > 0) steer(typed.shift())
      return replies.shift()
    }
    const { layer, requests } = bareAgent({ agent }, [fakeTool("look", () => "seen")])
    return Effect.gen(function* () {
      steer = (yield* Conversation).steer
      expect(yield* say("Go.")).toBe("Done, with tabs.")
      const sent = requests.agent[2].messages.map(({ text }) => text)
      expect(sent).toEqual(["Go.", "", "seen", "Use spaces.", "Done.", "No, tabs."])
      expect((yield* Conversation).takeSteering()).toEqual([])
    }).pipe(Effect.provide(layer))
  })
})
