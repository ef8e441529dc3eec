import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import { describe, expect, it } from "vitest"
import { conditionsOf } from "../../../src/domain/Episode.ts"
import { ProviderError } from "../../../src/domain/errors.ts"
import { Settings } from "../../../src/domain/Settings.ts"
import { noUsage } from "../../../src/domain/Usage.ts"
import { Snapshots } from "../../../src/host/snapshots/Snapshots.ts"
import { optimizerLayer } from "../../../src/layers.ts"
import { formatCycle } from "../../../src/learning/optimizer/format.ts"
import { readGenerations } from "../../../src/learning/optimizer/generations.ts"
import { acceptDraft, addLesson, forgetLesson, readLearned } from "../../../src/learning/optimizer/learned.ts"
import { Optimizer } from "../../../src/learning/optimizer/Optimizer.ts"
import { Scored, Unscored } from "../../../src/learning/replay/Replay.ts"
import { Replayer } from "../../../src/learning/replay/Replayer.ts"
import { Meter } from "../../../src/model/Meter.ts"
import { Models } from "../../../src/model/Models.ts"
import { saveEpisode } from "../../../src/storage/episodes.ts"
import { lessonsInUse } from "../../../src/storage/lessons.ts"
import { testLayer } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"

const LESSON = "Use tabs."
const spent = { usage: noUsage, cost: 0, seconds: 0 }
const scored = (passed, feedback = "Spaces were used.") =>
  Scored.make({ passed, score: null, status: "failed", feedback, turns: 1, ...spent })
const helped = ({ lessons, task }) => Effect.succeed(scored(lessons.includes(LESSON), task.text))

/** Replays that take `size` of a dollar and of a million tokens. With `priced` off they have no price. */
const costing =
  (size, { passes = helped, priced = true } = {}) =>
  (job) =>
    Effect.gen(function* () {
      const [usage, cost] = [{ ...noUsage, input: size(job) * 1e6 }, priced ? size(job) : null]
      ;(yield* Meter).record("agent", usage, cost)
      return { ...(yield* passes(job)), usage, cost }
    })

const action = { tool: "read", arguments: "{}", result: "", failed: false }
const roundOf = (passed) => ({
  answer: "",
  actions: [action],
  snapshot: "",
  test: null,
  verdict: null,
  vetoes: [],
  passed,
})
const didWork = { rounds: [roundOf(false)] }
const didPass = { rounds: [roundOf(true)], status: "passed", passed: true }

let recorded = 0

/** Records tasks that failed live. */
const record = (count, more = {}) =>
  Effect.gen(function* () {
    const snapshot = yield* (yield* Snapshots).take
    const conditions = conditionsOf(yield* Settings)
    const round = { answer: "", actions: [], snapshot, test: null, verdict: null, vetoes: [], passed: false }
    const how = { status: "failed", score: 0, passed: false, rounds: [round], turns: 1, diff: "", ...spent }
    const where = { generation: 0, lessons: [], model: "scripted/model", directory: "", assisted: false, time: "" }
    for (let left = count; left > 0; left--) {
      const id = `task-${recorded++}`
      const task = { text: id, success: [], failure: [] }
      yield* saveEpisode({ id, task, snapshot, conditions, ...how, ...where, ...more })
    }
  })

/** The real optimizer and storage, with `replay` in place of the agent. */
const setUp = ({
  replay = helped,
  optimizer = {},
  scripts = {},
  price = undefined,
  modelId = () => "scripted/model",
  project = makeProject({ a: "a" }),
} = {}) => {
  const jobs = []
  const { layer, events, requests } = testLayer(project, {
    scripts: { reflection: () => `\`\`\`\n- ${LESSON}\n\`\`\``, agent: () => "OK", judge: () => "OK", ...scripts },
    settings: { optimizer: { max_replays: 30, ...optimizer } },
  })
  const replayer = Layer.succeed(Replayer, {
    prepare: Effect.void,
    replay: (job) => Effect.suspend(() => replay(job, jobs.push(job))),
  })
  const models = Layer.function(Models, Models, (real) => ({
    ...real,
    modelFor: (role) =>
      Effect.map(real.modelFor(role), (model) => ({
        ...model,
        id: modelId(),
        ...(price && { cost: (usage) => Effect.succeed(price(usage, role)) }),
      })),
  }))
  const services = Optimizer.layer.pipe(Layer.provide([replayer, models]), Layer.provideMerge(layer))
  const run = (effect) => Effect.runPromise(Effect.provide(effect, services))
  const notices = () => events.flatMap(({ type, message }) => (type === "notice" ? message : []))
  return { project, run, jobs, events, notices, requests }
}

