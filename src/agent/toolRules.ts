import { simpleCommands } from "../host/commandRules.ts"

/** An entry in an agent file's list of tools, such as `Read` or `Bash(git log:*)`. */
export interface ToolRule {
  readonly tool: string
  /** Missing where the entry stands for the whole tool. */
  readonly pattern: string | undefined
}

/** Claude Code's names, where they differ from ours by more than letter case. */
const ourNames = new Map([
  ["bash", "shell"],
  ["grep", "search"],
  ["ls", "read"],
  ["multiedit", "edit"],
  ["todowrite", "todo"],
  ["webfetch", "fetch"],
  ["websearch", "web_search"],
])

export const parseToolRule = (entry: string): ToolRule => {
  const name = entry.toLowerCase().replace(/\(.*|__\*$/, "")
  const pattern = /\((.*)\)/.exec(entry)?.[1]?.trim()
  return { tool: ourNames.get(name) ?? name, pattern: /^:?\**$/.test(pattern ?? "") ? undefined : pattern }
}

/** `mcp__server` stands for all of that server's tools. */
export const isRuleFor = (tool: string) => (rule: ToolRule) =>
  rule.tool === "*" || `${tool.toLowerCase()}__`.startsWith(`${rule.tool}__`)

/** Each `*` stands for any text. A regular expression would take exponential time on a pattern with many. */
export const fitsWildcards = (text: string, pattern: string): boolean => {
  const [first = "", ...rest] = pattern.split("*")
  const last = rest.pop()
  if (last === undefined || !text.startsWith(first)) return text === pattern
  let end = first.length
  for (const piece of rest) {
    const start = text.indexOf(piece, end)
    if (start < 0) return false
    end = start + piece.length
  }
  return text.slice(end).endsWith(last)
}

/** `git log:*` and `git log *` take any arguments, or none. A pattern with no `*` is the whole command. */
export const fitsCommand = (command: string, pattern: string): boolean => {
  const start = pattern.replace(/[: ]\*$/, "")
  const forms = start === pattern ? [pattern] : [start, `${start} *`, `${start}:*`]
  return forms.some((form) => fitsWildcards(command, form))
}

/** Every command in the line needs a pattern. A line that does more than run commands fits none. */
export const fitsPatterns = (line: string, patterns: ReadonlyArray<string>): boolean =>
  simpleCommands(line)?.every((words) => patterns.some((pattern) => fitsCommand(words.join(" "), pattern))) ?? false
