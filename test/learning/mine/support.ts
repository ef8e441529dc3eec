import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

export const check = (expression) => `require("node:assert").ok(${expression})\n`

/** Runs every file in test/. */
export const runner = 'for (const name of require("node:fs").readdirSync("test")) require("../test/" + name)\n'

export const FIX = "module.exports = (a, b) => a + b // the-real-fix\n"

/** A project whose last commit fixes `add` and tests it. */
export const fixedProject = (files = {}) => {
  const project = makeProject({
    "add.js": "module.exports = (a, b) => a - b\n",
    "test/zero.js": check('require("../add.js")(0, 0) === 0'),
    "scripts/all.js": runner,
    ...files,
  })
  project.write("add.js", FIX)
  project.write("test/sum.js", `// the-hidden-check\n${check('require("../add.js")(2, 3) === 5')}`)
  project.commit("Make add add\n\nSigned-off-by: test <test@example.invalid>")
  return project
}

export const systemOf = (body) => body.messages[0].content

export const taskOf = (body) => body.messages[1].content

/** An agent that makes the calls that `choose` gives for a request, and then ends. */
export const actingOnce = (choose) => (body) => {
  const calls = body.messages.at(-1).role === "tool" ? [] : choose(body)
  return calls.length > 0 ? { calls: calls.map(([name, input]) => ({ name, arguments: input })) } : "Done."
}

/** Runs tasks once for each agent. Gives who passed, and all that the model was sent. */
export const attemptTasks = async (project, tasks, agents) => {
  const server = await modelServer({ agent: actingOnce((body) => agents[/Agent: (\w+)/.exec(systemOf(body))[1]]) })
  const file = join(project.base, "experiment.yaml")
  const variants = Object.keys(agents).map((name) => ({ name, instructions: `Agent: ${name}` }))
  writeFileSync(file, JSON.stringify({ judge: false, tasks, variants }))
  const { code, json, stderr } = await loop(project, ["eval", file, "--json", ...server.flags])
  expect(code, stderr).toBe(0)
  const results = server.requests.agent.flatMap(({ messages }) => messages.filter(({ role }) => role === "tool"))
  return {
    passed: json().variants.flatMap(({ name, passed }) => (passed ? name : [])),
    seen: results.map(({ content }) => content).join("\n"),
  }
}

/** The same for the project's last commit. */
export const attempt = (project, test, agents) =>
  attemptTasks(project, [{ task: "Fix add.", commit: "HEAD", test }], agents)