const once = Effect.flatMap(Optimizer, ({ cycle }) => cycle({ mode: "once" }))
const lifelong = Effect.flatMap(Optimizer, ({ cycle }) => cycle({ mode: "lifelong" }))
const until = (check) => Effect.promise(() => expect.poll(check, { timeout: 30_000 }).toBeTruthy())

describe("a cycle", () => {
  it("promotes with evidence, keeps the user's lessons, and emits none of its calls", async () => {
    const { run, jobs, events } = setUp()
    const report = await run(Effect.all([record(10), addLesson("Be kind.")]).pipe(Effect.zipRight(once)))

    expect(report).toMatchObject({ outcome: "promoted", generation: 2, added: [LESSON], replays: jobs.length })
    expect(jobs.length).toBeLessThanOrEqual(30)
    expect(jobs.every(({ lessons }) => lessons[0] === "Be kind.")).toBe(true)
    expect(await run(lessonsInUse)).toEqual({ generation: 2, lessons: ["Be kind.", LESSON] })
    expect((await run(readGenerations))[1]).toMatchObject({
      origin: "promoted",
      added: [LESSON],
      evidence: { tasks: 10 },
    })
    expect(events).toEqual([])
  })

  it("promotes nothing where lessons change nothing, but lets the user accept the draft", async () => {
    const { run } = setUp({ replay: () => Effect.succeed(scored(false)) })
    expect(await run(Effect.zipRight(record(10), once))).toMatchObject({ outcome: "no-gain", generation: 0 })
    expect(await run(readLearned)).toMatchObject({ lessons: [], draft: [{ text: LESSON }] })
    expect(await run(acceptDraft)).toMatchObject({ generation: 1, added: [LESSON] })
    expect(await run(readLearned)).toMatchObject({ draft: [], evidence: { difference: 0 } })
  })

  it.each([
    ["another model", { model: "other/model" }],
    ["another judge", { conditions: "{}" }],
    ["help", { assisted: true }],
  ])("does not take live failures with %s for a gain", async (_, more) => {
    const { run } = setUp({ replay: () => Effect.succeed(scored(true)) })
    expect(await run(Effect.zipRight(record(10, more), once))).toMatchObject({ evidence: { difference: 0 } })
  })

  it.each([
    ["repeats of one task", { task: { text: "Again.", success: [], failure: [] } }],
    ["tasks whose snapshot is gone", { snapshot: "0123456789".repeat(4) }],
  ])("does not count %s", async (_, more) => {
    const { run, jobs } = setUp()
    expect(await run(Effect.zipRight(record(10, more), once))).toMatchObject({ outcome: "too-few-tasks" })
    expect(jobs).toEqual([])
  })

  it("stops when the provider is down, and goes on from there", async () => {
    const unscored = Effect.succeed(Unscored.make({ reason: "Down.", ...spent }))
    const first = setUp({
      replay: (job, count) => (count > 12 ? unscored : helped(job)),
      scripts: { agent: () => new ProviderError({ kind: "final", message: "Down." }) },
    })
    expect(await first.run(Effect.flip(Effect.zipRight(record(10), once)))).toMatchObject({ _tag: "ProviderError" })

    const tooSmall = await setUp({ project: first.project, optimizer: { max_replays: 3 } }).run(once)
    expect(tooSmall).toMatchObject({ outcome: "not-proven", reason: expect.stringContaining("budget") })

    const second = setUp({ project: first.project })
    const report = await second.run(Effect.zipRight(record(3), once))
    expect(report).toMatchObject({ outcome: "promoted", failed: 0 })
    expect(second.jobs).toHaveLength(report.replays - 12)
    expect(first.requests.reflection.length + second.requests.reflection.length).toBe(report.reflections)
  })

  it("leaves out a task that alone gives no score", async () => {
    const unscored = Effect.succeed(Unscored.make({ reason: "Too long.", ...spent }))
    const { run, jobs } = setUp({ replay: (job) => (job.task.text === jobs[0].task.text ? unscored : helped(job)) })
    const report = await run(Effect.zipRight(record(10), once))
    expect(report).toMatchObject({ outcome: "promoted", lastFailure: "Too long.", evidence: { tasks: 9 } })
  })

  it("does not take a change of model on the way for a gain", async () => {
    const { run, jobs } = setUp({
      replay: (_, count) => Effect.succeed(scored(count > 10)),
      modelId: () => (jobs.length > 10 ? "better/model" : "scripted/model"),
    })
    expect((await run(Effect.flip(Effect.zipRight(record(10), once)))).message).toContain("model was changed")
    expect(await run(lessonsInUse)).toMatchObject({ generation: 0 })
  })

  it("stays under the day's cap across processes, and loses nothing to it", async () => {
    const replay = costing(() => 0.25)
    const first = setUp({ replay, optimizer: { concurrency: 1 } })
    expect(await first.run(Effect.zipRight(record(10, { cost: 0.01, ...didWork }), once))).toMatchObject({
      outcome: "paused",
    })
    expect(await first.run(once)).toMatchObject({ outcome: "paused" })
    expect(first.jobs.length).toBeGreaterThan(4)
    expect(first.jobs.length).toBeLessThanOrEqual(8)

    const richer = setUp({ replay, project: first.project, optimizer: { max_cost_per_day: 100 } })
    const report = await richer.run(once)
    expect(report).toMatchObject({ outcome: "promoted", replays: first.jobs.length + richer.jobs.length })
  })

  it("runs alone, and gives way to what the user does meanwhile", async () => {
    let meanwhile = null
    const other = setUp()
    const { run } = setUp({
      project: other.project,
      replay: (job) => {
        meanwhile ??= other.run(Effect.zipLeft(once, Effect.zipRight(acceptDraft, addLesson("Mine."))))
        return Effect.zipRight(
          Effect.promise(() => meanwhile),
          helped(job),
        )
      },
    })
    const useless = { replay: () => Effect.succeed(scored(false)), scripts: { reflection: () => "- Other." } }
    await setUp({ project: other.project, ...useless }).run(Effect.zipRight(record(10), once))

    expect(await run(Effect.zipRight(record(10), once))).toMatchObject({
      outcome: "not-proven",
      reason: expect.stringContaining("changed"),
    })
    expect(await meanwhile).toMatchObject({ outcome: "busy" })
    expect((await run(lessonsInUse)).lessons).toEqual(["Mine.", "Other."])
    expect(await run(forgetLesson(2))).toMatchObject({ removed: ["Other."] })
  })

  it("gets past a backlog that is nearly all chatter", async () => {
    const { run } = setUp()
    const chatter = record(28, { task: { text: "Thanks!", success: [], failure: [] } })
    expect(await run(Effect.all([chatter, record(12)]).pipe(Effect.zipRight(lifelong)))).toMatchObject({
      outcome: "not-proven",
    })
    expect(await run(lifelong)).toMatchObject({ outcome: "not-proven", added: [LESSON] })
  })

  it("keeps for the next cycle the tasks that arrive during this one", async () => {
    let arriving = null
    const { run } = setUp({
      replay: (job) => {
        arriving ??= run(record(2))
        return Effect.zipRight(
          Effect.promise(() => arriving),
          helped(job),
        )
      },
      optimizer: { min_episodes: 4 },
    })
    expect(await run(Effect.zipRight(record(4), lifelong))).toMatchObject({ outcome: "not-proven" })
    expect(await run(lifelong)).toMatchObject({ outcome: "too-few-tasks", reason: expect.stringContaining("Found 2") })
  })
})

