import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { type ClaudeSettings, type PermissionRule, toPattern } from "../../../config/claudeSettings.ts"
import { Environment } from "../../../domain/Environment.ts"
import { resolve } from "../../../domain/path.ts"
import { simpleCommands } from "../../../host/commandRules.ts"
import { expandHome } from "../../../host/paths.ts"
import { makeDenied } from "../../../host/secrets/denied.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { fitsCommand, fitsWildcards } from "../../toolRules.ts"

// A call as Claude Code would have named it, for the rules and hooks that were written for that.

type Input = Readonly<Record<string, unknown>>

export interface ClaudeCall {
  /** The tool's name, then the others that it answers to. */
  readonly names: ReadonlyArray<string>
  readonly input: Input
}

const path = "file_path"

/** Claude Code's names for each tool, and for those of its parameters that differ. */
const tools = new Map<string, { readonly names: ReadonlyArray<string>; readonly keys?: Record<string, string> }>([
  ["shell", { names: ["Bash"], keys: { unsandboxed: "dangerouslyDisableSandbox" } }],
  ["read", { names: ["Read"], keys: { path } }],
  ["edit", { names: ["Edit", "MultiEdit"], keys: { path, old: "old_string", new: "new_string", all: "replace_all" } }],
  ["write", { names: ["Write"], keys: { path } }],
  ["search", { names: ["Grep"] }],
  ["glob", { names: ["Glob"] }],
  ["fetch", { names: ["WebFetch"] }],
  ["web_search", { names: ["WebSearch"] }],
  ["task", { names: ["Agent", "Task"], keys: { agent: "subagent_type" } }],
  ["skill", { names: ["Skill"], keys: { name: "skill" } }],
  ["todo", { names: ["TodoWrite"] }],
  ["ask", { names: ["AskUserQuestion"] }],
])

/** The names of Claude Code's tools that `loop` has too. */
export const sharedTools = [...tools.values()].flatMap(({ names }) => names)

export const makeTranslator = Effect.map(Effect.zip(Workspace, Environment), ([{ directory }, env]) => {
  return (name: string, given: Input): ClaudeCall => {
    const { names = [name], keys = {} } = tools.get(name) ?? {}
    // A key that the tool ignores must not stand in for the one that it reads.
    const own = Record.filter(given, (_, key) => !Object.values(keys).includes(key))
    const input = Record.mapKeys(own, (key) => (Object.hasOwn(keys, key) ? (keys[key] ?? key) : key))
    if (keys.path && typeof input[path] === "string") input[path] = resolve(directory, expandHome(input[path], env))
    return { names, input }
  }
})

/** Words that only run the command after them, with their options and any variables that are set for it. */
const wrapper =
  /^(\w+=.*|-.*|\d+[smh]?|!|if|then|elif|else|while|until|do|sudo|env|time|timeout|nice|nohup|stdbuf|command|builtin|exec|eval|xargs|(ba|z)?sh)$/

/** Every command that a line may run. A line that cannot be parsed is cut wherever one could start. */
const commandsIn = (line: string): Array<string> => {
  const cut = (text: string) =>
    text
      .replaceAll("\\\n", " ")
      .split(/[;&|\n()`]|\{\s/)
      .map((piece) => piece.replace(/["'\\]/g, "").match(/\S+/g) ?? [])
  const parsed = /\b((ba|z)?sh|eval)\b/.test(line) ? undefined : simpleCommands(line)
  return (parsed ?? cut(line)).flatMap((words) => {
    const start = words.findIndex((word) => !wrapper.test(word))
    const bare = words.slice(Math.max(0, start)).join(" ")
    return [words.join(" "), bare, bare.replace(/^\S*\//, "")]
  })
}

const hostOf = (url: unknown) => (URL.canParse(String(url)) ? new URL(String(url)).hostname.replace(/\.$/, "") : "")

/** `mcp__server` stands for all of that server's tools, and a rule for `Edit` for all that write. */
const isAbout = (tool: string, { names }: ClaudeCall): boolean =>
  [...names, ...(names.includes("Write") ? ["Edit"] : [])].some((name) =>
    [tool, `${tool}__*`].some((pattern) => fitsWildcards(name.toLowerCase(), pattern.toLowerCase())),
  )

/** Gives a test of whether a rule may be about a call. It errs towards yes, as it serves what stops or checks a call. */
export const makeRuleTest = Effect.fnUntraced(function* ({ tool, specifier }: PermissionRule, file: ClaudeSettings) {
  if (!specifier || specifier === "*") return (call: ClaudeCall) => isAbout(tool, call)
  const isPath = /^(read|edit|multiedit|write)$/i.test(tool)
  const fitsPath = makeDenied(isPath ? [toPattern(specifier, file)] : [], yield* Workspace, yield* Environment)
  const [, key = "", value = ""] = /^(\w+)\s*:\s*(.*)$/s.exec(specifier) ?? []

  const fitsInput = ({ names, input }: ClaudeCall): boolean => {
    if (key === "domain") return fitsWildcards(hostOf(input.url), value.toLowerCase())
    if (Object.hasOwn(input, key) && fitsWildcards(String(input[key]), value)) return true
    if (isPath) return typeof input[path] === "string" && fitsPath(input[path])
    const line = String(input.command)
    if (names.includes("Bash")) return [line, ...commandsIn(line)].some((command) => fitsCommand(command, specifier))
    const named = String(input.skill ?? input.subagent_type ?? "explorer")
    return fitsCommand(named.trim().toLowerCase(), specifier.toLowerCase().replace(/^explore$/, "explorer"))
  }
  return (call: ClaudeCall) => isAbout(tool, call) && fitsInput(call)
})
