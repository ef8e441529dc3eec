import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { loop } from "../../support/cli.ts"
import { modelServer } from "../../support/server.ts"

export const skillFile = (name, description = `About ${name}.`, body = `Steps for ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`

export const writeAtHome = (project, name, content) => {
  mkdirSync(dirname(join(project.home, name)), { recursive: true })
  writeFileSync(join(project.home, name), content)
}

/** Runs a task in which the model makes these calls, one a turn. Gives what it was offered and what came back. */
export const runCalls = async (project, calls, { flags = [], env = {} } = {}) => {
  const server = await modelServer({ agent: [...calls, "Done."] })
  const run = await loop(project, ["run", "go", "--no-judge", ...flags, ...server.flags], { env })
  const last = server.requests.agent.at(-1)
  return {
    ...run,
    system: last?.messages[0].content,
    tools: (last?.tools ?? []).map((tool) => tool.function.name),
    results: last?.messages.filter(({ role }) => role === "tool").map(({ content }) => content),
  }
}
