import type { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import { readClaudeSettings } from "../../config/claudeSettings.ts"
import { Environment } from "../../domain/Environment.ts"
import { mayOffer, Settings } from "../../domain/Settings.ts"
import type { Scratch } from "../../host/Scratch.ts"
import type { Workspace } from "../../host/Workspace.ts"
import { Hooks, nestHooks, noHooks } from "../tools/Hooks.ts"
import type { Tool } from "../tools/Tool.ts"
import { type McpServers, noServers, type ServerOptions, startServers } from "./mcp/servers.ts"
import { findSkills } from "./skills/find.ts"

interface Offer {
  readonly tools: ReadonlyArray<Tool<Workspace | Scratch | FileSystem>>
  /** For the system prompt. */
  readonly sections: ReadonlyArray<string>
  /** Whether a name is that of a tool that cannot be offered just now. `--tools` may name it all the same. */
  readonly isAbsent: (name: string) => boolean
}

export interface ExtensionsService {
  /** The skills that are installed now, the web tools, and the tools of the servers that are up by now. */
  readonly current: Effect.Effect<Offer, never, Settings | Workspace | FileSystem>
  readonly servers: McpServers
}

const sometimesOffered = ["skill", "ask", "fetch", "web_search"]

const fromSkills = Effect.gen(function* () {
  const skills = mayOffer(yield* Settings, "skill") ? (yield* findSkills).skills.filter(({ manual }) => !manual) : []
  if (skills.length === 0) return { tools: [], sections: [] }
  const { skillsSection, skillTool } = yield* Effect.promise(() => import("./skills/tool.ts"))
  return { tools: [skillTool(skills)], sections: [skillsSection(skills)] }
})

const webTools = Effect.gen(function* () {
  const { sandbox, web } = yield* Settings
  const key = (yield* Environment).BRAVE_API_KEY?.trim()
  const tools: Array<Tool> = []
  if (sandbox.network) tools.push((yield* Effect.promise(() => import("./web/fetch.ts"))).fetchTool)
  if (key) {
    const { searchTool } = yield* Effect.promise(() => import("./web/search.ts"))
    tools.push(searchTool(web.search_url, Redacted.make(key)))
  }
  return tools
})

const make = (web: ReadonlyArray<Tool>, servers: McpServers): ExtensionsService => ({
  servers,
  current: Effect.map(fromSkills, ({ tools, sections }) => ({
    tools: [...tools, ...web, ...servers.tools()],
    sections: [...sections, ...servers.sections()],
    isAbsent: (name) => sometimesOffered.includes(name) || servers.isAbsent(name),
  })),
})

const ownHooks = Effect.gen(function* () {
  if (Object.keys((yield* Settings).hooks).length === 0) return noHooks
  return yield* (yield* Effect.promise(() => import("./hooks.ts"))).makeHooks
})

const claudeModule = Effect.promise(() => import("./claude/load.ts"))

const loadHooks = Effect.gen(function* () {
  const [own, files] = [yield* ownHooks, yield* readClaudeSettings]
  return files.length === 0 ? own : nestHooks(own, yield* (yield* claudeModule).loadClaudeHooks(files))
})

const loadLimits = Effect.gen(function* () {
  const files = yield* readClaudeSettings
  return files.length === 0 ? noHooks : yield* (yield* claudeModule).loadClaudeLimits(files)
})

/** What the user and the project add to the agent. Each part is loaded only where it is used. */
export class Extensions extends Context.Tag("loop/Extensions")<Extensions, ExtensionsService>() {
  static readonly layer = (options: ServerOptions) =>
    Layer.merge(
      Layer.scoped(Extensions, Effect.zipWith(webTools, startServers(options), make)),
      Layer.effect(Hooks, loadHooks),
    )

  /** For replays: nothing that runs a command of the user's or reaches outside. Deny rules still hold. */
  static readonly skillsOnly = Layer.merge(
    Layer.succeed(Extensions, make([], noServers)),
    Layer.effect(Hooks, loadLimits),
  )
}
