import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Backend } from "../../../src/learning/optimizer/strategy/Backend.ts"
import { CycleCalls, makeCycleCalls } from "../../../src/learning/optimizer/strategy/CycleCalls.ts"
import { revise } from "../../../src/learning/optimizer/strategy/revise.ts"
import { fakeBackend, fenced } from "./fakeBackend.ts"

const failures = ["one", "two", "three", "four"].map((feedback) => ({ score: 0, feedback }))

/** Revises ["a", "b"] with a model that gives these replies in turn. */
const revised = (...replies: Array<string>) => revisedWithin({}, ...replies)

const revisedWithin = (limits, ...replies: Array<string>) => {
  const { backend, prompts } = fakeBackend(
    () => 0,
    () => replies.shift() ?? "",
  )
  return revise("step", ["a", "b"], { runs: failures, calls: 100, promptLength: 48_000, ...limits }).pipe(
    Effect.provideServiceEffect(CycleCalls, makeCycleCalls({ seed: 1, cycle: 0, budget: 0, pinned: [] })),
    Effect.provideService(Backend, backend),
    Effect.map((lessons) => ({ lessons, prompts: prompts.map(({ prompt }) => prompt) })),
  )
}

describe("revise", () => {
  it.effect("adds what two of four asks add and removes what three remove, each ask seeing different evidence", () =>
    Effect.gen(function* () {
      const answers = [["a", "x"], ["a", "x", "stray"], ["a", "b"], []]
      const { lessons, prompts } = yield* revised(...answers.map(fenced))
      expect(lessons).toEqual(["a", "x"])
      expect(new Set(prompts).size).toBe(4)
    }),
  )

  it.effect("lets the model say which new lines mean the same", () =>
    Effect.gen(function* () {
      const answers = ["Lint first.", "Run the linter first.", "Be brief."].map((line) => fenced(["a", "b", line]))
      const { lessons, prompts } = yield* revised(...answers, fenced(["a", "b"]), fenced(["Lint first."]))
      expect(lessons).toEqual(["a", "b", "Lint first."])
      expect(prompts[4]).toContain("Run the linter first.")
      expect(prompts[4]).toContain("at least 2 of the lists")
    }),
  )

  it.effect("loses nothing to refusals, or to answers that list only additions", () =>
    Effect.gen(function* () {
      expect((yield* revised("No.", "No.", fenced([]))).lessons).toEqual(["a", "b"])
      expect((yield* revised(fenced(["x"]), fenced(["x"]), fenced(["x"]))).lessons).toEqual(["a", "b", "x"])
    }),
  )

  it.effect("asks once, in a prompt that fits, where it can afford no vote", () =>
    Effect.gen(function* () {
      const long = (name: string) => `Task: ${name}\n\nDiff:\n${"+ code\n".repeat(900)}\n\nTests: expected ${name}`
      const runs = [
        ...Array.from({ length: 30 }, (_, index) => ({
          score: 0,
          feedback: long(`f${index}`),
          solution: long(`s${index}`),
        })),
        { score: 1, turns: 2, feedback: long("quick") },
        { score: 1, turns: 40, feedback: long("slow") },
      ]
      const { lessons, prompts } = yield* revisedWithin({ runs, calls: 1, promptLength: 7000 }, '{"lessons": ["x"]}')
      expect(lessons).toEqual(["a", "b", "x"])
      expect(prompts).toHaveLength(1)
      expect(prompts[0].length).toBeLessThanOrEqual(7000)
      expect(prompts[0]).toMatch(/Tests: expected f\d+.*<real_change>.*Passed in 40 turns.*Task: slow/s)
      expect(prompts[0]).not.toContain("quick")
    }),
  )
})
