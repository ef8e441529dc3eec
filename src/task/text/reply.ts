import { type Definition, languageOf } from "../../domain/definitions.ts"
import { withFragment } from "./fragment.ts"
import { withImports } from "./imports.ts"
import { placesIn } from "./locate.ts"
import { counterpart, definitionsOf, merge } from "./merge.ts"
import type { View } from "./request.ts"
import { pathsIn, type Source } from "./sources.ts"

// Reads the fenced blocks of a reply as changes to files.

interface Block {
  /** The line before it, and its own first line, where a path may stand. */
  readonly label: string
  readonly code: string
}

/** A block that is never closed was cut off, and counts for nothing. */
const blocksIn = (reply: string): Array<Block> =>
  [...reply.matchAll(/^( *)(`{3,})(.*)\n([\s\S]*?)^ *\2`* *$/gm)].map(
    ({ 1: margin = "", 3: info, 4: code = "", index }) => ({
      label: `${reply
        .slice(Math.max(0, index - 300), index)
        .trimEnd()
        .split("\n")
        .at(-1)} ${info} ${/^\s*(#|\/\/).*/.exec(code)?.[0] ?? ""}`,
      code: code.replace(new RegExp(`^${margin}`, "gm"), "").trimEnd(),
    }),
  )

export interface Scene {
  readonly sources: ReadonlyArray<Source>
  readonly view: View
  /** Files that the task names and that are not there. */
  readonly newPaths: ReadonlyArray<string>
  readonly mayChangeTests: boolean
  /** Whether the task may be done by a new definition of this name alone. */
  readonly mayAdd: (name: string) => boolean
}

export interface Change {
  readonly path: string
  /** Undefined for a new file. */
  readonly before: string | undefined
  readonly after: string
}

const isTestCode = ({ name }: Definition) => /^(test|main$)/i.test(name)
const squeezed = (text: string) => text.replace(/(^|\s)(#|\/\/) .*/gm, "").replace(/\s+/g, "")

/** Small models often leave out a function's last brace. */
const closed = (code: string) =>
  code.split("{").length === code.split("}").length + 1 && /^\S.*\{$/m.test(code) && /\n\s+\S.*$/.test(code)
    ? `${code}\n}`
    : code

/** The files that one block changes, with their new text. */
const applyBlock = (
  { label, code }: Block,
  { sources, view, newPaths, mayChangeTests, mayAdd }: Scene,
): Array<Change> => {
  const labels = pathsIn(label)
  const isLabelled = (path: string) => labels.some((each) => `/${path}`.endsWith(`/${each}`))
  const shown = [...new Set([...view.files, ...view.places.map(({ source }) => source)])]
  const newPath = newPaths.find(isLabelled) ?? (shown.length === 0 && newPaths.length === 1 ? newPaths[0] : undefined)
  if (newPath) return [{ path: newPath, before: undefined, after: `${code}\n` }]

  const open = sources.filter(({ isTest }) => mayChangeTests || !isTest)
  const labelled = open.filter(({ path }) => isLabelled(path))
  const targets = [...new Set([...labelled.filter((each) => shown.includes(each)), ...shown])].filter((each) =>
    open.includes(each),
  )
  const [main] = targets
  if (!main) return []
  const change = (source: Source, after: string) => ({ path: source.path, before: source.lines.join("\n"), after })
  const isShown = (source: Source) => (definition: Definition) =>
    view.places.some((place) => place.source === source && place.start === definition.start)

  // A file with no definitions to go by is replaced whole, if the model saw all of it.
  if (!languageOf(main.path) || main.definitions.length === 0)
    return view.files.includes(main) && (isLabelled(main.path) || shown.length === 1) ? [change(main, `${code}\n`)] : []

  const isWanted = (each: Definition) => (mayChangeTests || !isTestCode(each)) && each.kind !== "value"
  const given = definitionsOf(closed(code), main)
  // The model may also write again what it was not shown, from its guess of that. The project's own stays.
  const homeOf = (each: Definition) =>
    targets.find((source) => {
      const old = counterpart(each, source, isShown(source))
      return old && (view.files.includes(source) || isShown(source)(old) || old.kind === "value")
    })
  const isNew = ({ name }: Definition) =>
    !open.some(
      ({ definitions, path }) =>
        languageOf(path) === languageOf(main.path) && definitions.some((each) => each.name === name),
    )
  const isUsed = (value: Definition) =>
    given.some(
      (each) =>
        each.kind === "function" && code.split("\n").slice(each.header, each.end).join("\n").includes(value.name),
    )
  if (!given.some((each) => homeOf(each) || (isNew(each) && mayAdd(each.name)))) {
    // A function under a name of the model's own may still hold the lines that it means to change.
    const [made] = given.filter((each) => each.kind === "function" && isNew(each) && !isTestCode(each))
    const lines = made
      ? code
          .split("\n")
          .slice(made.body, made.end - (/^\s*}\s*$/.test(code.split("\n")[made.end - 1] ?? "") ? 1 : 0))
          .join("\n")
      : code
    const seen = [...view.files.flatMap(placesIn), ...view.places].filter(({ source }) => targets.includes(source))
    const placed = made || !given.some(({ kind }) => kind === "function") ? withFragment(lines, seen) : undefined
    return placed ? [change(placed.source, withImports(placed.text, code, languageOf(placed.source.path)))] : []
  }
  const home = given.map(homeOf).find(Boolean) ?? main
  const placeOf = (each: Definition) =>
    homeOf(each) ??
    (isNew(each) && (isWanted(each) || (each.kind === "value" && (isUsed(each) || /^[A-Z_]+$/.test(each.name))))
      ? home
      : undefined)
  return targets.flatMap((source) => {
    const own = definitionsOf(closed(code), source).filter((each) => placeOf(each) === source)
    return own.length > 0 ? change(source, merge(source, closed(code), own, isShown(source))) : []
  })
}

/** The changes of a reply. Of two blocks for one file, the later counts. */
export const changesIn = (reply: string, scene: Scene): Array<Change> => {
  const changes = blocksIn(reply).flatMap((block) => applyBlock(block, scene))
  const real = changes.filter(({ path, before, after }) =>
    languageOf(path) && !/\.pyi?$/.test(path) ? squeezed(before ?? "") !== squeezed(after) : before !== after,
  )
  return [...new Map(real.map((change) => [change.path, change])).values()]
}

/** Whether the rest of a reply can be spared. Its first block may only quote the old code, so a second is waited for. */
export const hasFinished = (reply: string, scene: Scene): boolean =>
  reply.trimEnd().endsWith("```") && (blocksIn(reply).length >= 2 || changesIn(reply, scene).length > 0)

/** What the model said before its first block. */
export const proseOf = (reply: string): string => reply.split(/^ *```/m)[0]?.trim() ?? ""
