import { join } from "node:path"
import { expect, it } from "vitest"
import { loop } from "../support/cli.ts"
import { makeProject } from "../support/project.ts"

it.each([
  ["basic-loop", "Round 1: 4/10\nRound 2: 9/10\npassed: Fetch once, read for ever.\n"],
  ["custom-tool", "Ticket 7 says: Login fails on Mondays\n"],
  [
    "isolation",
    "failed, kept on a branch: module.exports = (a, b) => a - b\npassed, merged: module.exports = (a, b) => a + b\n",
  ],
  ["test-layer", "passed with 10/10; episodes in memory: 1\n"],
])("the %s example runs on the built package", async (name, stdout) => {
  const program = join(import.meta.dirname, `../../examples/${name}.mjs`)
  expect(await loop(makeProject({}, { git: false }), [], { program })).toMatchObject({ code: 0, stdout, stderr: "" })
})
