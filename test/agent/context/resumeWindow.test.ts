import { expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

it("resumes a long conversation without looking up the model's window", async () => {
  const project = makeProject({
    // Says when the price library, which lists the windows, is read.
    "spy.cjs": `const fs = require("node:fs"), { readFileSync } = fs
      fs.readFileSync = (path, options) => {
        if (String(path).includes("vendor/prices")) console.error(path)
        return readFileSync(path, options)
      }`,
  })
  const server = await modelServer({ agent: ["word ".repeat(8000), new Error("Stop here.")] })
  const flags = ["--no-judge", "-m", "groq/agent", "--base-url", `${server.url}/v1`]
  const options = { env: { NODE_OPTIONS: `--require ${project.path("spy.cjs")}` } }
  expect((await loop(project, ["run", "Talk.", ...flags], options)).stderr).toContain("vendor/prices")
  const { stderr } = await loop(project, ["run", "Go on.", "--continue", ...flags], options)
  expect(stderr).toContain("Stop here.")
  expect(stderr).not.toContain("vendor/prices")
})
