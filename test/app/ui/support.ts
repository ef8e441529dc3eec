import { call } from "../../../src/sdk/testing/scripted.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { openTerminal } from "../../support/tmux.ts"
import { lastSaid } from "../interactive/support.ts"

/** Opens the UI in a new project, on a scripted server. `heard` gives the last message of each request. */
export const start = async (
  scripts,
  { files = {}, project = makeProject(files), flags = scripts.judge ? [] : ["--no-judge"], ...options } = {},
) => {
  const server = await modelServer(scripts)
  const terminal = openTerminal(project, [...server.flags, ...flags], options)
  await terminal.isIdle()
  return { project, server, terminal, heard: () => server.requests.agent.map(lastSaid) }
}

export const outside = (command) => call("shell", { command, unsandboxed: true })
