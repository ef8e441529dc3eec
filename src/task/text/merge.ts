import { type Definition, findDefinitions, indentOf, type Language, languageOf } from "../../domain/definitions.ts"
import { withImports } from "./imports.ts"
import type { Source } from "./sources.ts"

// Puts a model's code into a file by the names that it defines, so the model need not quote what it replaces.

/** The lines of a Python function's docstring, counted from its first line. */
export const docstringOf = (lines: ReadonlyArray<string>, { body, end }: Definition): ReadonlyArray<string> =>
  /^\s*r?("""|''')[\s\S]*?\1/.exec(lines.slice(body, end).join("\n"))?.[0].split("\n") ?? []

export const reindent = (lines: ReadonlyArray<string>, from: string, to: string) =>
  lines.map((line) => (line.trim() === "" ? "" : line.startsWith(from) ? to + line.slice(from.length) : line))

/** Makes `code` indent as the file does, with tabs or with spaces. */
export const inStyleOf = (file: ReadonlyArray<string>, code: ReadonlyArray<string>) => {
  const unitOf = (lines: ReadonlyArray<string>) => {
    const indents = [...new Set(lines.filter((line) => /^\s*[^\s*]/.test(line)).map(indentOf))].sort(
      (a, b) => a.length - b.length,
    )
    return indents[1]?.slice(indents[0]?.length)
  }
  const [theirs, ours] = [unitOf(code), unitOf(file)]
  if (!theirs || !ours || theirs === ours) return code
  return code.map((line) => line.replace(new RegExp(`^(${theirs})+`), (run) => ours.repeat(run.length / theirs.length)))
}

const onlyDropsDefaults = (was: string, now: string): boolean => {
  const bare = (signature: string) => signature.replace(/(?<=[(,]\s*\w+) ?=(\([^)]*\)|[^,()])*|\s/g, "")
  return bare(was) === now.replace(/\s/g, "")
}

/** The new form of a definition. It keeps the comments, defaults, docstring and `export` of the old, which models tend to drop. */
const rewritten = (file: ReadonlyArray<string>, old: Definition, code: ReadonlyArray<string>, given: Definition) => {
  const oldHeader = file[old.header] ?? ""
  const fit = (from: number, to: number) =>
    reindent(code.slice(from, to), indentOf(code[given.header] ?? ""), indentOf(oldHeader))
  const [was, now] = [file.slice(old.header, old.body), fit(given.header, given.body)]
  const [header = "", ...signature] = onlyDropsDefaults(was.join(""), now.join("")) ? was : now
  const exported = /^(export (default )?|pub )/.exec(oldHeader)?.[0]
  const docstring = docstringOf(file, old)
  const hasDecorators = code.slice(given.start, given.header).some((line) => /^\s*@/.test(line))
  return [
    ...(hasDecorators ? fit(given.start, given.header) : file.slice(old.start, old.header)),
    exported && !/^(export|pub)\b/.test(header) ? exported + header : header,
    ...signature,
    ...docstring,
    ...fit(given.body + (docstring.length > 0 ? docstringOf(code, given).length : 0), given.end),
  ]
}

/** A class that the model wrote around some methods is only their address. */
const leaves = (definitions: ReadonlyArray<Definition>, file: ReadonlyArray<Definition>) => {
  const isKnown = (type: string | undefined) => file.some(({ name, kind }) => kind === "type" && name === type)
  const wraps = (type: Definition) => definitions.some(({ start }) => type.header < start && start < type.end)
  return definitions.filter((each) => {
    const outer = definitions.find((type) => type !== each && type.header < each.start && each.start < type.end)
    return outer ? isKnown(outer.name) : !(each.kind === "type" && isKnown(each.name) && wraps(each))
  })
}

export const definitionsOf = (code: string, { path, definitions }: Source): Array<Definition> => {
  const language = languageOf(path)
  if (!language) return []
  // A method on its own looks like a call, so it is read inside its class.
  const asMethods = () =>
    findDefinitions(`class _ {\n${code.replace(/^/gm, "  ")}\n}`, language)
      .filter(({ name }) => definitions.some((each) => each.owner && each.name === name))
      .map(({ name, kind, start, header, body, end }) => ({
        name,
        kind,
        start: start - 1,
        header: header - 1,
        body: body - 1,
        end: end - 1,
      }))
  const found = leaves(findDefinitions(code, language), definitions)
  return language === "javascript" && !found.some(({ kind }) => kind === "function")
    ? [...asMethods(), ...found].filter(
        (each, _, all) => !all.some((other) => other.header < each.header && each.header < other.end),
      )
    : found
}

/** The definition that a new one replaces. Of several with its name, `isShown` picks the one that the model saw. */
export const counterpart = (given: Definition, source: Source, isShown: (definition: Definition) => boolean) => {
  const same = source.definitions.filter(
    ({ name, owner }) => name === given.name && (!given.owner || owner === given.owner),
  )
  return same.find(isShown) ?? same.findLast(({ owner }) => owner === given.owner) ?? same[0]
}

interface Splice {
  readonly start: number
  readonly end: number
  readonly lines: ReadonlyArray<string>
}

/** A new definition goes to the end of its class, before the first one that was rewritten, or to the file's end. */
const addition = (
  source: Source,
  code: ReadonlyArray<string>,
  given: Definition,
  beside: Definition | undefined,
  language: Language,
): Splice => {
  const own = code.slice(given.start, given.end)
  const from = indentOf(code[given.header] ?? "")
  const isMethod = language !== "go" && (given.owner !== undefined || /\((self|cls)\b/.test(code[given.header] ?? ""))
  const sibling = isMethod
    ? source.definitions.findLast(({ owner }) => owner && owner === (given.owner ?? beside?.owner ?? owner))
    : undefined
  if (sibling)
    return {
      start: sibling.end,
      end: sibling.end,
      lines: ["", ...reindent(own, from, indentOf(source.lines[sibling.header] ?? ""))],
    }
  const gap = language === "python" && given.kind !== "value" ? ["", ""] : [""]
  const outer = beside && source.definitions.find(({ start, end }) => start <= beside.start && beside.start < end)
  if (outer) return { start: outer.start, end: outer.start, lines: [...reindent(own, from, ""), ...gap] }
  const end = source.lines.findLastIndex((line) => line.trim() !== "") + 1
  return { start: end, end, lines: [...gap, ...reindent(own, from, "")] }
}

/** The file with these definitions of `block` in it, and with the imports that they need. */
export const merge = (
  source: Source,
  block: string,
  given: ReadonlyArray<Definition>,
  isShown: (definition: Definition) => boolean,
): string => {
  const language = languageOf(source.path)
  if (!language) return block
  const code = inStyleOf(source.lines, block.split("\n"))
  const pairs = given.map((each) => ({ given: each, old: counterpart(each, source, isShown) }))
  const first = pairs.find(({ old }) => old)?.old
  const splices = pairs
    // A model may quote the old code before the new, so the last form counts.
    .filter(
      (pair) =>
        pairs.findLast(({ given }) => given.name === pair.given.name && given.owner === pair.given.owner) === pair,
    )
    .map(
      ({ given, old }): Splice =>
        old
          ? { ...old, lines: rewritten(source.lines, old, code, given) }
          : addition(source, code, given, first, language),
    )
  const lines = [...source.lines]
  for (const { start, end, lines: added } of splices.reverse().sort((a, b) => b.start - a.start || b.end - a.end))
    lines.splice(start, end - start, ...added)
  return withImports(lines.join("\n"), block, language)
}