describe("cost", () => {
  const passes = (job) => Effect.succeed(scored(true, job.task.text))
  const cheaper = ({ lessons }) => (lessons.includes(LESSON) ? 0.006 : 0.01)
  const estimate = Effect.flatMap(Optimizer, ({ estimate }) => estimate("once"))

  it.each([
    ["dollars", true, () => 0.001],
    ["tokens", false, () => null],
    ["tokens", true, () => 0],
  ])("promotes a draft that passes as often for fewer %s", async (unit, priced, price) => {
    const { run } = setUp({ replay: costing(cheaper, { passes, priced }), price, optimizer: { max_replays: 50 } })
    const report = await run(Effect.zipRight(record(16, didPass), once))
    expect(report).toMatchObject({ outcome: "promoted", evidence: { wonBy: "cost", unit, confidence: 0.95 } })
    expect(formatCycle(report)).toMatch(/-40% \(-40% to -40%\).*cannot prove that the pass rate held/s)
  })

  it("gives the price first, spends nothing on that, and plans for the money that there is", async () => {
    const { run, jobs, requests } = setUp({ replay: costing(() => 0.26), optimizer: { max_cost_per_day: 6 } })
    await run(record(10, { cost: 0.26, ...didWork }))
    const price = await run(estimate)
    expect(price).toMatchObject({ replays: 18, basis: "tasks", reason: expect.stringContaining("cut from 30") })
    expect(price.cost).toBeGreaterThan(18 * 0.26)
    expect(price.cost).toBeLessThanOrEqual(6)
    expect([jobs, Object.values(requests).flat()]).toEqual([[], []])
    expect(await run(once)).toMatchObject({ outcome: "promoted", replays: 18, budget: 18 })
  })

  it("does not start a cycle that the day's money cannot finish, and says what would", async () => {
    const { run, jobs } = setUp()
    const report = await run(Effect.zipRight(record(10, { cost: 0.26, ...didWork }), once))
    expect(report).toMatchObject({
      outcome: "paused",
      reason: expect.stringMatching(/6 replays.*--max-cost-per-day 5/),
    })
    expect(jobs).toEqual([])
  })

  it("finds the real price with one replay, where an assumed one would cut the plan", async () => {
    const { run, jobs } = setUp({ replay: costing(() => 0.01), price: () => 1 })
    expect(await run(Effect.zipRight(record(10), once))).toMatchObject({ outcome: "promoted" })
    expect(jobs.length).toBeGreaterThan(20)
    expect(jobs.length).toBeLessThanOrEqual(30)
  })

  it.each([0.004, 0.02, 0.2])("spends at most a fifth on reflection, at %d million tokens a replay", async (size) => {
    const wordy = (job) =>
      Effect.map(helped(job), (result) => ({ ...result, feedback: `${job.task.text} ${"x ".repeat(2500)}` }))
    const { run } = setUp({ replay: costing(() => size, { passes: wordy, priced: false }) })
    const { outcome, usage, replays } = await run(Effect.zipRight(record(10), once))
    const total = usage.input + usage.output
    expect(outcome).toBe("promoted")
    expect((total - replays * size * 1e6) / total).toBeLessThanOrEqual(0.2)
  })
})

