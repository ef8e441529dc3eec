import * as Effect from "effect/Effect"
import { Events } from "../../domain/Event.ts"
import { makeInstructionReader } from "../context/projectFiles.ts"
import { loadSubagents } from "../subagents.ts"
import { claudeStatus } from "./claude/unused.ts"
import { findCommands } from "./commands/find.ts"
import { Extensions } from "./Extensions.ts"
import { configuredServers } from "./mcp/config.ts"
import { startServers } from "./mcp/servers.ts"
import { findSkills } from "./skills/find.ts"

/** For `loop status`. Unless the MCP servers run already, it starts them to see whether they work. */
export const extensionStatus = Effect.gen(function* () {
  const skills = yield* findSkills
  const commands = yield* findCommands
  const instructions = yield* (yield* makeInstructionReader).general
  const claude = yield* claudeStatus
  // What would be announced at the start of a task is listed instead.
  const notices: Array<string> = []
  const quietly = Effect.provideService(Events, (event) =>
    Effect.sync(() => event.type === "notice" && notices.push(event.message)),
  )
  const agents = yield* quietly(loadSubagents)
  const servers = yield* Effect.serviceOptional(Extensions).pipe(
    Effect.map((running) => running.servers),
    Effect.orElse(() => quietly(startServers())),
  )
  return {
    counts: {
      instructions: instructions.files.length,
      pathRules: instructions.scoped.length,
      skills: skills.skills.length,
      commands: commands.commands.filter((command) => "file" in command).length,
      agents: agents.length,
      mcpTools: servers.tools().length,
    },
    problems: [instructions, skills, commands, claude, servers].flatMap(({ problems }) => problems).concat(notices),
    unused: [...claude.unused, ...(yield* configuredServers).unused],
  }
}).pipe(Effect.scoped)
