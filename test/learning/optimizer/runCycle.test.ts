import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type Answer, Backend, OutOfMoney } from "../../../src/learning/optimizer/strategy/Backend.ts"
import { initialState, LearningState } from "../../../src/learning/optimizer/strategy/LearningState.ts"
import { cycle, fakeBackend, fenced, ignoresLessons, lesson, needsLesson, recorded } from "./fakeBackend.ts"

const tasks = recorded(30, needsLesson)

describe.each(["lessons", "gepa"] as const)("%s", (strategy) => {
  it.effect("promotes a lesson that helps, with paired evidence", () =>
    Effect.gen(function* () {
      const { outcome } = yield* cycle(fakeBackend(needsLesson).backend, { strategy, tasks })
      expect(outcome).toMatchObject({ _tag: "Promoted", lessons: [lesson] })
      const evidence = outcome._tag === "Promoted" ? outcome.evidence : undefined
      expect(evidence?.low).toBeGreaterThan(0)
      if (strategy === "lessons") expect(evidence).toMatchObject({ difference: 2 / 3, tasks: 30, replays: 150 })
    }),
  )

  it.effect("finds no gain where lessons change nothing", () =>
    Effect.gen(function* () {
      const { outcome } = yield* cycle(fakeBackend(ignoresLessons).backend, { strategy, tasks })
      expect(outcome._tag).toBe("NoGain")
    }),
  )

  it.effect("does not promote lessons that only fix the tasks they came from", () =>
    Effect.gen(function* () {
      const memorise = (prompt: string) => fenced(prompt.match(/\[t\d+\]/g) ?? [])
      const { backend, replays } = fakeBackend((id, lessons) => Number(lessons.includes(`[${id}]`)), memorise)
      const { outcome } = yield* cycle(backend, { strategy, tasks: recorded(30, () => 0) })
      expect(replays.some(({ lessons }) => lessons.length > 0)).toBe(true)
      expect(outcome._tag).toBe("NoGain")
    }),
  )

  it.effect("never reads a provider failure or an unfair live run as a bad score", () =>
    Effect.gen(function* () {
      const { backend } = fakeBackend(() => 1)
      const replay: typeof backend.replay = (call) =>
        call.lessons.length > 0 ? backend.replay(call) : Effect.succeedNone
      const live = { score: 0, feedback: "Failed.", comparable: false, lessons: [] }
      const unfair = tasks.map((task, index) => ({
        ...task,
        live: index % 2 === 0 ? live : { ...live, comparable: true, lessons: ["An older lesson."] },
      }))
      const { outcome } = yield* cycle({ ...backend, replay }, { strategy, tasks: unfair })
      expect(outcome._tag).not.toBe("Promoted")
    }),
  )

  it.effect("keeps to any budget with any number of tasks, and never repeats a key", () =>
    Effect.gen(function* () {
      for (const mode of ["once", "lifelong"] as const)
        for (const count of [0, 4, 11, 2000])
          for (const budget of [0, 7, 31, 110]) {
            const { backend, replays, prompts } = fakeBackend(needsLesson)
            const state = { ...initialState, draft: ["A draft."] }
            const result = yield* cycle(backend, { mode, strategy, state, budget, tasks: recorded(count, needsLesson) })
            expect(replays.length).toBeLessThanOrEqual(budget)
            expect(result.usage).toEqual({ replays: replays.length, reflections: prompts.length })
            expect(new Set([...replays, ...prompts].map(({ key }) => key)).size).toBe(replays.length + prompts.length)
            expect(result.outcome._tag === "TooFewTasks").toBe(count < 5)
          }
    }),
  )

  it.effect("resumes from a journal after money runs out, paying for nothing twice", () =>
    Effect.gen(function* () {
      const whole = yield* cycle(fakeBackend(needsLesson).backend, { strategy, tasks })

      const { backend, replays, prompts } = fakeBackend(needsLesson)
      let money = 40
      const journalled = <Call extends { key: string }, A>(ask: (call: Call) => Answer<A>) => {
        const journal = new Map<string, Option.Option<A>>()
        return Effect.fnUntraced(function* (call: Call) {
          const known = journal.get(call.key)
          if (known) return known
          if (money-- <= 0) return yield* new OutOfMoney()
          // Paid calls finish after journalled ones, so the second run sees answers in another order.
          const answer = yield* Effect.zipLeft(ask(call), Effect.yieldNow())
          journal.set(call.key, answer)
          return answer
        })
      }
      const metered = Backend.of({
        ...backend,
        replay: journalled(backend.replay),
        reflect: journalled(backend.reflect),
      })

      const stopped = yield* cycle(metered, { strategy, tasks })
      expect(stopped).toMatchObject({ finished: false, state: initialState, outcome: { _tag: "NotProvenYet" } })
      money = Number.POSITIVE_INFINITY
      expect(yield* cycle(metered, { strategy, tasks })).toEqual(whole)
      expect({ replays: replays.length, reflections: prompts.length }).toEqual(whole.usage)
    }),
  )

  it.effect("shows reflection the pinned lessons and the unreplayable tasks, and replays neither", () =>
    Effect.gen(function* () {
      const { backend, replays, prompts } = fakeBackend(needsLesson, () => fenced(["Use tabs.", lesson]))
      const lost = recorded(1, () => 0, 99).map((task) => ({ ...task, replayable: false }))
      const { outcome } = yield* cycle(backend, { strategy, pinned: ["Use tabs."], tasks: [...tasks, ...lost] })
      expect(outcome).toMatchObject({ lessons: [lesson] })
      expect(prompts.some(({ prompt }) => prompt.includes("Use tabs.") && prompt.includes("[t99]"))).toBe(true)
      expect(replays.map(({ taskId }) => taskId)).not.toContain("t99")
    }),
  )

  it.effect("promotes over several lifelong cycles, through stored state", () =>
    Effect.gen(function* () {
      const stored = Schema.parseJson(LearningState)
      const tags = Effect.fnUntraced(function* (model: typeof needsLesson) {
        let json = yield* Schema.encode(stored)(initialState)
        const seen: Array<string> = []
        for (let from = 0; from < 50 && !seen.includes("Promoted"); from += 10) {
          const input = { strategy, budget: 50, state: yield* Schema.decode(stored)(json) }
          const result = yield* cycle(fakeBackend(model).backend, {
            ...input,
            mode: "lifelong",
            tasks: recorded(10, model, from),
          })
          json = yield* Schema.encode(stored)(result.state)
          seen.push(result.outcome._tag)
        }
        return seen
      })
      const helped = yield* tags(needsLesson)
      expect([helped[0], helped.at(-1)]).toEqual(["NotProvenYet", "Promoted"])
      expect(yield* tags(ignoresLessons)).not.toContain("Promoted")
    }),
  )
})

