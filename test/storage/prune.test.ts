import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { afterEach, beforeEach, vi } from "vitest"
import { processMark } from "../../src/host/processMark.ts"
import { Workspace } from "../../src/host/Workspace.ts"
import { verdict } from "../../src/sdk/testing/scripted.ts"
import { episodeIndex, historyAfter, readHistory } from "../../src/storage/episodes.ts"
import { prune } from "../../src/storage/prune/prune.ts"
import { Storage } from "../../src/storage/Storage.ts"
import { listSessions, noteSession } from "../../src/storage/sessions.ts"
import { stateFolder } from "../learning/support.ts"
import { loop } from "../support/cli.ts"
import { withProject } from "../support/layers.ts"
import { makeProject, tempFolder } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const age = (path, days) => utimesSync(path, new Date(), new Date(Date.now() - days * 86_400_000))

/** A file of some kilobytes that was last written so many days ago, as was its folder. */
const put = (path, kilobytes, days) => {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, "x".repeat(kilobytes * 1024))
  for (const each of [path, dirname(path)]) age(each, days)
}

const summary = (id) => ({
  ...{ id, time: "", task: id, status: "passed", score: 9, passed: true },
  ...{ generation: 0, model: "m", rounds: 1, turns: 1, cost: null },
})

const addEpisode = Effect.fnUntraced(function* (id, days) {
  put(join((yield* Workspace).state, "episodes", `${id}.json`), 200, days)
  yield* episodeIndex.append(summary(id))
})

const addSession = Effect.fnUntraced(function* (id, days, name = undefined) {
  put(join((yield* Workspace).state, "sessions", id, "0.jsonl"), 200, days)
  yield* noteSession(id, { title: id, name })
})

const ids = (records) => records.map(({ id }) => id)
const capped = (state, body) => withProject({}, body, { settings: { state } })
const deadMark = () => `${spawnSync("true").pid}-1`

