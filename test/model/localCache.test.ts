import { symlinkSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { runScripted } from "../support/layers.ts"
import { makeProject, tempFolder } from "../support/project.ts"

it("keeps build caches writable where the cache folder is a link, as to a disk with room for models", async () => {
  const project = makeProject()
  symlinkSync(tempFolder(), join(project.loopHome, "cache"))
  const task = { testCommand: "mkdir -p ~/.cache/go-build ~/.npm" }
  const options = { scripts: { agent: ["Done."] }, settings: { judge: false, max_iterations: 1 } }
  const { result } = await Effect.runPromise(runScripted(project, task, options))
  expect(result.status).toBe("passed")
})
