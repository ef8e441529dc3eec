import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type ClaudeSettings, type PermissionRule, permissionRules } from "../../../config/claudeSettings.ts"
import { fitsPatterns } from "../../toolRules.ts"
import { Approver } from "../../tools/Approver.ts"
import { type HooksService, noHooks } from "../../tools/Hooks.ts"
import { requireApproval } from "../../tools/permission.ts"
import { ToolError } from "../../tools/Tool.ts"
import { type ClaudeCall, makeRuleTest, makeTranslator } from "./calls.ts"

export const ruleText = ({ tool, specifier }: PermissionRule): string => (specifier ? `${tool}(${specifier})` : tool)

/** Programs that read any file or run any code. They work in the sandbox, and outside it they would undo it. */
const general =
  /^((ba|z)?sh|env|xargs|sudo|eval|exec|source|time|timeout|python3?|node|ruby|perl|awk|sed|cat|head|tail|less|grep|rg|find|ls|cp|mv|rm|tee|echo|jq|sort|wc|diff|chmod|mkdir|touch)?$/

/** Whether an allow rule lets commands leave the sandbox unasked. One that stands for just any command does not. */
export const liftsSandbox = ({ tool, specifier = "*" }: PermissionRule): boolean => {
  const start = specifier.replace(/[: ]?\*.*/s, "").replace(/ -[ce]$/, "")
  return tool.toLowerCase() === "bash" && !general.test(start.trim())
}

/** The commands that these files allow, as patterns. */
export const allowedCommands = (files: ReadonlyArray<ClaudeSettings>): Array<string> =>
  files
    .flatMap((file) => permissionRules(file, "allow").filter(liftsSandbox))
    .flatMap(({ specifier }) => specifier ?? [])

/** Asks before a call. It is an action of its own, so that "always" does not also let a command leave the sandbox. */
export const askBefore = ({ names, input }: ClaudeCall, reason: string) => {
  const subject = `${names[0]}(${input.command ?? input.file_path ?? input.url ?? JSON.stringify(input)})`
  return Effect.flatMap(Effect.serviceOption(Approver), (approver) =>
    requireApproval({ action: "call", subject, reason }).pipe(
      Effect.provideService(
        Approver,
        Option.getOrElse(approver, () => ({ approve: () => Effect.succeed(false) })),
      ),
    ),
  )
}

/** Runs a call with this one command approved, and anything else decided as usual. */
const withCommandApproved = <A, E, R>(command: string, call: Effect.Effect<A, E, R>) =>
  Effect.flatMap(Effect.serviceOption(Approver), (usual) =>
    Option.isNone(usual)
      ? call
      : Effect.provideService(call, Approver, {
          ...usual.value,
          approve: (request) =>
            request.action === "run" && request.subject === command
              ? Effect.succeed(true)
              : usual.value.approve(request),
        }),
  )

/** Deny and ask rules only take away, so those of all `files` hold. Allow rules hold only in the `trusted` ones. */
export const makePermissions = Effect.fnUntraced(function* (
  files: ReadonlyArray<ClaudeSettings>,
  trusted: ReadonlyArray<ClaudeSettings>,
) {
  const translate = yield* makeTranslator
  const rulesIn = (list: "ask" | "deny") =>
    Effect.forEach(
      files
        .flatMap((file) => permissionRules(file, list).map((rule) => ({ rule, file })))
        // Those for paths are among the settings, so that the sandbox keeps to them too.
        .filter(({ rule }) => list === "ask" || !/^(read|edit|write)$/i.test(rule.tool)),
      ({ rule, file }) =>
        Effect.map(makeRuleTest(rule, file), (fits) => ({
          fits,
          name: `${ruleText(rule)} in ${file.projectPath ?? file.path}`,
        })),
    )
  const [denied, asked] = [yield* rulesIn("deny"), yield* rulesIn("ask")]
  const allowed = allowedCommands(trusted)

  const aroundTool: HooksService["aroundTool"] = Effect.fnUntraced(function* (name, input, run) {
    const call = translate(name, input)
    const deny = denied.find(({ fits }) => fits(call))
    if (deny) {
      const message = `Denied by the rule ${deny.name}. Do not work around it.`
      return yield* new ToolError({ message, denied: true })
    }
    const ask = asked.find(({ fits }) => fits(call))
    if (ask) yield* askBefore(call, `The rule ${ask.name} asks first.`)
    const { command } = input
    const isAllowed = name === "shell" && typeof command === "string" && fitsPatterns(command, allowed)
    return yield* isAllowed ? withCommandApproved(command, run) : run
  })
  return { ...noHooks, aroundTool } satisfies HooksService
})
