import { dirname } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Instructions } from "../../../src/agent/context/Instructions.ts"
import { configuredServers } from "../../../src/agent/extensions/mcp/config.ts"
import { findSkills } from "../../../src/agent/extensions/skills/find.ts"
import { skillTool } from "../../../src/agent/extensions/skills/tool.ts"
import { extensionStatus } from "../../../src/agent/extensions/status.ts"
import { loadConfig } from "../../../src/config/load.ts"
import { grantTrust } from "../../../src/config/trust.ts"
import { Environment } from "../../../src/domain/Environment.ts"
import { Settings } from "../../../src/domain/Settings.ts"
import { Secrets } from "../../../src/host/Secrets.ts"
import { Workspace } from "../../../src/host/Workspace.ts"
import { memoryFileSystem } from "../../../src/sdk/testing/index.ts"
import { diskStorage } from "../../../src/storage/disk.ts"
import { skillFile } from "./support.ts"

const root = "/nowhere/repo"
const files = {
  "/nowhere/loop/config.yaml": "max_turns: 7",
  "/nowhere/loop/credentials/groq.key": "a-stored-key-1",
  [`${root}/.loop/config.yaml`]: "test_command: make check",
  [`${root}/AGENTS.md`]: "Be kind. See @docs/more.md",
  [`${root}/docs/more.md`]: "Be brief.",
  [`${root}/.claude/rules/css.md`]: "---\npaths: '*.css'\n---\nNo floats.",
  [`${root}/.claude/settings.json`]: '{ "statusLine": {} }',
  [`${root}/.claude/commands/ship.md`]: "Ship it.",
  [`${root}/.claude/agents/critic.md`]: "Find faults.",
  [`${root}/.agents/skills/pdf/SKILL.md`]: skillFile("pdf"),
  [`${root}/.agents/skills/pdf/fill.py`]: "",
  [`${root}/.mcp.json`]: '{ "mcpServers": { "idle": { "command": "x", "disabled": true } } }',
}

it.effect("config, storage, instructions and extensions work on whichever file system is given", () =>
  Effect.gen(function* () {
    yield* grantTrust
    expect(yield* (yield* FileSystem).readDirectory("/nowhere/state")).toEqual(["trust.json"])
    const { settings } = yield* loadConfig([])
    expect(settings).toMatchObject({ max_turns: 7, test_command: "make check", providers: { groq: {} } })

    const instructions = yield* Effect.provide(Instructions, Instructions.layer())
    expect(instructions.systemPrompt([])).toMatch(/Be kind.*Be brief/s)
    expect(yield* instructions.localTo("web/a.css")).toEqual([expect.stringContaining("No floats.")])

    const withSettings = Effect.provideService(Settings, settings)
    expect(yield* withSettings(extensionStatus)).toMatchObject({
      counts: { skills: 1, commands: 1, agents: 2 },
      problems: [],
      unused: [".claude/settings.json: statusLine"],
    })
    expect((yield* withSettings(configuredServers)).names).toContain("idle")
    expect((yield* skillTool((yield* findSkills).skills).run({ name: "pdf" })).text).toMatch(/fill\.py.*Steps for pdf/s)
  }).pipe(
    Effect.provide(diskStorage),
    Effect.provide(
      Layer.mergeAll(
        memoryFileSystem(files),
        Secrets.layer,
        Layer.succeed(Workspace, { root, directory: root, state: "/nowhere/state", cache: "/nowhere/cache" }),
      ),
    ),
    Effect.provideService(Environment, { HOME: dirname(root), LOOP_HOME: "/nowhere/loop" }),
  ),
)
