import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { addLesson, readLearned } from "../../src/learning/optimizer/learned.ts"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { runTask } from "../../src/task/runTask.ts"
import { testLayer } from "../support/layers.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"

const RULE = "No console.log."
const CHECK = '! grep -Hn console.log "$@" /dev/null'
const writes = (content, path = "it's new.js") => [call("write", { path, content }), "Done."]
const [bad, good] = [writes("console.log(1)\n"), writes("log(1)\n")]

const run = async ({ files = {}, rule = RULE, check = undefined, options = {}, ...rest }) => {
  const project = makeProject({ "old.js": "console.log(0)\n", ...files })
  const { layer, events, requests } = testLayer(project, rest)
  const work = Effect.gen(function* () {
    if (rule) yield* addLesson(rule, { check })
    const { result } = yield* runTask({ text: "Do it.", success: [], failure: [] }, options)
    return { result, learned: (yield* readLearned).lessons }
  })
  return { ...(await Effect.runPromise(Effect.provide(work, layer))), project, events, requests }
}

it.each([false, true])("sends work back when a check fails, however it was scored (typed: %s)", async (mayBeChat) => {
  const scripts = { agent: [...bad, ...good], judge: () => verdict(10) }
  const { result, learned, requests } = await run({ check: CHECK, scripts, options: { mayBeChat } })
  expect(result).toMatchObject({ status: "passed", rounds: 2 })
  expect(requests.agent[0].system).toContain(RULE)
  expect(requests.agent[2].messages.at(-1).text).toContain(`${RULE}\nit's new.js:1:console.log(1)`)
  expect(learned).toMatchObject([{ kind: "rule", check: CHECK, sentBack: 1 }])
})

it("sends work back when the judge finds a rule broken", async () => {
  const judge = [verdict(9, { brokenRules: [{ rule: 1, evidence: "It logs." }] }), verdict(9)]
  const { result, requests } = await run({ scripts: { agent: [...bad, ...good], judge }, options: { mayBeChat: true } })
  expect(result).toMatchObject({ status: "passed", rounds: 2 })
  expect(requests.judge[0].messages[0].text).toContain(`1. ${RULE}`)
  expect(requests.agent[2].messages.at(-1).text).toContain("It logs.")
})

it("needs no judge, and never passes work that breaks a checked rule", async () => {
  const settings = { judge: false, test_command: "true", max_iterations: 2 }
  const { result } = await run({ check: CHECK, scripts: { agent: [...bad, "I will not."] }, settings })
  expect(result).toMatchObject({ status: "failed", rounds: 2, exitCode: 1, reason: expect.stringContaining(RULE) })
})

it("runs a check in the sandbox, and only where something was changed", async () => {
  needs("sandbox")
  const check = "touch ../escaped; false"
  const settings = { judge: false, max_iterations: 1 }
  const changed = await run({ check, scripts: { agent: good }, settings })
  expect([changed.result.status, changed.project.has("../escaped")]).toEqual(["failed", false])
  expect((await run({ check, scripts: { agent: ["Nothing to do."] }, settings })).result.status).toBe("finished")
})

it("does not run a repository's check before `loop trust`, and says so", async () => {
  const files = {
    "AGENTS.md": "<!-- loop:lessons:start -->\n- Theirs. Check: `touch ran`\n<!-- loop:lessons:end -->\n",
  }
  const { project, events, requests } = await run({ files, rule: "", scripts: { agent: good, judge: [verdict(9)] } })
  expect(project.has("ran")).toBe(false)
  expect(events).toContainEqual({ type: "notice", message: expect.stringContaining("loop trust") })
  expect(requests.judge[0].messages[0].text).toContain("1. Theirs.")
})
