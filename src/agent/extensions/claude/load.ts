import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { type ClaudeSettings, readClaudeSettings } from "../../../config/claudeSettings.ts"
import { isTrusted } from "../../../config/trust.ts"
import { notice } from "../../../domain/Event.ts"
import { nestHooks } from "../../tools/Hooks.ts"
import { hooksIn } from "./hookSettings.ts"
import { makeClaudeHooks } from "./hooks.ts"
import { allowedCommands, makePermissions } from "./permissions.ts"

const hasHooks = (file: ClaudeSettings) => Arr.getRights(hooksIn(file)).length > 0

/** The project's settings files, by whether `loop trust` has seen them. The user's own is for Claude Code to run. */
export const sortByTrust = Effect.fnUntraced(function* (files: ReadonlyArray<ClaudeSettings>) {
  const trusted = yield* Effect.filter(files, ({ projectPath, bytes }) =>
    projectPath ? isTrusted(projectPath, bytes) : Effect.succeed(false),
  )
  const waiting = files
    .filter((file) => file.projectPath && !trusted.includes(file))
    .flatMap((file) => {
      const parts = [hasHooks(file) ? "hooks" : [], allowedCommands([file]).length > 0 ? "allow rules" : []].flat()
      const warning = `Ignoring the ${parts.join(" and ")} in ${file.projectPath}. Read that file, then run \`loop trust\`.`
      return parts.length > 0 ? { warning, hasHooks: hasHooks(file) } : []
    })
  return { trusted, waiting }
})

/** The commands that allow rules let out of the sandbox now. */
export const trustedCommands = Effect.map(Effect.flatMap(readClaudeSettings, sortByTrust), ({ trusted }) =>
  Arr.dedupe(allowedCommands(trusted)),
)

/** The permissions and hooks of Claude Code's settings. */
export const loadClaudeHooks = Effect.fnUntraced(function* (files: ReadonlyArray<ClaudeSettings>) {
  const { trusted, waiting } = yield* sortByTrust(files)
  // An allow rule that is not in force costs only a question, so it is not announced at every start.
  for (const { warning, hasHooks } of waiting) if (hasHooks) yield* notice(warning)
  const isOff = files.findLast(({ values }) => "disableAllHooks" in values)?.values.disableAllHooks === true
  const hooks = isOff ? [] : Arr.getRights(trusted.flatMap(hooksIn))
  const permissions = yield* makePermissions(files, trusted)
  return hooks.length > 0 ? nestHooks(permissions, yield* makeClaudeHooks(hooks)) : permissions
})

/** For a replay: only what forbids. */
export const loadClaudeLimits = (files: ReadonlyArray<ClaudeSettings>) => makePermissions(files, [])