describe("reflection", () => {
  it.each([
    ["prose", "I think that the agent did well.", "no list of lessons"],
    ["a reply that was cut off", { text: `- ${LESSON}\n- And al`, reason: "length" }, "cut off"],
  ])("names its model when it gives only %s, and keeps the replays for another", async (_, reply, fault) => {
    const first = setUp({ scripts: { reflection: () => reply } })
    const report = await first.run(Effect.zipRight(record(10), once))
    expect(report).toMatchObject({ outcome: "reflection-failed", replays: 10, reflections: 3, added: [] })
    expect(formatCycle(report)).toMatch(new RegExp(`reflection model, scripted/model, was ${fault}.* -r`, "s"))
    expect(await setUp({ project: first.project }).run(once)).toMatchObject({ outcome: "promoted", resumed: 10 })
  })

  it("leaves out a lesson about a single task", async () => {
    const task = { text: "Fix parse_date and `peekn`.", success: [], failure: [] }
    const { run } = setUp({
      scripts: { reflection: () => `- ${LESSON}\n- Have parse_date return None.\n- peekn(n) gives a tuple.` },
    })
    const report = await run(Effect.all([record(9), record(1, { task })]).pipe(Effect.zipRight(once)))
    expect(report).toMatchObject({ outcome: "promoted", added: [LESSON] })
  })
})

