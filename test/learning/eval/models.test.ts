import * as Schema from "effect/Schema"
import { describe, expect, it } from "vitest"
import { SettingsSchema } from "../../../src/domain/Settings.ts"
import { configOf } from "../../../src/learning/eval/format.ts"
import { chooseModel } from "../../../src/learning/eval/models.ts"
import { summarize } from "../../../src/learning/eval/summarize.ts"

/** One run a task: `+` passed, `-` failed and was caught, `?` failed and was let through. */
const variant = (name, outcomes, cost) => ({
  name,
  model: `p/${name}`,
  byTask: [...outcomes].map((mark) => [
    { passed: mark === "+", accepted: mark !== "-", score: null, cost, tokens: 100, seconds: 1 },
  ]),
})
const tasksOf = ({ byTask }) => byTask.map((_, index) => ({ name: `${index}`, kind: "commit" }))
const choose = (variants, settings = {}) =>
  chooseModel(tasksOf(variants[0]), variants, "p/cheap", Schema.decodeSync(SettingsSchema)(settings))

describe("one model, then another", () => {
  it("pays for the second where the first was caught, and keeps the failures that were let through", () => {
    const { escalations, best } = choose([variant("cheap", "++--?", 1), variant("strong", "+++-+", 10)])
    expect(escalations).toMatchObject([
      { name: "cheap, then strong", passed: 3, escalated: 2, letThrough: 1, cost: 5, costPerSolved: 25 / 3 },
    ])
    expect(best.config).toEqual({ model: "p/strong", judge_model: "p/cheap" })
  })

  it("is the best where it passes as often for less, in whichever order the models were given", () => {
    const { best } = choose([variant("strong", "++++", 10), variant("cheap", "+++-", 1)])
    expect(configOf(best)).toBe("model: p/cheap\nescalation_model: p/strong\njudge_model: p/cheap")
  })

  it("goes by tokens where a price is unknown, and recommends nothing where nothing passed", () => {
    expect(choose([variant("cheap", "++", null), variant("strong", "++", 1)]).best).toMatchObject({
      by: "tokens",
      config: { model: "p/cheap" },
    })
    expect(choose([variant("cheap", "--", 1), variant("strong", "?-", 1)]).best).toBeUndefined()
  })

  it("keeps base_url from following the printed model to another provider", () => {
    const other = { ...variant("strong", "+", 1), model: "groq/strong" }
    const { best } = choose([other], { model: "compat/x", base_url: "http://127.0.0.1:9/v1" })
    expect(configOf(best)).toMatch(
      /^model: groq\/strong\njudge_model: .*\n# Move base_url to providers.compat.base_url/,
    )
  })

  it("prints no base_url that may hold a key", () => {
    const own = { ...variant("strong", "+", 1), model: "compat/strong" }
    expect(configOf(choose([own], { base_url: "http://127.0.0.1:9/v1?key=1" }).best)).not.toContain("base_url")
  })
})

it("counts near copies as one task, and gives each kind its own figures", () => {
  const variants = [variant("a", "------++", null), variant("b", "++++++-+", null)]
  const tasks = tasksOf(variants[0]).map((task, index) =>
    index < 6 ? { ...task, group: "g" } : { ...task, kind: "synthetic" },
  )
  expect(summarize(tasks, variants)).toMatchObject({
    groups: 3,
    variants: [{ tasks: 3, passRate: 2 / 3, costPerSolved: null, tokensPerSolved: 400 }, { passRate: 2 / 3 }],
    comparisons: [{ tasks: 3, difference: 0 }],
    kinds: [
      { kind: "commit", tasks: 6, variants: [{ passRate: 0 }, { passRate: 1 }] },
      { kind: "synthetic", tasks: 2, variants: [{ passRate: 1 }, { passRate: 0.5 }] },
    ],
  })
})
