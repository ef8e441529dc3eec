import * as Either from "effect/Either"
import * as fc from "effect/FastCheck"
import { expect, it } from "vitest"
import { parseVerdict } from "../../../src/task/judge/parseVerdict.ts"

const scoreIn = (text) => Either.getOrUndefined(parseVerdict(text))?.score

it.each([
  ['```json\n{"score": 7, "critique": "uses } and \\" freely"}\n```', 7],
  ['A draft: {"score": 2, "critique": ""}. On reflection: {"score": 9, "critique": "", "suggestions": null}', 9],
  ['{"score": "8", "critique": ""}', 8],
  ['{"score": 3, "critique": "", "criteria": [{"criterion": "a", "met": true, "score": 10, "critique": ""}]}', 3],
  ['{"score": 11, "critique": ""}', undefined],
  ['{"score": "", "critique": ""}', undefined],
  ['{"score": 9, "critique": "cut of', undefined],
  ["Score: 9", undefined],
])("reads %j as %s", (text, score) => {
  expect(scoreIn(text)).toBe(score)
})

it("finds any verdict among any noise", () => {
  const noise = fc
    .array(fc.constantFrom("{", "}", '"', "\\", '{"', "```", "\n", "text ", ":"))
    .map((parts) => parts.join(""))
  const verdicts = fc.record({
    score: fc.integer({ min: 0, max: 10 }),
    critique: noise,
    suggestions: fc.array(noise),
    criteria: fc.constant([]),
  })
  const property = fc.property(noise, verdicts, noise, (before, verdict, after) => {
    expect(Either.getOrThrow(parseVerdict(before + JSON.stringify(verdict) + after))).toEqual(verdict)
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})
