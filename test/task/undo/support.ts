import { statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { vi } from "vitest"
import { Approver } from "../../../src/agent/tools/Approver.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { findCheckpoint, pastTasks, rewindTo } from "../../../src/task/undo/rewind.ts"
import { undoLastTask } from "../../../src/task/undo/undo.ts"
import { runScripted } from "../../support/layers.ts"
import { makeProject, tempFolder } from "../../support/project.ts"
import { steps, within } from "../isolate/support.ts"

/** An unjudged task whose agent takes these steps. */
export const runSteps = (project, script, { task = {}, settings = {}, ...options } = {}) =>
  Effect.runPromise(
    runScripted(project, task, {
      scripts: { agent: steps(...script) },
      settings: { judge: false, ...settings },
      ...options,
    }),
  )

/** Options under which nothing stands between a command and the project. */
export const unsandboxed = { settings: { sandbox: { enabled: false } }, approver: Approver.always(true) }

export const write = (path, content) => call("write", { path, content })

export const undo = (project, options) => within(project, undoLastTask(options))

export const rewinding = (name, options) =>
  pastTasks().pipe(
    Effect.flatMap((tasks) => findCheckpoint(tasks, name)),
    Effect.flatMap((checkpoint) => rewindTo(checkpoint, options)),
  )

export const rewind = (project, name, options) => within(project, rewinding(name, options))

/** A project with work in every place: packed and loose commits, a tag, a stash, the index, and ignored files. */
export const projectInUse = () => {
  const project = makeProject({
    ".gitignore": "*.db\ndata/\n*.local.json\ndist/\n",
    "a.txt": "a\n",
    "src/b.txt": "b\n",
  })
  project.git("config", "user.name", "test")
  project.git("config", "user.email", "test@example.invalid")
  project.git("switch", "-qc", "old")
  project.write("old.txt", "only on a branch\n")
  project.commit("old")
  project.git("switch", "-q", "main")
  project.git("tag", "-am", "one", "v1")
  project.git("gc", "-q")
  project.write("src/c.txt", "c\n")
  project.commit("second")
  for (const text of ["stashed first\n", "stashed second\n"]) {
    project.write("a.txt", text)
    project.git("stash", "-q")
  }
  project.write("src/b.txt", "staged\n")
  project.git("add", "src/b.txt")
  for (const path of ["src/b.txt", "notes.md", "dev.db", "data/rows.csv", "config.local.json"])
    project.write(path, `the user's ${path}\n`)
  return project
}

/** All that git knows, as git itself tells it. It fails if an object is missing. */
export const gitStateIn = (project) => {
  project.git("fsck", "--connectivity-only")
  const commands = [["for-each-ref"], ["symbolic-ref", "HEAD"], ["stash", "list", "--format=%H"], ["ls-files", "-s"]]
  return commands.map((args) => project.git(...args)).join("\n")
}

/** Twice what `WriteLog` allows for the tick of the clock. */
const MARGIN_MS = 20

/** Waits until the clock that stamps files is clear of this moment. A change is told to be a person's by its stamp. */
export const pastTheTick = async () => {
  const [since, probe] = [Date.now(), join(tempFolder(), "probe")]
  const stamp = () => {
    writeFileSync(probe, "")
    return statSync(probe).ctimeMs
  }
  await vi.waitUntil(() => stamp() > since + MARGIN_MS, { interval: 2, timeout: 30_000 })
}

export const meanwhile = (act) => async () => {
  await pastTheTick()
  act()
  await pastTheTick()
}
