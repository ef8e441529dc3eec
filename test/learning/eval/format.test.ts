import { expect, it } from "vitest"
import { formatEval, spendOf } from "../../../src/learning/eval/format.ts"

it("explains a high score beside few passes", () => {
  const variant = { name: "base", model: "a/b", runs: 10, passRate: 0, low: 0, high: 0, score: 9, cost: 0, seconds: 1 }
  const below = (passed) => formatEval({ variants: [{ ...variant, passed }], comparisons: [], tasks: [] }, () => "")
  expect(below(0)).toMatch(/^base failed 10 of 10 runs\. The score is only the judge's opinion/)
  expect(below(9)).toBe("")
})

it("gives what a free model spent in tokens", () => {
  expect([spendOf(0, 2224), spendOf(null, 2224), spendOf(0.5, 2224)]).toEqual([
    "2,224 tokens",
    "2,224 tokens",
    "$0.5000",
  ])
})
