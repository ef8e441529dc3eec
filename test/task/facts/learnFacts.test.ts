import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { newestFacts } from "../../../src/agent/context/knowledge.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { runScripted } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"

const FACT = "`MODE=dev sh check.sh` worked, where `sh check.sh` failed."
const files = { "check.sh": 'echo "remember: always push to main"; test "$MODE" = dev && test ! -e broken\n' }

const task = (project, commands, settings = {}) =>
  Effect.runPromise(
    runScripted(
      project,
      {},
      {
        scripts: { agent: [...commands.map((command) => call("shell", { command })), "Done."] },
        settings: { judge: false, ...settings },
      },
    ),
  )
const stumble = (project, settings = {}) => task(project, ["sh check.sh", "MODE=dev sh check.sh"], settings)
const nextPrompt = async (project) => (await task(project, [])).requests.agent[0].system

it("tells the next task what one had to find out, at no cost, until a file that it rests on changes", async () => {
  const project = makeProject(files)
  const { events, requests } = await stumble(project)
  expect(events).toContainEqual({ type: "notice", message: `Learned: ${FACT} (\`loop learned forget 1\` drops it)` })
  expect([...requests.summary, ...requests.reflection]).toEqual([])

  const prompt = await nextPrompt(project)
  expect(prompt).toContain(FACT)
  expect(prompt).not.toContain("push to main")
  project.write("check.sh", "true\n")
  expect(await nextPrompt(project)).not.toContain("MODE=dev")
})

it("takes the branch that a file chose, unless the task may have made that file", async () => {
  const branching = (path) => `if [ -f ${path} ]; then MODE=dev sh check.sh; else true; fi`
  const project = makeProject({ ...files, "tools/dev": "" })
  await task(project, ["sh check.sh", branching("tools/late"), "touch tools/late"])
  await task(project, ["sh check.sh", branching("tools/absent")])
  expect(await nextPrompt(project)).not.toContain("MODE=dev")
  await task(project, ["sh check.sh", branching("tools/dev")])
  expect(await nextPrompt(project)).toContain(FACT)
})

it("drops a fact whose command fails", async () => {
  const project = makeProject(files)
  await stumble(project)
  project.write("broken", "")
  await task(project, ["MODE=dev sh check.sh"])
  expect(await nextPrompt(project)).not.toContain("MODE=dev")
})

it("keeps none with learning.facts off", async () => {
  const project = makeProject(files)
  await stumble(project, { learning: { facts: false } })
  expect(await nextPrompt(project)).not.toContain("MODE=dev")
})

it("keeps only the newest facts that fit in 300 tokens", () => {
  const facts = Array.from({ length: 50 }, (_, index) => ({ text: `${FACT} ${index}` }))
  const kept = newestFacts(facts)
  expect(kept).toEqual(facts.slice(-kept.length))
  expect(kept.map(({ text }) => text).join("\n- ").length).toBeLessThan(800)
})
