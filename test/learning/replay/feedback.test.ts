import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { distinctRuns } from "../../../src/learning/optimizer/strategy/prompts.ts"
import { feedbackOf, fitFeedback } from "../../../src/learning/replay/feedback.ts"
import { readablePatch } from "../../../src/learning/replay/readablePatch.ts"
import { withProject } from "../../support/layers.ts"

const task = { text: "Fix add.", success: [], failure: [] }
const command = `python -m pytest ${"tests/unit/test_some_module.py ".repeat(6)}-k last_word`

const roundOf = ({ seconds = 6, critique = "Wrong.", got = 1, failures = undefined }) => ({
  answer: critique,
  actions: [{ tool: "shell", arguments: JSON.stringify({ command }), result: `in ${seconds}s`, failed: true, seconds }],
  test: {
    command: "pytest",
    exitCode: 1,
    output: `got ${got}\nduration_ms: ${seconds}\n1 failed in ${seconds}s`,
    failures,
  },
  vetoes: [],
  verdict: { score: 2, critique, suggestions: [] },
})

it("shows the diff, whole commands and the failing assertions, however little room there is", () => {
  const failures = [
    { name: "old", message: "Always did.", old: true },
    { name: "adds", message: "assert -1 == 5" },
  ]
  const feedback = feedbackOf(task, roundOf({ failures }), `+return a - b\n${"+filler\n".repeat(5000)}`)
  for (const text of [feedback, fitFeedback(feedback, 1200)])
    expect(text).toMatch(/Fix add.*last_word.*\+return a - b.*adds: assert -1 == 5.*Wrong/s)
  expect(fitFeedback(feedback, 1200).length).toBeLessThanOrEqual(1200)
  expect(feedback).not.toContain("Always did.")
})

it("takes attempts that differ only in timings and wording for one", () => {
  const rounds = [{}, { seconds: 7.25, critique: "Not right." }, { seconds: 0.31 }, { got: 2 }].map(roundOf)
  const runs = rounds.map((round) => ({ score: 0, feedback: feedbackOf(task, round, "+x") }))
  expect(distinctRuns(runs)).toEqual([runs[0], runs[3]])
})

it("keeps files that may not be read out of a patch", async () => {
  const patchOf = (from, to = from) => `diff --git a/${from} b/${to}\nindex 1..2\n@@ -1 +1 @@\n+in ${from}\n`
  const patch = patchOf("payroll/a.csv") + patchOf("src/a.js") + patchOf("payroll/b.csv", "b.csv")
  const reading = withProject(
    {},
    function* () {
      return yield* readablePatch(patch)
    },
    { settings: { files: { deny_read: ["payroll"] } } },
  )
  expect(await Effect.runPromise(reading)).toBe("File src/a.js\n@@ -1 +1 @@\n+in src/a.js")
})
