import { describe, expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { maxLooks, mean, type PairedTask, rule } from "../../../src/learning/optimizer/strategy/gate.ts"

const seeded = Random.make("gate")
const random = () => Effect.runSync(seeded.next)
const share = (users: number, happens: () => unknown) => mean(Arr.makeBy(users, () => Number(Boolean(happens()))))

/** Sixty tasks of mixed difficulty and size, each run once a side. */
const noisy = ({ gain = 0, costFactor = 1 }): Array<PairedTask> =>
  Arr.makeBy(60, () => {
    const [chance, size] = [random() < 0.6 ? 0.97 : 0.6 * random(), Math.exp(3 * random())]
    const run = (chance: number, cost: number) => [
      { score: Number(random() < chance), cost: cost * Math.exp(1.4 * random()) },
    ]
    return {
      current: run(chance, size),
      draft: run(gain < 0 ? chance * (1 + gain / 0.7) : chance + gain, size * costFactor),
    }
  })

/** The evidence at the look that ends it. */
const decide = (tasks: ReadonlyArray<PairedTask>) => {
  for (let look = 1; ; look++) {
    const { evidence, isOver } = rule(tasks.slice(0, (tasks.length * look) / maxLooks), {
      progress: look / maxLooks,
      replays: 0,
    })
    if (isOver) return evidence
  }
}

const lastLook = (tasks: ReadonlyArray<PairedTask>) => rule(tasks, { progress: 1, replays: 0 }).evidence
const task = (current: [number, number], draft: [number, number], repeats = 1): PairedTask => ({
  current: Arr.replicate({ score: current[0], cost: current[1] }, repeats),
  draft: Arr.replicate({ score: draft[0], cost: draft[1] }, repeats),
})

describe("the gate", () => {
  it("keeps its error rates over all its looks", () => {
    expect(share(800, () => decide(noisy({})).wonBy)).toBeLessThan(0.035)
    expect(share(300, () => decide(noisy({ costFactor: 0.7, gain: -0.1 })).wonBy)).toBeLessThan(0.15)
    expect(share(100, () => decide(noisy({ costFactor: 0.7 })).wonBy === "cost")).toBeGreaterThan(0.55)
    expect(share(100, () => decide(noisy({ gain: 0.6 })).wonBy === "passes")).toBeGreaterThan(0.9)
  })

  it("gives intervals that hold the truth 95 times in 100, wherever it stops", () => {
    const covers = ({ low, high, cost } = decide(noisy({ costFactor: 0.8 }))) => [
      low <= 0 && 0 <= high,
      !cost || (cost.low <= 0.8 && 0.8 <= cost.high),
    ]
    for (const covered of Arr.unzip(Arr.makeBy(400, () => covers())))
      expect(mean(covered.map(Number))).toBeGreaterThan(0.93)
  })

  it("is not convinced by repeats of a few tasks", () => {
    const [won, tied] = [task([0, 1], [1, 1], 4), task([1, 1], [1, 1], 4)]
    expect(lastLook([...Arr.replicate(won, 4), ...Arr.replicate(tied, 6)]).wonBy).toBeUndefined()
    expect(lastLook(Arr.replicate(won, 5)).wonBy).toBe("passes")
  })

  it.each([
    ["that fails sooner", [...Arr.replicate(task([0, 1], [0, 0.1]), 30), ...Arr.replicate(task([1, 1], [1, 1]), 10)]],
    ["on too few tasks to tell the pass rate", Arr.replicate(task([1, 1], [1, 0.5]), 8)],
    ["that saves next to nothing", Arr.replicate(task([1, 1], [1, 0.97]), 60)],
    [
      "that surely passes less",
      [...Arr.replicate(task([1, 1], [1, 0.5]), 930), ...Arr.replicate(task([1, 1], [0, 1]), 70)],
    ],
  ])("gives no win on cost to a draft %s", (_, tasks) => expect(lastLook(tasks).wonBy).toBeUndefined())
})
