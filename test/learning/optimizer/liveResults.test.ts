import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { describe, expect, it } from "vitest"
import { formatLearned } from "../../../src/learning/optimizer/formatLearned.ts"
import { deriveGeneration, switchGeneration } from "../../../src/learning/optimizer/generations.ts"
import { addLesson, readLearned, rollBack } from "../../../src/learning/optimizer/learned.ts"
import { turnedAgainst, watchLiveResults } from "../../../src/learning/optimizer/liveResults.ts"
import { verdict } from "../../../src/sdk/testing/scripted.ts"
import { episodeIndex } from "../../../src/storage/episodes.ts"
import { lessonsInUse } from "../../../src/storage/lessons.ts"
import { loop } from "../../support/cli.ts"
import { testLayer } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

const MODEL = "compat/agent"
const [EARLIER, LATER] = ["2000-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"]

const record = (count, passed, more = {}) =>
  Effect.gen(function* () {
    const { generation } = yield* lessonsInUse
    const how = { status: passed ? "passed" : "failed", passed, score: null, rounds: 1, turns: 5, cost: 0.1 }
    const summary = { id: "id", time: generation > 0 ? LATER : EARLIER, task: "", generation, model: MODEL }
    for (let left = count; left > 0; left--) yield* episodeIndex.append({ ...summary, ...how, ...more })
  })

const promote = switchGeneration((current) =>
  deriveGeneration(current, { origin: "promoted", learned: ["A lesson."], model: MODEL }),
)

/** Twelve tasks pass, a generation is promoted, and then come `steps`. */
const afterPromotion = async (...steps) => {
  const project = makeProject()
  const { layer, events } = testLayer(project)
  const all = Effect.all([record(12, true), promote, ...steps]).pipe(Effect.zipRight(readLearned))
  const learned = await Effect.runPromise(Effect.provide(all, layer))
  return { project, learned, notices: events.map(({ message }) => message) }
}

describe("live tasks after a promotion", () => {
  it("roll it back when they fail, with a notice from the task that showed it", async () => {
    const { project } = await afterPromotion(record(4, false))
    const server = await modelServer({ agent: () => "Done.", judge: () => verdict(2) })
    const { stderr } = await loop(project, ["run", "Do it.", "-i", "1", ...server.flags])
    expect(stderr).toMatch(/generation 1 were rolled back: 0% of 5 tasks.*100% of 12 before.*rollback 1/)
    expect((await loop(project, ["learned"])).stdout).toContain("Generation 1 was rolled back")
  })

  it("roll it back when they cost more, and keep the rules made since", async () => {
    const { learned, notices } = await afterPromotion(
      addLesson("A rule."),
      record(5, true, { cost: 0.2 }),
      watchLiveResults,
    )
    expect(notices).toEqual([expect.stringContaining("100% more money")])
    expect(learned).toMatchObject({ generation: 3, lessons: [{ text: "A rule." }] })
  })

  it("leave it once the user has put it back", async () => {
    const steps = [record(5, false), watchLiveResults, rollBack(1), record(5, false), watchLiveResults]
    expect((await afterPromotion(...steps)).learned.generation).toBe(1)
  })

  it("do not count an outage or another model against it, and mark it as unproven with that model once", async () => {
    const outage = [record(5, false, { status: "error" }), watchLiveResults]
    const other = [record(5, false, { model: "other/model" }), watchLiveResults, watchLiveResults]
    const { learned, notices } = await afterPromotion(...outage, ...other)
    expect(notices).toEqual([expect.stringContaining("unproven with other/model")])
    expect(learned).toMatchObject({ generation: 1, unproven: { provenWith: MODEL, model: "other/model" } })
    expect(formatLearned(learned)).toContain("Lessons (generation 1, unproven)")
  })

  it.each([0.5, 0.9])("seldom turn against lessons that change nothing, at a pass rate of %d", (rate) => {
    const seeded = Random.make("live")
    const random = () => Effect.runSync(seeded.next)
    const tasks = (count) =>
      Arr.makeBy(count, () => ({
        passed: random() < rate,
        rounds: 1,
        turns: 5,
        cost: Math.exp(2 * (random() + random())),
      }))
    const isRolledBack = (before = tasks(30), after = tasks(80)) =>
      [5, 10, 20, 40, 80].some((count) => turnedAgainst(before, after.slice(0, count)))
    expect(Arr.makeBy(400, () => isRolledBack()).filter(Boolean).length / 400).toBeLessThan(0.05)
  })
})