describe("pruning", () => {
  // It sweeps the process's temp folder, which must not be the machine's.
  beforeEach(() => void vi.stubEnv("TMPDIR", tempFolder()))
  afterEach(() => void vi.unstubAllEnvs())

  it.live("drops what has gone unused for longest, but a named conversation last and one in use never", () =>
    capped({ max_mb: 1.25 }, function* () {
      const { state } = yield* Workspace
      yield* addSession("named", 50, "keep")
      yield* addSession("open", 40)
      yield* addSession("old", 30)
      yield* addEpisode("e1", 20)
      put(join(state, "evals/runs/abc.jsonl"), 200, 15)
      yield* addEpisode("e2", 10)
      put(join(state, "evals/runs/def.jsonl"), 1, 5)
      yield* addEpisode("e3", 2)
      yield* addSession("new", 1)
      const kept = ["generations/1.json", "lessons.json", "mined.jsonl", "optimizer/notebook.json", "approvals.jsonl"]
      for (const name of kept) put(join(state, name), 500, 99)

      yield* Effect.scoped(Effect.zipRight((yield* Storage).tryLock("sessions/open"), prune))
      expect(ids(yield* listSessions)).toEqual(["new", "open", "named"])
      expect(readdirSync(join(state, "sessions")).sort()).toEqual(["named", "new", "open"])
      expect(ids(yield* readHistory)).toEqual(["e2", "e3"])
      expect(readdirSync(join(state, "evals/runs"))).toEqual(["def.jsonl"])
      expect(kept.filter((name) => existsSync(join(state, name)))).toEqual(kept)
      // The optimizer's place in the history has been pruned, so all that is left is new to it.
      expect(ids(yield* historyAfter("e1"))).toEqual(["e2", "e3"])
      expect(ids(yield* historyAfter("e2"))).toEqual(["e3"])
    }),
  )

  it.live("keeps only the newest of each kind under a cap that nothing fits", () =>
    capped({ max_mb: 0.01 }, function* () {
      yield* Effect.all([addSession("named", 9, "x"), addSession("s", 8), addEpisode("a", 7), addEpisode("b", 6)])
      yield* prune
      expect([ids(yield* listSessions), ids(yield* readHistory)]).toEqual([["s"], ["b"]])
    }),
  )

  it.live("mends an index, and keeps the lines of a newer loop as they are", () =>
    capped({}, function* () {
      const storage = yield* Storage
      const newer = '{"version":2,"id":"a","more":[1.0]}'
      yield* addEpisode("a", 1)
      yield* episodeIndex.append(summary("gone"))
      for (const line of ['{"version":1,"id":"a', newer]) yield* storage.appendLine("history.jsonl", line)
      yield* prune
      const lines = (yield* storage.read("history.jsonl")).split("\n")
      expect(lines).toEqual([expect.stringContaining('"id":"a"'), newer])
    }),
  )

  it.live("clears away the drafts and locks of the dead, and no others", () =>
    capped({}, function* () {
      const { state } = yield* Workspace
      const dead = deadMark()
      const gone = ["episodes/a.json.x.draft", `locks/files/${dead}-x`, `locks/sessions/a/${dead}-x`]
      const kept = [`locks/sessions/b/${processMark()}-x`, "episodes/b.json"]
      for (const name of [...gone, ...kept]) put(join(state, name), 0, 1)
      put(join(state, "lessons.json.x.draft"), 0, 0)
      yield* prune
      expect(["episodes", "locks", "locks/sessions"].map((name) => readdirSync(join(state, name)))).toEqual([
        ["b.json"],
        ["sessions"],
        ["b"],
      ])
      expect(existsSync(join(state, "lessons.json.x.draft"))).toBe(true)
    }),
  )

  it.live("drops the build caches of idle projects, longest idle first, and follows no link", () =>
    capped({ cache_mb: 0.5 }, function* (project) {
      const caches = join(project.loopHome, "cache/projects")
      for (const [name, days] of Object.entries({ busy: 9, idle: 5, recent: 1 })) {
        put(join(caches, name, "go/file"), 200, 0)
        put(
          join(project.loopHome, "projects", name, `locks/task-a/${name === "busy" ? processMark() : deadMark()}`),
          0,
          0,
        )
        age(join(project.loopHome, "projects", name, "locks"), days)
      }
      project.write("mine.txt", "mine")
      symlinkSync(project.root, join(caches, "idle/link"))
      yield* prune
      expect(readdirSync(caches)).toEqual(["busy", "recent"])
      expect(project.read("mine.txt")).toBe("mine")
    }),
  )

  it.live("counts the caches of hidden tests and of a worker too", () =>
    capped({ cache_mb: 0.1 }, function* (project) {
      const caches = ["projects/mined/scoring-cache", "worker/scoring-cache", "worker/setup-cache", "cache/worker"]
      for (const name of [...caches, "worker/snapshots"]) put(join(project.loopHome, name, "file"), 200, 0)
      yield* prune
      expect(readdirSync(join(project.loopHome, "projects/mined"))).toEqual([])
      expect(readdirSync(join(project.loopHome, "worker"))).toEqual(["snapshots"])
      expect(readdirSync(join(project.loopHome, "cache"))).toEqual([])
    }),
  )
})

it("tasks hold the state to its cap by themselves, and sweep up the temp folders of killed runs", async () => {
  const project = makeProject()
  project.userConfig("state: { max_mb: 0.5 }")
  const [abandoned, ...others] = [`loop-${deadMark()}-abcdef`, `loop-${processMark()}-abcdef`, "loop-notes"]
  for (const name of [abandoned, ...others]) put(join(project.temp, name, "file"), 1, 1)
  const server = await modelServer({ agent: () => "word ".repeat(20_000), judge: () => verdict(9) })
  for (const task of ["one", "two", "three", "four"]) await loop(project, ["run", task, ...server.flags])

  const history = JSON.parse((await loop(project, ["history", "--json"])).stdout)
  expect(history.map(({ task }) => task)).toEqual(["three", "four"])
  expect(readdirSync(join(stateFolder(project), "sessions"))).toHaveLength(2)
  expect(readFileSync(join(stateFolder(project), "sessions.jsonl"), "utf8")).not.toContain("two")
  expect(readdirSync(project.temp)).toEqual(others)
  expect(await loop(project, ["run", "five", "--continue", ...server.flags])).toMatchObject({ code: 0 })
})