describe("a second `once`", () => {
  it("gets no second chance on the same tasks, but does with new ones or another model", async () => {
    let model = "scripted/model"
    const { run, jobs } = setUp({ replay: () => Effect.succeed(scored(false)), modelId: () => model })
    expect(await run(Effect.zipRight(record(10), once))).toMatchObject({ outcome: "no-gain" })
    const first = jobs.splice(0).map(({ task }) => task.text)

    const again = await run(Effect.zipRight(record(1), once))
    expect(again).toMatchObject({ outcome: "too-few-tasks", reason: expect.stringContaining("no second chance") })
    expect(jobs).toEqual([])

    expect(await run(Effect.zipRight(record(5), once))).toMatchObject({ evidence: { tasks: 6 } })
    expect(jobs.filter(({ task }) => first.includes(task.text))).toEqual([])
    model = "other/model"
    expect(await run(once)).toMatchObject({ evidence: { tasks: 10 } })
  })
})

describe("in the background", () => {
  const inBackground = (effect) =>
    Effect.flatMap(Optimizer, ({ background }) =>
      Effect.acquireUseRelease(Effect.fork(Effect.interruptible(background)), () => effect, Fiber.interrupt),
    )

  it("says once what it may spend, outlives an error, and promotes", async () => {
    const { run, notices } = setUp({
      replay: (job, count) => (count === 1 ? Effect.dieMessage("A bug.") : helped(job)),
      optimizer: { interval: 0.02, max_replays: 50 },
    })
    const said = (start) => until(() => notices().some((text) => text.startsWith(start)))
    await run(Effect.zipRight(record(10), inBackground(said("Not proven yet"))))
    await run(Effect.zipRight(record(10), inBackground(said("Promoted"))))

    expect(notices().filter((text) => text.includes("$2 a day"))).toEqual([notices()[0]])
    expect(notices()[1]).toContain("A bug.")
    expect((await run(lessonsInUse)).lessons).toEqual([LESSON])
  })

  it("lets go of the project when it is interrupted", async () => {
    const { run, jobs, project } = setUp({ replay: () => Effect.never })
    await run(Effect.zipRight(record(10), inBackground(until(() => jobs.length))))
    expect(await setUp({ project }).run(once)).toMatchObject({ outcome: "promoted" })
  })

  it("does nothing when it is turned off", async () => {
    const { run, jobs } = setUp({ optimizer: { enabled: false } })
    await run(
      Effect.zipRight(
        record(10),
        Effect.flatMap(Optimizer, ({ background }) => background),
      ),
    )
    expect(jobs).toEqual([])
  })

  it("replays nothing without a sandbox, and says how to get one", async () => {
    const project = makeProject({ a: "a" })
    await setUp({ project }).run(record(10))
    const { layer, events, requests } = testLayer(project, { env: { PATH: project.home, LOOP_SANDBOX: undefined } })
    const said = until(() => events.some(({ message }) => message?.includes("only in a sandbox")))
    await Effect.runPromise(Effect.provide(inBackground(said), Layer.provideMerge(optimizerLayer, layer)))
    expect(Object.values(requests).flat()).toEqual([])
  })
})
