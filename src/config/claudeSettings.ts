import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import stripJsonComments from "strip-json-comments"
import { Environment } from "../domain/Environment.ts"
import { SetupError } from "../domain/errors.ts"
import { parseJson } from "../domain/json.ts"
import { join } from "../domain/path.ts"
import { decodeText } from "../domain/text.ts"
import { exists } from "../host/files.ts"
import { homeFolder } from "../host/paths.ts"
import { Workspace } from "../host/Workspace.ts"
import { readTextFile } from "./files.ts"

/** Claude Code's settings files in a project, from its root. */
export const CLAUDE_SETTINGS = [".claude/settings.json", ".claude/settings.local.json"]

export interface ClaudeSettings {
  readonly path: string
  /** The path from the project's root, for `isTrusted`. The user's own file has none. */
  readonly projectPath: string | undefined
  readonly bytes: Uint8Array
  readonly values: Readonly<Record<string, unknown>>
  /** It is not a JSON object, and counts as empty. */
  readonly isBroken?: boolean
}

/** A rule such as `Read(./payroll/**)`. A bare `Read` has no specifier. */
export interface PermissionRule {
  readonly tool: string
  readonly specifier: string | undefined
}

const readFile = (path: string, projectPath?: string) =>
  Effect.flatMap(readTextFile(path), (bytes): Either.Either<ClaudeSettings, string> => {
    const text = stripJsonComments(decodeText(bytes), { trailingCommas: true }).trim()
    const values = Option.getOrUndefined(parseJson(text || "{}"))
    if (Predicate.isRecord(values)) return Either.right({ path, projectPath, bytes, values })
    // A broken file stops `loop` only if going on would drop a deny rule.
    return text.includes("deny")
      ? Either.left(`${path} is not valid JSON, so its deny rules cannot be followed. Fix the file.`)
      : Either.right({ path, projectPath, bytes, values: {}, isBroken: true })
  }).pipe(Effect.mapError((message) => new SetupError({ message })))

/** The settings files that exist, weakest first: the user's, the project's, and the project's local one. */
export const readClaudeSettings = Effect.gen(function* () {
  const env = yield* Environment
  const { root, origin } = yield* Workspace
  const own = join(env.CLAUDE_CONFIG_DIR || join(homeFolder(env), ".claude"), "settings.json")
  const inProject = CLAUDE_SETTINGS.map((name) => ({ path: join(origin?.root ?? root, name), name }))
  const files = [{ path: own, name: undefined }, ...inProject.filter(({ path }) => path !== own)]
  const present = yield* Effect.filter(files, ({ path }) => exists(path))
  return yield* Effect.forEach(present, ({ path, name }) => readFile(path, name))
})

export const parsePermissionRule = (rule: unknown): PermissionRule | undefined => {
  const [, tool, specifier] = (typeof rule === "string" && /^([^()\s]+)\s*(?:\((.*)\))?$/s.exec(rule.trim())) || []
  return tool ? { tool, specifier: specifier?.trim() } : undefined
}

/** One list of a file's `permissions`. What is not a rule is skipped. */
export const permissionRules = ({ values }: ClaudeSettings, list: "allow" | "ask" | "deny"): Array<PermissionRule> =>
  [Predicate.isRecord(values.permissions) ? values.permissions[list] : []]
    .flat()
    .flatMap((rule) => parsePermissionRule(rule) ?? [])

/** In a rule `//a` is absolute, and `/a` starts at the project's root, or beside the user's own settings file. */
export const toPattern = (specifier: string, { path, projectPath }: ClaudeSettings): string => {
  if (specifier.startsWith("//")) return specifier.slice(1)
  if (!specifier.startsWith("/")) return specifier
  return projectPath ? `.${specifier}` : join(path, "..", specifier)
}

/** The paths that deny rules name for these tools, as patterns for `files.deny_read` and `files.deny_write`. */
export const deniedPatterns = (files: ReadonlyArray<ClaudeSettings>, tools: ReadonlyArray<string>): Array<string> =>
  files.flatMap((file) =>
    permissionRules(file, "deny")
      .filter(({ tool }) => tools.includes(tool.toLowerCase()))
      .map(({ specifier }) => toPattern(specifier || "**", file)),
  )
