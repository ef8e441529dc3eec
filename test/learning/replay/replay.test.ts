import { mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { describe, expect, it } from "vitest"
import { ProviderError } from "../../../src/domain/errors.ts"
import { Snapshots } from "../../../src/host/snapshots/Snapshots.ts"
import { User } from "../../../src/host/User.ts"
import { agentLayer } from "../../../src/layers.ts"
import { ReplayJob, ReplayResult } from "../../../src/learning/replay/Replay.ts"
import { Replayer } from "../../../src/learning/replay/Replayer.ts"
import { Meter } from "../../../src/model/Meter.ts"
import { ModelSource } from "../../../src/model/ModelSource.ts"
import { call, scriptedModel, verdict } from "../../../src/sdk/testing/scripted.ts"
import { readHistory } from "../../../src/storage/episodes.ts"
import { testLayer } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"
import { buggyAdd, makeProject, tempFolder } from "../../support/project.ts"
import { copiesLeft, fingerprint, stateFolder } from "../support.ts"

const task = { text: "fix add", success: [], failure: [], testCommand: "node check.cjs" }
const fix = call("edit", { path: "add.cjs", old: "a - b", new: "a + b" })
const shell = (command, more = {}) => call("shell", { command, ...more })

/** Takes a snapshot, and gives `use` a way to replay from it. */
const withReplayer = async (project, options, use) => {
  const { layer, events, requests } = testLayer(project, options)
  const result = await Effect.gen(function* () {
    const snapshot = yield* (yield* Snapshots).take
    const replayer = yield* Replayer
    const job = (more) => Schema.decodeSync(ReplayJob)({ task, snapshot, directory: "", lessons: [], ...more })
    return yield* use((more = {}) => replayer.replay(job(more)), replayer)
  }).pipe(Effect.provide(Layer.provideMerge(Replayer.layer(agentLayer, options.otherModels), layer)), Effect.runPromise)
  return { result, events, requests, lastToolResult: () => requests.agent.at(-1).messages.at(-1).text }
}

describe("a replay", () => {
  it("starts from the snapshot, with the job's lessons, and records nothing", async () => {
    const project = makeProject({ ...buggyAdd, "AGENTS.md": "As it was." })
    const scripts = { agent: [fix, "Done."], judge: [verdict(9)] }
    const { result, events, requests } = await withReplayer(project, { scripts, costPerCall: 1 }, (replay) => {
      project.write("add.cjs", "moved on")
      project.write("AGENTS.md", "moved on")
      return Effect.all([replay({ lessons: ["Use tabs."], instructions: "Be brief." }), readHistory])
    })

    expect(result).toMatchObject([{ _tag: "Scored", passed: true, score: 9, turns: 2, cost: 3 }, []])
    expect(Schema.is(ReplayResult)(JSON.parse(JSON.stringify(result[0])))).toBe(true)
    expect(requests.agent[0].system).toMatch(/As it was\.[\s\S]*- Use tabs\.[\s\S]*Be brief\./)
    expect(JSON.stringify(requests.judge)).not.toContain("Use tabs")
    expect(events).toEqual([])
    expect(readdirSync(join(stateFolder(project), "snapshots/refs/snapshots"))).toHaveLength(1)
  })

  it("is one round, and its feedback says why it failed", async () => {
    const scripts = { agent: ["Done."], judge: [verdict(9, { critique: "Nothing changed." })] }
    const { result } = await withReplayer(makeProject(buggyAdd), { scripts }, (replay) => replay())
    expect(result).toMatchObject({ _tag: "Scored", passed: false, status: "failed" })
    expect(result.feedback).toMatch(/fix add[\s\S]*expected 5, got -1[\s\S]*Nothing changed/)
  })

  it("leaves the user's files and repository alone, whatever the settings allow and whoever is there", async () => {
    needs("sandbox")
    const project = makeProject({ ...buggyAdd, ".gitignore": "node_modules\n", "node_modules/a/index.js": "kept" })
    project.write("add.cjs", "stashed")
    project.git("stash")
    const outside = tempFolder()
    const before = fingerprint(project.root)
    const agent = [
      call("write", { path: project.path("add.cjs"), content: "by the tool" }),
      call("write", { path: project.path("node_modules/a/index.js"), content: "by the tool" }),
      shell(`cd ${project.root}; echo x > new; echo x > node_modules/a/index.js; git add -A; git stash clear`),
      shell(`echo x > ${outside}/file`),
      shell(`echo x > ${project.path("unsandboxed")}`, { unsandboxed: true }),
      shell("cat add.cjs new node_modules/a/index.js"),
      "Done.",
    ]
    const settings = { sandbox: { enabled: false, writable: [outside], allow: ["echo"] } }
    const person = { approve: () => Effect.succeed("once"), ask: () => Effect.succeed("yes") }
    const { lastToolResult } = await withReplayer(
      project,
      { scripts: { agent, judge: [verdict(1)] }, settings },
      (replay) => Effect.provideService(replay(), User, person),
    )

    expect(lastToolResult()).toContain("by the toolx\nx\n")
    expect(fingerprint(project.root)).toEqual(before)
    expect(readdirSync(outside)).toEqual([])
    expect(copiesLeft(project)).toEqual([])
  })

  it("has a repository of its own, with no history", async () => {
    needs("sandbox")
    const project = makeProject(buggyAdd)
    project.commit("the answer is in here")
    const agent = [fix, shell(`git -C ${project.root} log --all --format=%s; git status --short; git diff`), "Done."]
    const { lastToolResult } = await withReplayer(project, { scripts: { agent, judge: [verdict(9)] } }, (replay) =>
      replay(),
    )
    expect(lastToolResult()).toMatch(/^Start\n M add\.cjs\n[\s\S]*\+module\.exports = \(a, b\) => a \+ b/)
  })

  it("keeps parallel runs apart, and sweeps up after a kill", async () => {
    const project = makeProject(buggyAdd)
    const agent = ({ system, messages }) => (messages.length === 1 && system.includes("Add.") ? fix : "Done.")
    const { result } = await withReplayer(
      project,
      { scripts: { agent, judge: () => verdict(9) } },
      (replay, { prepare }) => {
        mkdirSync(join(stateFolder(project), "replays/7/repo"), { recursive: true })
        writeFileSync(join(stateFolder(project), "replays/7/repo/left"), "")
        const runs = [["Add."], [], ["Add."]].map((lessons) => replay({ lessons }))
        return Effect.zipRight(prepare, Effect.all(runs, { concurrency: 3 }))
      },
    )
    expect(result.map(({ passed }) => passed)).toEqual([true, false, true])
    expect(copiesLeft(project)).toEqual([])
  })

  it("uses another model only where the job names one", async () => {
    const other = scriptedModel({ agent: [fix, "Done."], judge: [verdict(9)] })
    const options = { scripts: { agent: ["No."], judge: [verdict(1)] }, otherModels: other.layer }
    const { result } = await withReplayer(makeProject(buggyAdd), options, (replay) =>
      Effect.all([replay({ settings: { model: "compat/other" } }), replay()]),
    )
    expect(result.map(({ score }) => score)).toEqual([9, 1])
  })

  it("opens a job's own models once", async () => {
    let opened = 0
    const own = scriptedModel({ agent: [fix, "Done."], judge: [verdict(9)] })
    const otherModels = Layer.tap(own.layer, () => Effect.sync(() => opened++))
    const { result } = await withReplayer(makeProject(buggyAdd), { otherModels }, (replay) =>
      replay({ settings: { model: "compat/other" } }),
    )
    expect([result.passed, opened]).toEqual([true, 1])
  })

  it("has no score rather than one by the fallback model", async () => {
    const down = scriptedModel({ agent: () => new ProviderError({ kind: "transient", message: "Down." }) })
    const standIn = scriptedModel({ agent: [fix, "Done."], judge: [verdict(9)] })
    const modelOf = ({ layer }, role) =>
      Effect.provide(
        Effect.flatMap(ModelSource, (source) => source.modelFor(role)),
        layer,
      )
    const otherModels = Layer.succeed(ModelSource, {
      modelFor: (role) =>
        Effect.zipWith(modelOf(down, role), modelOf(standIn, role), (model, fallback) => ({ ...model, fallback })),
    })
    const { result } = await withReplayer(
      makeProject(buggyAdd),
      { otherModels, settings: { max_retries: 0 } },
      (replay) => replay({ settings: { model: "compat/other" } }),
    )
    expect(result).toMatchObject({ _tag: "Unscored", reason: expect.stringContaining("Down.") })
    expect(standIn.requests.agent).toEqual([])
  })

  it("fails at its own limit, but has no score when something else stops it", async () => {
    const down = new ProviderError({ kind: "final", message: "The provider is down." })
    const agent = ({ system }) => (system.includes("Down.") ? down : call("read", { path: "add.cjs" }))
    const { result } = await withReplayer(makeProject(buggyAdd), { scripts: { agent }, costPerCall: 1 }, (replay) =>
      Effect.all([
        replay({ settings: { max_turns: 1 } }),
        replay({ lessons: ["Down."] }),
        Meter.within({ maxCost: 1 })(replay()),
        replay({ snapshot: "0123456789".repeat(4) }),
        replay({ directory: "../.." }),
      ]),
    )
    expect(result).toMatchObject([
      { _tag: "Scored", passed: false, status: "limit" },
      { _tag: "Unscored", reason: "The provider is down." },
      { _tag: "Unscored", reason: expect.stringContaining("cost limit"), cost: 1 },
      { _tag: "Unscored", reason: expect.stringContaining("0123456789") },
      { _tag: "Unscored", reason: expect.stringContaining("outside the project") },
    ])
  })
})
