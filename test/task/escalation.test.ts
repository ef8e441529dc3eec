import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { loop } from "../support/cli.ts"
import { runScripted } from "../support/layers.ts"
import { buggyAdd, makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const writes = (content) => [call("write", { path: "add.cjs", content }), "Done."]
const [wrong, right] = ["module.exports = () => 6\n", "module.exports = (a, b) => a + b\n"]
const tested = { testCommand: "node check.cjs" }

const run = (task, scripts, settings = {}, options = {}) => {
  const project = makeProject(buggyAdd)
  const all = { scripts, settings: { escalation_model: "strong", ...settings }, ...options }
  return Effect.runPromise(Effect.map(runScripted(project, task, all), (outcome) => ({ ...outcome, project })))
}

describe("escalation_model", () => {
  it("takes over the conversation after a failed round, on the task's meter", async () => {
    const scripts = { agent: writes(wrong), escalation: writes(right), judge: [verdict(3), verdict(9)] }
    const { result, requests, episode, project } = await run(tested, scripts, {}, { costPerCall: 1 / 8 })
    expect(result).toMatchObject({ status: "passed", rounds: 2, turns: 4, cost: 6 / 8, escalatedTo: "scripted/model" })
    expect(requests.escalation[0].messages.at(-1).text).toContain("expected 5, got 6")
    expect([project.read("add.cjs"), episode.assisted]).toEqual([right, true])
  })

  it("costs nothing if the first round passes", async () => {
    const { result, requests } = await run(tested, { agent: writes(right), judge: [verdict(9)] })
    expect([result.status, result.escalatedTo, requests.escalation]).toEqual(["passed", undefined, []])
  })

  it("gets a round where the task would have had only one, unless the user set that", async () => {
    const scripts = { agent: writes(wrong), escalation: writes(right), judge: [verdict(3), verdict(4)] }
    expect((await run({}, scripts)).result).toMatchObject({ status: "failed", rounds: 2 })
    const { result, events } = await run({}, scripts, { max_iterations: 1 })
    expect(result).toMatchObject({ status: "failed", rounds: 1 })
    expect(events).toContainEqual({ type: "notice", message: expect.stringContaining("--max-iterations 1") })
  })

  it("takes over from a model that repeats itself, but not past a limit", async () => {
    const scripts = { agent: () => call("read", { path: "add.cjs" }), escalation: writes(right) }
    expect((await run(tested, scripts, { judge: false })).result).toMatchObject({ status: "passed", rounds: 2 })
    const { result, requests } = await run(tested, scripts, { judge: false, max_turns: 3 })
    expect([result.status, requests.escalation]).toEqual(["limit", []])
  })

  it("goes to its own provider with its own key, and is the judge from then on", async () => {
    const project = makeProject(buggyAdd)
    const playing = (content, score) => {
      const left = writes(content)
      return (body) => (body.tools ? left.shift() : verdict(score))
    }
    const [own, other] = [
      await modelServer({ agent: playing(wrong, 3) }),
      await modelServer({ agent: playing(right, 9) }),
    ]
    project.userConfig(`providers: {groq: {base_url: "${other.url}/v1", api_key: not-a-real-key-1}}`)
    const flags = ["-m", "compat/agent", "--base-url", `${own.url}/v1`, "--test", "node check.cjs", "--json"]

    const unset = await loop(project, ["run", "Fix it.", ...flags], { env: { LOOP_ESCALATION_MODEL: "anthropic/x" } })
    expect([unset.code, own.requests.agent.length]).toEqual([2, 0])
    expect(unset.stderr).toContain("ANTHROPIC_API_KEY")

    const { json } = await loop(project, ["run", "Fix it.", ...flags, "--escalate", "groq/agent"])
    expect(json()).toMatchObject({ status: "passed", escalatedTo: "groq/agent" })
    expect([own.requests.agent.length, other.requests.agent.length]).toEqual([3, 3])
  })
})
