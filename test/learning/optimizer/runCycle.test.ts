import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type Answer, Backend, Stopped } from "../../../src/learning/optimizer/strategy/Backend.ts"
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
      if (strategy === "lessons")
        expect(evidence).toMatchObject({ wonBy: "passes", tasks: 30, heldOut: { difference: 2 / 3 } })
    }),
  )

  it.effect("promotes the very list that the gate replayed, however reflection keeps rewording it", () =>
    Effect.gen(function* () {
      let asked = 0
      const reply = () => fenced([lesson, `Wording ${Math.floor(asked++ / 5)}.`])
      const { backend, replays } = fakeBackend(needsLesson, reply)
      const { outcome, draft } = yield* cycle(backend, { strategy, tasks })
      const atGate = replays.filter(({ key, lessons }) => key.includes("/gate/") && lessons.length > 0)
      expect(outcome).toMatchObject({ _tag: "Promoted", lessons: draft })
      expect(new Set(atGate.map(({ lessons }) => lessons.join()))).toEqual(new Set([draft.join()]))
    }),
  )

  it.effect("counts near copies as one task, and holds them out together", () =>
    Effect.gen(function* () {
      const groupOf = (id: string) => `g${Number(id.slice(1)) % 12}`
      const copies = recorded(36, () => 0).map((task) => ({ ...task, group: groupOf(task.id) }))
      const memorise = (prompt: string) =>
        fenced(
          (prompt.match(/t\d+(?=\])|^- g\d+/gm) ?? []).map((id) => (id.startsWith("t") ? groupOf(id) : id.slice(2))),
        )
      const { backend } = fakeBackend((id, lessons) => Number(lessons.includes(groupOf(id))), memorise)
      const { outcome } = yield* cycle(backend, { strategy, tasks: copies })
      expect(outcome._tag).toBe("NoGain")
      expect(outcome.evidence?.tasks ?? 0).toBeLessThanOrEqual(12)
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
            const state = { ...initialState, tasksSeen: 10, draftAge: 10, draft: ["A draft."] }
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
          if (money-- <= 0) return yield* new Stopped()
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
      expect(replays.filter(({ key }) => key.includes("gate"))).toEqual([])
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

  it.effect("replays nothing where every task passed and reflection finds no waste", () =>
    Effect.gen(function* () {
      const { backend, prompts } = fakeBackend(
        () => 1,
        () => fenced([]),
      )
      const { outcome, usage } = yield* cycle(backend, { tasks: recorded(30, () => 1) })
      expect([outcome._tag, usage.replays]).toEqual(["NoGain", 0])
      expect(prompts[0].prompt).toContain("Passed.")
    }),
  )

  it.effect("makes four reflection calls where it can afford no more", () =>
    Effect.gen(function* () {
      const limitReflection = () => Effect.succeed({ calls: 4, promptLength: 7000 })
      const { outcome, usage } = yield* cycle(
        { ...fakeBackend(needsLesson).backend, limitReflection },
        { tasks, budget: 80 },
      )
      expect([outcome._tag, usage.reflections]).toEqual(["Promoted", 4])
    }),
  )
})

describe("a lifelong draft", () => {
  const input = { mode: "lifelong", budget: 50, tasks: recorded(10, () => 1) } as const

  it.effect("loses its evidence when the lessons in use change under it", () =>
    Effect.gen(function* () {
      const won = Array.from({ length: 9 }, () => ({ current: [{ score: 0 }], draft: [{ score: 1 }] }))
      const state = {
        ...initialState,
        tasksSeen: 60,
        draftAge: 40,
        draft: [lesson],
        trial: { lessons: [lesson], tasks: won, replays: 9 },
      }
      const result = yield* cycle(
        fakeBackend(
          () => 1,
          () => "No.",
        ).backend,
        { ...input, state, lessons: ["Rolled back to."] },
      )
      expect(result).toMatchObject({
        outcome: { _tag: "NoGain" },
        state: { draft: ["Rolled back to."], trial: undefined },
      })
    }),
  )

  it.effect("is dropped when it does harm", () =>
    Effect.gen(function* () {
      const { backend } = fakeBackend((_, lessons) => Number(lessons.length === 0))
      const { state } = yield* cycle(backend, {
        ...input,
        state: { ...initialState, tasksSeen: 60, draftAge: 40, draft: [lesson] },
      })
      expect(state).toMatchObject({ draft: [], trial: undefined })
    }),
  )

  it.effect("is promoted as it went on trial, and is never tried on a near copy of what it learned from", () =>
    Effect.gen(function* () {
      const { backend, replays } = fakeBackend(
        (_, lessons) => Number(lessons.includes(lesson)),
        () => fenced([lesson, "Later."]),
      )
      const state = { ...initialState, tasksSeen: 60, draftAge: 40, draft: [lesson], groupsSeen: ["t3"] }
      const result = yield* cycle(backend, { ...input, state, tasks: recorded(11, () => 0) })
      expect(result).toMatchObject({
        outcome: { _tag: "Promoted", lessons: [lesson] },
        state: { draft: [lesson, "Later."] },
      })
      expect(replays.filter(({ key }) => key.includes("trial")).map(({ taskId }) => taskId)).not.toContain("t3")
    }),
  )
})
