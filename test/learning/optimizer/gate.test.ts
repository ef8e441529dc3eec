import { describe, expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { mean, ruleAnyTime, ruleOnce, wealth } from "../../../src/learning/optimizer/strategy/gate.ts"

const seeded = Random.make("gate")
const random = () => Effect.runSync(seeded.next)
const flips = (count: number, chance: number) => Arr.makeBy(count, () => Number(random() < chance))
const share = (users: number, happens: () => boolean) => mean(Arr.makeBy(users, () => Number(happens())))

/** Thirty tasks of mixed difficulty, on each of which the draft is better by `gain`. */
const noisyRuling = (gain: number) =>
  ruleOnce(
    Arr.makeBy(30, () => 0.7 * random()).map((chance) => ({
      current: flips(3, chance),
      draft: flips(3, chance + gain),
    })),
    150,
  )

describe("the gate, looked at once", () => {
  it("seldom passes a draft that is no better, and mostly passes one that is", () => {
    expect(share(1000, () => noisyRuling(0).passed)).toBeLessThan(0.09)
    expect(share(200, () => noisyRuling(0.25).passed)).toBeGreaterThan(0.9)
  })

  it("gives an interval that holds the true difference as often as it says", () => {
    const covers = ({ evidence } = noisyRuling(0.15)) => evidence.low <= 0.15 && 0.15 <= evidence.high
    expect(share(1000, covers)).toBeGreaterThan(noisyRuling(0).evidence.confidence - 0.03)
  })

  it("is not convinced by repeats of one task, or by too few tasks", () => {
    const won = { current: [0, 0, 0], draft: [1, 1, 1] }
    const tied = { current: [1, 1, 1], draft: [1, 1, 1] }
    expect(ruleOnce([won, ...Arr.replicate(tied, 29)], 0).passed).toBe(false)
    expect(ruleOnce(Arr.replicate(won, 4), 0).passed).toBe(false)
    expect(ruleOnce(Arr.replicate(won, 5), 0).passed).toBe(true)
  })
})

describe("the gate, looked at after every task", () => {
  it("passes a draft that is no better for at most one user in ten", () => {
    const everPasses = () => {
      const differences = Arr.makeBy(100, () => mean(flips(2, 0.5)) - mean(flips(1, 0.5)))
      return differences.some((_, seen) => wealth(differences.slice(0, seen + 1)) >= 10)
    }
    expect(share(500, everPasses)).toBeLessThan(0.1)
  })

  it("passes exactly when the e-value reaches 10, with an interval around the mean", () => {
    for (const wins of [3, 5, 7, 9, 12]) {
      const differences = [...Arr.replicate(1, wins), -1, 0, 0]
      const { passed, evidence } = ruleAnyTime(differences, 0)
      expect(passed).toBe(wealth(differences) >= 10)
      expect(evidence.low).toBeLessThan(evidence.difference)
      expect(evidence.high).toBeGreaterThan(evidence.difference)
    }
  })
})
