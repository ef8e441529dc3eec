import { listField, type MarkdownDocument } from "../../../config/frontMatter.ts"

/** A piece of a command's file: text with its arguments filled in, or a script whose output takes its place. */
export type Piece = { readonly text: string } | { readonly script: string }

/**
 * A script is a fence marked `!`, or `!` before backticks. The groups make `split` keep it. The search for a fence's
 * end stops at the next such fence, or a file of unclosed ones would take quadratic time.
 */
const scripts = /^```![ \t]*\n((?:(?!\n```!)[\s\S])*?)\n```[ \t]*$|(?<=^|\s)!`([^`\n]+)`/m
const placeholder = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?![.,]?\d)|\{(\w+)\}|([a-z_]\w*))/gi

/** Splits at spaces. Quotes hold words together, and an apostrophe inside a word is just that. */
const splitWords = (typed: string): Array<string> =>
  [...typed.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g)].map(([word, double, single]) => double ?? single ?? word)

/** Fills a command's file in, in one pass: what an argument holds is never taken for a placeholder or a script. */
export const fillTemplate = (
  { fields, body }: MarkdownDocument,
  typed: string,
  constants: Readonly<Record<string, string>> = {},
) => {
  const words = splitWords(typed)
  // Newer files count from $0 and older ones from $1. One that has no $0 cannot mean to skip its first argument.
  const numbered = /(?<!\\)\$(0(?![.,]?\d)|ARGUMENTS\[)/.test(body) ? words : ["command", ...words]
  const named = listField(fields.arguments).map((name, index) => [name, words[index] ?? ""] as const)
  const given = new Map([...named, ["ARGUMENTS", typed]])
  const variables = new Map([...Object.entries(constants), ...given])

  let usesArguments = false
  const fill = (text: string) =>
    text.replace(placeholder, (whole, backslash: string, index?: string, number?: string, ...names: Array<string>) => {
      const name = names[0] ?? names[1] ?? ""
      const value = index ? (words[Number(index)] ?? "") : number ? numbered[Number(number)] : variables.get(name)
      if (backslash) return value !== undefined || number ? whole.slice(1) : whole
      usesArguments ||= value !== undefined && !Object.hasOwn(constants, name)
      return value ?? whole
    })
  const asScript = (script: string): Piece => {
    // The shell fills a script in. Here it only counts as a use of the arguments.
    fill(script)
    return { script: script.replace(/\$ARGUMENTS\[(\d+)\]/g, (_, index) => `\${${index}}`) }
  }

  const pieces = body
    .split(scripts)
    .flatMap((part: string | undefined, index) =>
      !part ? [] : index % 3 === 0 ? { text: fill(part) } : asScript(part),
    )
  if (typed !== "" && !usesArguments) pieces.push({ text: `\n\n${typed}` })
  return { pieces, words: numbered, variables: Object.fromEntries(variables) }
}
