import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { join } from "../domain/path.ts"
import { sha256 } from "../host/hash.ts"
import { Workspace } from "../host/Workspace.ts"
import { document } from "../storage/records.ts"
import { CLAUDE_SETTINGS } from "./claudeSettings.ts"
import { readTextFile } from "./files.ts"
import { markdownPaths } from "./markdownFiles.ts"

export const PROJECT_CONFIG = ".loop/config.yaml"
export const MCP_CONFIG = ".mcp.json"
export const COMMANDS = ".claude/commands"

const trusted = document(
  "trust.json",
  Schema.Struct({ files: Schema.Record({ key: Schema.String, value: Schema.String }) }),
)

/** The project's files that can run commands, grant something or name an endpoint, each with its content's hash. */
const filesToTrust = Effect.gen(function* () {
  const { root } = yield* Workspace
  const commands = (yield* markdownPaths(join(root, COMMANDS))).map((path) => join(COMMANDS, path))
  const [, entries] = yield* Effect.partition([PROJECT_CONFIG, MCP_CONFIG, ...CLAUDE_SETTINGS, ...commands], (path) =>
    Effect.map(readTextFile(join(root, path)), (bytes) => [path, sha256(bytes)] as const),
  )
  return Object.fromEntries(entries)
})

/** Whether a project file, given by its path from the root, holds exactly the bytes that `loop trust` saw. */
export const isTrusted = (path: string, bytes: Uint8Array) =>
  Effect.map(trusted.read, (record) => record?.files[path] !== undefined && record.files[path] === sha256(bytes))

/** Trusts the files as they are now, and gives their paths. */
export const grantTrust = Effect.flatMap(filesToTrust, (files) =>
  Effect.as(trusted.write({ files }), Object.keys(files)),
)

export const revokeTrust = trusted.remove
