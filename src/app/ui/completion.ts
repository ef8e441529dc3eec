import type { AutocompleteItem, AutocompleteProvider } from "@mariozechner/pi-tui"
import { plain } from "./text.ts"
import { fuzzyFilter } from "./tui.vendor.ts"

export interface Completions {
  readonly commands: () => Promise<ReadonlyArray<{ readonly name: string; readonly summary: string }>>
  /** The files under the working folder. */
  readonly paths: () => Promise<ReadonlyArray<string>>
}

const SHOWN = 50
const RANKED = 2000

/** Ranking is the slow part, so in a large repository a plain search picks the paths to rank. */
const matchPaths = (paths: ReadonlyArray<string>, typed: string): Array<string> => {
  const letters = [...typed].map((letter) => letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&"))
  const whole = new RegExp(letters.join(""), "i")
  const scattered = new RegExp(`^${letters.map((letter) => `[^${letter}]*${letter}`).join("")}`, "i")
  const exact = paths.filter((path) => whole.test(path))
  const found = exact.length > 0 ? exact : paths.filter((path) => scattered.test(path))
  const shortest = found.sort((a, b) => a.length - b.length).slice(0, RANKED)
  return fuzzyFilter(shortest, typed, (path) => path).slice(0, SHOWN)
}

const itemsFor = async (word: string, { commands, paths }: Completions): Promise<Array<AutocompleteItem>> => {
  const typed = word.slice(1)
  if (word.startsWith("/")) {
    return (await commands())
      .filter(({ name }) => name.startsWith(typed.toLowerCase()))
      .map(({ name, summary }) => ({ value: `/${plain(name)}`, label: `/${plain(name)}`, description: plain(summary) }))
  }
  const all = await paths()
  // A path that is typed in full needs no menu, which would take the next Enter for itself.
  if (all.includes(typed)) return []
  return matchPaths(all, typed)
    .map(plain)
    .map((path) => ({ value: /\s/.test(path) ? `@"${path}"` : `@${path}`, label: path }))
}

/** Completes a command at the start of the text, and an `@path` anywhere. */
export const makeCompleter = (completions: Completions) => {
  let offeredFor = ""
  const provider: AutocompleteProvider = {
    getSuggestions: async (lines, line, column) => {
      const text = lines.join("\n")
      const before = lines[line]?.slice(0, column) ?? ""
      const prefix = (line === 0 && /^\/[\w:-]*$/.exec(before)?.[0]) || /(?<=^|\s)@\S*$/.exec(before)?.[0]
      const items = prefix ? await itemsFor(prefix, completions) : []
      offeredFor = text
      return prefix ? { items, prefix } : null
    },
    applyCompletion: (lines, line, column, { value }) => {
      const text = lines[line] ?? ""
      const before = `${text.slice(0, column).replace(/\S*$/, "")}${value} `
      return { lines: lines.with(line, before + text.slice(column)), cursorLine: line, cursorCol: before.length }
    },
  }
  return { provider, isCurrent: (text: string) => text === offeredFor }
}
