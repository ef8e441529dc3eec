import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { loadTasks } from "../../../src/learning/optimizer/tasks.ts"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { runTask } from "../../../src/task/runTask.ts"
import { withProject } from "../../support/layers.ts"

it("replays only work, and no chatter", async () => {
  const texts = ["hello", "remember: we use pnpm", "add a note", "that is just what I wanted"]
  const agent = ["Hi.", "I will.", call("write", { path: "note", content: "x" }), "Done.", "Good."]
  const loading = withProject(
    {},
    function* () {
      const outcomes = yield* Effect.forEach(texts, (text) => runTask({ text, success: [], failure: [] }))
      return yield* loadTasks({ tasks: outcomes.map(({ episode }) => episode.id), pinned: [], learned: [] })
    },
    { scripts: { agent, judge: () => verdict(9) } },
  )
  expect((await Effect.runPromise(loading)).map(({ job }) => job.task.text)).toEqual(["add a note"])
})
