import { type Definition, languageOf } from "../../domain/definitions.ts"
import { withFragment } from "./fragment.ts"
import { withImports } from "./imports.ts"
import { placesIn } from "./locate.ts"
import { counterpart, definitionsOf, merge } from "./merge.ts"
import type { View } from "./request.ts"
import { isAmong, pathsIn, type Source } from "./sources.ts"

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
const change = ({ path, lines }: Source, after: string): Change => ({ path, before: lines.join("\n"), after })

/** Small models often leave out a function's last brace. */
const closed = (code: string) =>
  code.split("{").length === code.split("}").length + 1 && /^\S.*\{$/m.test(code) && /\n\s+\S.*$/.test(code)
    ? `${code}\n}`
    : code

/** The files that a block may go into, the likeliest first. There is at least one. */
type Targets = readonly [Source, ...Array<Source>]

const isShownIn =
  (source: Source, { places }: View) =>
  (definition: Definition) =>
    places.some((place) => place.source === source && place.start === definition.start)

/** Puts loose lines in place of those that are most like them. */
const applyLines = (lines: string, block: string, targets: Targets, { files, places }: View): Array<Change> => {
  const seen = [...files.flatMap(placesIn), ...places].filter(({ source }) => targets.includes(source))
  const placed = withFragment(lines, seen)
  return placed ? [change(placed.source, withImports(placed.text, block, languageOf(placed.source.path)))] : []
}

const bodyOf = (code: string, { body, end }: Definition) =>
  code
    .split("\n")
    .slice(body, end)
    .join("\n")
    .replace(/\n\s*}\s*$/, "")

/** Puts each definition of a block where the one of its name is, and the new ones beside the first of those. */
const applyCode = (code: string, targets: Targets, { sources, view, mayChangeTests, mayAdd }: Scene): Array<Change> => {
  const [main] = targets
  const given = definitionsOf(code, main)
  const functions = given.filter(({ kind }) => kind === "function")
  // A model also writes again what it was not shown, from its guess of that. The project's own stays.
  const homeOf = (each: Definition) =>
    targets.find((source) => {
      const old = counterpart(each, source, isShownIn(source, view))
      return old && (view.files.includes(source) || isShownIn(source, view)(old) || old.kind === "value")
    })
  const alike = sources.filter(
    ({ path, isTest }) => languageOf(path) === languageOf(main.path) && (mayChangeTests || !isTest),
  )
  const isNew = (each: Definition) =>
    (mayChangeTests || !isTestCode(each)) &&
    !alike.some(({ definitions }) => definitions.some(({ name }) => name === each.name))

  if (!given.some((each) => homeOf(each) || (isNew(each) && mayAdd(each.name)))) {
    // A function under a name of the model's own may still hold the lines that it means to change.
    const renamed = functions.find(isNew)
    if (renamed) return applyLines(bodyOf(code, renamed), code, targets, view)
    return functions.length === 0 ? applyLines(code, code, targets, view) : []
  }

  // A variable that no function uses belongs to an example.
  const isExample = ({ kind, name }: Definition) =>
    kind === "value" && !/^[A-Z_]+$/.test(name) && !functions.some((each) => bodyOf(code, each).includes(name))
  const home = given.map(homeOf).find(Boolean) ?? main
  const placeOf = (each: Definition) => homeOf(each) ?? (isNew(each) && !isExample(each) ? home : undefined)
  return targets.flatMap((source) => {
    const own = definitionsOf(code, source).filter((each) => placeOf(each) === source)
    return own.length > 0 ? change(source, merge(source, code, own, isShownIn(source, view))) : []
  })
}

/** The files that one block changes, with their new text. Only a file that the model saw or the task names can change. */
const applyBlock = ({ label, code }: Block, scene: Scene): Array<Change> => {
  const { view, newPaths, mayChangeTests } = scene
  const isLabelled = (path: string) => isAmong(path, pathsIn(label))
  const shown = [...new Set([...view.files, ...view.places.map(({ source }) => source)])]
  const newPath = newPaths.find(isLabelled) ?? (shown.length === 0 && newPaths.length === 1 ? newPaths[0] : undefined)
  if (newPath) return [{ path: newPath, before: undefined, after: `${code}\n` }]

  const [main, ...others] = shown
    .filter(({ isTest }) => mayChangeTests || !isTest)
    .sort((a, b) => Number(isLabelled(b.path)) - Number(isLabelled(a.path)))
  if (!main) return []
  if (main.definitions.length > 0) return applyCode(closed(code), [main, ...others], scene)
  // A file with no definitions to go by is replaced whole, if the model saw all of it.
  return view.files.includes(main) && (isLabelled(main.path) || shown.length === 1) ? [change(main, `${code}\n`)] : []
}

/** Code without its blank lines and comments, which a model adds even where it changes nothing. */
const essence = (text: string) => text.replace(/(^|\s+)(#|\/\/) .*/gm, "").replace(/\s*\n/g, "\n")

/** The changes of a reply. Of two blocks for one file, the later counts. */
export const changesIn = (reply: string, scene: Scene): Array<Change> => {
  const changes = blocksIn(reply)
    .flatMap((block) => applyBlock(block, scene))
    .filter(({ path, before = "", after }) =>
      languageOf(path) ? essence(before) !== essence(after) : before !== after,
    )
  return [...new Map(changes.map((each) => [each.path, each])).values()]
}

/** Whether the rest of a reply can be spared. Its first block may only quote the old code, so a second is waited for. */
export const hasFinished = (reply: string, scene: Scene): boolean =>
  reply.trimEnd().endsWith("```") && (blocksIn(reply).length >= 2 || changesIn(reply, scene).length > 0)

/** What the model said before its first block. */
export const proseOf = (reply: string): string => reply.split(/^ *```/m)[0]?.trim() ?? ""
