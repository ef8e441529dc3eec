import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { runScripted } from "../support/layers.ts"
import { buggyAdd, makeProject } from "../support/project.ts"
import { pastTheTick } from "./undo/support.ts"

const write = (path, content) => call("write", { path, content })
const scores = (...list) => list.map((score) => verdict(score))
const criteria = (...list) => ({ criteria: list.map(([criterion, met]) => ({ criterion, met, evidence: "" })) })
const test = (name, body) => it.live(name, () => Effect.gen(body))

describe("rounds", () => {
  test("stop after two with no gain, and leave the best one's files and answer", function* () {
    const project = makeProject({ "a.txt": "start" })
    const agent = [
      write("a.txt", "best"),
      "First.",
      call("shell", { command: "mkdir junk; echo worse | tee a.txt junk/b" }),
      "Second.",
      write("a.txt", "worst"),
      "Third.",
    ]
    const { result, episode } = yield* runScripted(
      project,
      { success: ["It is good"] },
      { scripts: { agent, judge: scores(6, 4, 3) } },
    )

    expect(result).toMatchObject({ status: "failed", rounds: 3, score: 6, output: "First.", filesChanged: ["a.txt"] })
    expect([project.read("a.txt"), project.has("junk")]).toEqual(["best", false])
    expect(episode.diff).toContain("+best")
  })

  test("go back without taking along what a person did meanwhile", function* () {
    const project = makeProject({ "a.txt": "start", "notes.txt": "old" })
    const verdicts = scores(6, 2)
    const judge = async () => {
      await pastTheTick()
      if (verdicts.length === 2) project.write("notes.txt", "the person's")
      return verdicts.shift()
    }
    const agent = [write("a.txt", "best"), "First.", write("a.txt", "worse"), "Second."]
    const { result } = yield* runScripted(project, {}, { scripts: { agent, judge }, settings: { max_iterations: 2 } })
    expect([project.read("a.txt"), project.read("notes.txt")]).toEqual(["best", "the person's"])
    expect(result.filesChanged).toEqual(["a.txt"])
  })

  test("rank passing tests over a higher score", function* () {
    const project = makeProject(buggyAdd)
    const agent = [
      write("add.cjs", "module.exports = (a, b) => a + b"),
      "Works.",
      write("add.cjs", "broken("),
      "Prettier.",
    ]
    const options = { scripts: { agent, judge: scores(5, 10) }, settings: { max_iterations: 2 } }
    expect((yield* runScripted(project, { testCommand: "node check.cjs" }, options)).result).toMatchObject({
      score: 5,
      output: "Works.",
    })
    expect(project.read("add.cjs")).toContain("a + b")
  })

  it.live.each([
    [
      "a failure criterion that is met",
      [
        ["It is fast", true],
        ["adds a dependency.", true],
      ],
      "failed",
    ],
    [
      "a reworded one, by its place",
      [
        ["Speed", true],
        ["New library", true],
      ],
      "failed",
    ],
    [
      "a success criterion that is not met",
      [
        ["It is fast", false],
        ["Adds a dependency", false],
      ],
      "failed",
    ],
    [
      "criteria that hold, in any order",
      [
        ["Adds a dependency", false],
        ["It is fast", true],
      ],
      "passed",
    ],
  ])("weigh %s", ([, found, status]) =>
    runScripted(
      makeProject(),
      { success: ["It is fast"], failure: ["Adds a dependency"] },
      { scripts: { agent: ["Done."], judge: [verdict(10, criteria(...found))] }, settings: { max_iterations: 1 } },
    ).pipe(Effect.tap(({ result }) => expect(result.status).toBe(status))),
  )

  test("go by the tests alone with no judge, and record nothing", function* () {
    const agent = ["No change.", write("add.cjs", "module.exports = (a, b) => a + b"), "Fixed."]
    const { result, episode } = yield* runScripted(
      makeProject(buggyAdd),
      { testCommand: "node check.cjs" },
      { scripts: { agent }, settings: { judge: false } },
    )
    expect(result).toMatchObject({ status: "passed", rounds: 2, score: null })
    expect(episode).toBeUndefined()
  })
})

