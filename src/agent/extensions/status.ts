import * as Effect from "effect/Effect"
import { Events } from "../../domain/Event.ts"
import { findCommands } from "./commands/find.ts"
import { Extensions } from "./Extensions.ts"
import { startServers } from "./mcp/servers.ts"
import { findSkills } from "./skills/find.ts"

/** For `loop status`. Unless the MCP servers run already, it starts them to see whether they work. */
export const extensionStatus = Effect.gen(function* () {
  const skills = yield* findSkills
  const commands = yield* findCommands
  const servers = yield* Effect.serviceOptional(Extensions).pipe(
    Effect.map((running) => running.servers),
    // The problems are listed below, and need not be announced as well.
    Effect.orElse(() => Effect.provideService(startServers, Events, () => Effect.void)),
  )
  return {
    counts: {
      skills: skills.skills.length,
      commands: commands.commands.filter((command) => "file" in command).length,
      mcpTools: servers.tools().length,
    },
    problems: [...skills.problems, ...commands.problems, ...servers.problems],
  }
}).pipe(Effect.scoped)