describe("cross-validation", () => {
  it.effect("never replays a task with a lesson that came from it", () =>
    Effect.gen(function* () {
      const { backend, replays } = fakeBackend(
        () => 0,
        (prompt) => fenced(prompt.match(/\[t\d+\]/g) ?? []),
      )
      yield* cycle(backend, { tasks: recorded(30, () => 0) })
      const drafted = replays.filter(({ lessons }) => lessons.length > 0)
      expect(new Set(drafted.map(({ taskId }) => taskId)).size).toBe(30)
      expect(drafted.filter(({ taskId, lessons }) => lessons.includes(`[${taskId}]`))).toEqual([])
    }),
  )

  it.effect("stops paying once the drafts are not ahead after two passes", () =>
    Effect.gen(function* () {
      const { usage } = yield* cycle(fakeBackend(ignoresLessons).backend, { tasks })
      expect(usage.replays).toBe(120)
    }),
  )
})

describe("a lifelong draft", () => {
  const input = { mode: "lifelong", budget: 50, tasks: recorded(10, () => 1) } as const

  it.effect("loses its evidence when the lessons in use change under it", () =>
    Effect.gen(function* () {
      const trials = Array.from({ length: 10 }, () => ({ difference: 1, replays: 1, at: 0 }))
      const state = { ...initialState, draft: [lesson], trials }
      const result = yield* cycle(fakeBackend(() => 1).backend, { ...input, state, lessons: ["Rolled back to."] })
      expect(result).toMatchObject({ outcome: { _tag: "NoGain" }, state: { draft: ["Rolled back to."], trials: [] } })
    }),
  )

  it.effect("is dropped when it does harm, and its record is kept", () =>
    Effect.gen(function* () {
      const { backend } = fakeBackend((_, lessons) => Number(lessons.length === 0))
      const { state } = yield* cycle(backend, { ...input, state: { ...initialState, draft: [lesson] } })
      expect(state.draft).toEqual([])
      expect(state.trials).toHaveLength(10)
    }),
  )
})
