import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Backend } from "../../../src/learning/optimizer/strategy/Backend.ts"
import { CycleCalls, makeCycleCalls } from "../../../src/learning/optimizer/strategy/CycleCalls.ts"
import { possibleMerges } from "../../../src/learning/optimizer/strategy/gepa/merge.ts"
import { type Candidate, paretoFront } from "../../../src/learning/optimizer/strategy/gepa/pool.ts"
import { search } from "../../../src/learning/optimizer/strategy/gepa/search.ts"
import { fakeBackend, fenced, recorded } from "./fakeBackend.ts"

const candidate = (lessons: Array<string>, scores: Array<number>, ...ancestors: Array<Candidate>): Candidate => ({
  lessons,
  scores: new Map(scores.map((score, task) => [`t${task}`, score])),
  ancestors: new Set(ancestors),
})

const root = candidate(["kept", "dropped"], [1, 0, 0, 0])
const left = candidate(["kept", "left"], [1, 1, 1, 0], root)
const right = candidate(["kept", "dropped", "right"], [0, 0, 0, 1], root)

describe("gepa", () => {
  it("weighs the front by tasks won, and leaves out dominated candidates", () => {
    expect(paretoFront([root, left, right])).toEqual([left, left, left, right])
  })

  it("merges the edits of two lines of descent, never a candidate with its own ancestor", () => {
    expect(possibleMerges([root, left, right]).map(({ lessons }) => lessons)).toEqual([["kept", "left", "right"]])
    expect(possibleMerges([root, left, { ...right, ancestors: new Set([root, left]) }])).toEqual([])
  })

  it.effect("reaches by merging what no single reflection proposes, and validates nothing twice", () =>
    Effect.gen(function* () {
      // Each lesson fixes a third of the tasks. Alone, it also breaks t2, which keeps the start on the front.
      const model = (id: string, lessons: ReadonlyArray<string>) => {
        const task = Number(id.slice(1))
        if (task === 2) return Number(lessons.length !== 1)
        return task % 3 === 2 ? 1 : Number(lessons.includes(task % 3 === 0 ? "left" : "right"))
      }
      let turn = 0
      const { backend, replays } = fakeBackend(model, (prompt) =>
        prompt.includes("(none yet)") ? fenced([turn++ % 2 === 0 ? "left" : "right"]) : "No idea.",
      )
      const found = yield* search([], recorded(12, model), 200).pipe(
        Effect.provideServiceEffect(CycleCalls, makeCycleCalls({ seed: 1, cycle: 0, budget: 200, pinned: [] })),
        Effect.provideService(Backend, backend),
      )
      expect(found.toSorted()).toEqual(["left", "right"])
      const merged = replays.filter(({ key, lessons }) => lessons.length === 2 && !key.includes("/parent/"))
      expect(merged).toHaveLength(12)
    }),
  )
})
