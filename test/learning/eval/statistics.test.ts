import { expect, it } from "vitest"
import { compare, rateInterval } from "../../../src/learning/eval/statistics.ts"

const draws = (seed) => {
  let state = seed
  return () => {
    state = (state * 48271) % (2 ** 31 - 1)
    return state / (2 ** 31 - 1)
  }
}

/** The share of simulated experiments in which any variant is called different. Tasks differ in difficulty. */
const alarms = ({ tasks, repeats = 1, variants = 1, gain = 0 }) => {
  const random = draws(1)
  const runs = (chance) => Array.from({ length: repeats }, () => Number(random() < chance))
  const experiment = () => {
    const chances = Array.from({ length: tasks }, () => 0.7 * random())
    const baseline = chances.map(runs)
    const pairs = () => chances.map((chance, task) => ({ current: baseline[task], draft: runs(chance + gain) }))
    return Array.from({ length: variants }, () => compare(pairs(), variants)).some(
      ({ verdict }) => verdict !== "unclear",
    )
  }
  return Array.from({ length: 1000 }, experiment).filter(Boolean).length / 1000
}

it.each([{ tasks: 6 }, { tasks: 40 }, { tasks: 6, repeats: 10 }, { tasks: 40, variants: 6 }])(
  "seldom calls identical variants different: %o",
  (design) => expect(alarms(design)).toBeLessThan(0.06),
)

it.each([{ tasks: 60 }, { tasks: 20, repeats: 3 }])("mostly finds a gain of 30 points: %o", (design) =>
  expect(alarms({ ...design, gain: 0.3 })).toBeGreaterThan(0.85),
)

it("is not swayed by one task, however often it is repeated", () => {
  const pair = (current, draft) => ({ current: Array(100).fill(current), draft: Array(100).fill(draft) })
  expect(compare([pair(0, 1), ...Array(19).fill(pair(1, 1))], 1).verdict).toBe("unclear")
  expect(compare(Array(4).fill(pair(0, 1)), 1)).toMatchObject({ verdict: "unclear", low: -1, high: 1 })
  expect(compare(Array(10).fill(pair(1, 0)), 1).verdict).toBe("worse")
})

it("gives Wilson's interval", () => {
  expect(rateInterval(0.5, 10).low).toBeCloseTo(0.2366, 3)
  expect(rateInterval(0, 20).high).toBeCloseTo(0.1611, 3)
  expect(rateInterval(0, 0)).toEqual({ low: 0, high: 1 })
})