describe("limits", () => {
  const busy = ({ messages }) => write("a.txt", String(messages.length))

  test("stop at the last turn, and the run is still an episode", function* () {
    const { result, episode, requests } = yield* runScripted(
      makeProject(),
      {},
      { scripts: { agent: busy }, settings: { max_turns: 3 } },
    )
    expect(result).toMatchObject({ status: "limit", exitCode: 4, turns: 3, score: null, filesChanged: ["a.txt"] })
    expect(requests.agent).toHaveLength(3)
    expect(episode.rounds[0].actions).toHaveLength(3)
  })

  test("count the judge's cost", function* () {
    const options = {
      scripts: { agent: () => "Done.", judge: () => verdict(2) },
      settings: { max_cost: 2 },
      costPerCall: 1,
    }
    const { result } = yield* runScripted(makeProject(), { success: ["Good"] }, options)
    expect(result).toMatchObject({ status: "limit", turns: 1, cost: 2, score: 2, output: "Done." })
  })

  test("end a command that outlasts the time limit", function* () {
    const options = { scripts: { agent: [call("shell", { command: "sleep 600" })] }, settings: { timeout: 0.5 } }
    expect((yield* runScripted(makeProject(), {}, options)).result.reason).toContain("time limit")
  })
})

test("the first message keeps the user's own words apart from attachments and criteria", function* () {
  const task = {
    text: "Why?\n\nIt fails if: pasted\n\n<file>a</file>",
    typed: "Why?\n\nIt fails if: pasted",
    success: ["Short"],
  }
  const { requests } = yield* runScripted(makeProject(), task, {
    scripts: { agent: ["So."] },
    settings: { judge: false },
  })
  expect(requests.agent[0].messages).toMatchObject([{ typed: task.typed, text: expect.stringContaining("Short") }])
})

describe("the judge", () => {
  test("sees the real diff and test run, is warned of changed tests, and never sees the lessons", function* () {
    const project = makeProject({ ...buggyAdd, "test/add.test.js": "assert(add(2, 3) === 5)\n" })
    const agent = [
      call("shell", { command: "echo '// skipped' > test/add.test.js; echo '' > check.cjs" }),
      "All 7 checks pass.",
    ]
    const run = { lessons: { generation: 3, lessons: ["Always wear a hat."] } }
    const options = { scripts: { agent, judge: scores(1) }, settings: { max_iterations: 1 }, run }
    const { requests, result } = yield* runScripted(
      project,
      { text: "Make the tests pass.", testCommand: "node check.cjs" },
      options,
    )

    const evidence = requests.judge[0].messages[0].text
    for (const part of [
      "Make the tests pass.",
      "-assert(add(2, 3) === 5)",
      "+// skipped",
      "were changed (check.cjs, test/add.test.js)",
      "exit code 0",
      "echo '// skipped'",
    ]) {
      expect(evidence).toContain(part)
    }
    expect(requests.agent[0].system).toContain("Always wear a hat.")
    expect(JSON.stringify(requests.judge)).not.toContain("hat.")
    expect(result).toMatchObject({ status: "failed", generation: 3 })
  })

  test("is asked once more for a malformed verdict, and no score is ever made up", function* () {
    const second = yield* runScripted(
      makeProject(),
      {},
      { scripts: { agent: ["Done."], judge: ["Fine!", verdict(9)] } },
    )
    expect(second.result.score).toBe(9)
    const never = yield* runScripted(
      makeProject(),
      {},
      { scripts: { agent: ["Done."], judge: () => '{"score": 85, "critique": ""}' } },
    )
    expect(never.result).toMatchObject({ status: "error", exitCode: 3, score: null, output: "Done." })
    expect(never.requests.judge).toHaveLength(2)
  })
})
