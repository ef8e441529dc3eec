import { parse } from "shell-quote"

const separators = new Set(["&&", "||", ";", "|"])
/** Redirections that write to no file. */
const harmless = /(?<=\s)(2>&1|[12&]?> ?\/dev\/null)(?=$|[\s;|&])/g
/** Substitutions, escapes, comments and new lines can hide a command from a reader that is not a whole shell. */
const opaque = /[`$\\#{}\p{Cc}]/u

const hasBalancedQuotes = (line: string) => !/["']/.test(line.replace(/'[^']*'|"[^"]*"/g, ""))

/** The words of each simple command in a line, or undefined if the line does anything more than run those. */
export const simpleCommands = (line: string): Array<Array<string>> | undefined => {
  if (opaque.test(line) || !hasBalancedQuotes(line)) return undefined
  const commands: Array<Array<string>> = [[]]
  for (const token of parse(line.replace(harmless, ""))) {
    if (typeof token === "string") commands.at(-1)?.push(token)
    else if ("pattern" in token) commands.at(-1)?.push(token.pattern)
    else if ("op" in token && separators.has(token.op)) commands.push([])
    else return undefined
  }
  return commands.filter((words) => words.length > 0)
}

/** A rule is the first words of a command. Every command in the line needs one. */
export const allowedByRules = (line: string, rules: ReadonlyArray<string>): boolean => {
  const prefixes = rules.flatMap((rule) => simpleCommands(rule) ?? [])
  const isAllowed = (words: ReadonlyArray<string>) =>
    prefixes.some((prefix) => prefix.every((word, index) => word === words[index]))
  return simpleCommands(line)?.every(isAllowed) ?? false
}

/** Programs whose second word says what they will do. */
const hasSubcommands =
  /^(npm|pnpm|yarn|bun|deno|pip3?|uv|poetry|cargo|go|mvn|gradle|\.\/(mvn|gradle)w|make|just|bundle|composer|dotnet|mix|git|gh|docker)$/
/** Subcommands that say nothing without their next word. */
const takesAnotherWord = /^(run|exec|x|dlx|tool|compose|pip|mod|pr|issue|repo|remote|stash)$/
/** What can destroy, publish or run anything is only ever allowed word for word. */
const drastic =
  /^(push|reset|clean|checkout|restore|branch|rebase|config|rm|rmi|remove|delete|drop|clear|prune|down|merge|api|auth|publish|deploy|run|exec|eval|python3?|node|(ba|z)?sh)$/

/** The first words of a command that "always" can sensibly stand for, such as `npm install`. */
export const prefixOf = (line: string): string | undefined => {
  const [[program = "", ...words] = [], ...others] = simpleCommands(line) ?? []
  if (others.length > 0 || !hasSubcommands.test(program)) return undefined
  const count = takesAnotherWord.test(words[0] ?? "") && !/^docker (run|exec)$/.test(`${program} ${words[0]}`) ? 2 : 1
  const named = words.slice(0, count)
  const isPlain = named.length === count && named.every((word) => /^[a-z][\w:-]*$/i.test(word))
  return isPlain && !drastic.test(named.at(-1) ?? "") ? [program, ...named].join(" ") : undefined
}
