import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import {
  type BlockItem,
  LESSONS_END as END,
  type ExportedEntry,
  formatEntry,
  HEADING,
  LESSONS_HEADING,
  parseBlock,
  LESSONS_START as START,
} from "../../agent/context/exportedLessons.ts"
import { entriesInUse, knowledgeInUse, readExported, stillHolds, textsOf } from "../../agent/context/knowledge.ts"
import { messageOf, SetupError } from "../../domain/errors.ts"
import type { Entry } from "../../domain/Knowledge.ts"
import { basename, dirname, join, relative } from "../../domain/path.ts"
import { replaceFile } from "../../host/files.ts"
import { git } from "../../host/git.ts"
import { isInside } from "../../host/paths.ts"
import { Workspace } from "../../host/Workspace.ts"
import { readSharing, updateSharing } from "../../storage/lessons.ts"
import { exclusively } from "../../storage/records.ts"

/** A skill is named after its folder. */
const skillHeader = (path: string): string => {
  const words = basename(dirname(path))
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["lessons"]
  const description = "Lessons learned from earlier work in this repository. Use before changing its code."
  return `---\nname: ${words.join("-")}\ndescription: ${description}\n---\n`
}

/** A file around its block. It is read as one character a byte, so that all outside the block stays as it was. */
const splitAtBlock = (old: string) => {
  if (old.includes("\0")) return Either.left("it is not a UTF-8 text file")
  const newline = old.includes("\r\n") ? "\r\n" : "\n"
  const markers = [...old.matchAll(new RegExp(`(?<=^|^\xef\xbb\xbf)(?:${START}|${END})`, "gm"))]
  const [start, end] = markers
  if (!start) {
    const gap = newline.repeat(old === "" ? 0 : old.endsWith("\n") ? 1 : 2)
    return Either.right({ newline, before: old + gap, body: `${HEADING}\n`, after: newline })
  }
  if (markers.length !== 2 || start[0] !== START || end?.[0] !== END)
    return Either.left(`it must have one ${START} and then one ${END}, or neither`)
  const body = Buffer.from(old.slice(start.index + START.length, end.index), "latin1")
    .toString()
    .replaceAll("\r\n", "\n")
    .replace(/^[ \t]*\n|\n$/g, "")
  if (/^<{7}/m.test(body)) return Either.left("its block has a merge conflict")
  return Either.right({ newline, before: old.slice(0, start.index), body, after: old.slice(end.index + END.length) })
}

const itemOf = (entry: ExportedEntry): BlockItem => ({ entry, source: formatEntry(entry) })

const sortKey = ({ kind, text }: ExportedEntry) => `${["rule", "lesson", "fact"].indexOf(kind)}${text.toLowerCase()}`

/** Entries go in by alphabet and not at the end, so that two people's additions seldom touch the same lines. */
const withEntry = (items: ReadonlyArray<BlockItem>, entry: ExportedEntry): Array<BlockItem> => {
  const same = items.findIndex((item) => item.entry?.text === entry.text)
  const old = items[same]?.entry
  if (old) return formatEntry(old) === formatEntry(entry) ? [...items] : items.with(same, itemOf(entry))
  const next = items.findIndex((item) => item.entry && sortKey(item.entry) > sortKey(entry))
  return items.toSpliced(next < 0 ? items.length : next, 0, itemOf(entry))
}

/** Changes only the lines that it has to. The team's entries, and all that was written by hand, stay as they are. */
const updateBlock = Effect.fnUntraced(function* (body: string, own: ReadonlyArray<Entry>, gone: ReadonlySet<string>) {
  const hasNoLabels = body.includes(LESSONS_HEADING)
  const seen = new Set(gone)
  const kept: Array<BlockItem> = []
  for (const item of parseBlock(body)) {
    const { entry, source } = item
    if (!entry) kept.push({ source: source === LESSONS_HEADING ? HEADING : source })
    else if (!seen.has(entry.text) && (yield* stillHolds(entry))) kept.push(hasNoLabels ? itemOf(entry) : item)
    if (entry) seen.add(entry.text)
  }
  return own.map((entry) => ({ ...entry, check: entry.untrustedCheck ?? entry.check })).reduce(withEntry, kept)
})

/** Has git keep both sides' lines when two people export, unless the repository says how to merge the file. */
const mergeByUnion = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem
  const [folder, name] = [dirname(path), basename(path)]
  const setting = yield* Effect.orElseSucceed(git(["check-attr", "merge", "--", name], { cwd: folder }), () => "")
  if (!setting.endsWith(": unspecified\n") || !/^[\w.-]+$/.test(name)) return null
  const attributes = join(folder, ".gitattributes")
  const old = (yield* fs.exists(attributes)) ? yield* fs.readFileString(attributes) : ""
  // A repository must not get a line added to a file elsewhere by linking to it.
  if (yield* Effect.isSuccess(fs.readLink(attributes))) return null
  yield* fs.writeFileString(attributes, `${/[^\n]$/.test(old) ? "\n" : ""}/${name} merge=union\n`, { flag: "a" })
  return attributes
})

const exportTo = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem
  const { root } = yield* Workspace
  const exists = yield* fs.exists(path)
  if (!exists) yield* fs.makeDirectory(dirname(path), { recursive: true })
  const real = exists ? yield* fs.realPath(path) : join(yield* fs.realPath(dirname(path)), basename(path))
  const file = isInside(root, real) ? relative(root, real) : real
  const old = exists ? Buffer.from(yield* fs.readFile(real)).toString("latin1") : ""
  const mode = exists ? (yield* fs.stat(real)).mode : undefined
  const header = /^skill\.md$/i.test(basename(path)) ? skillHeader(path) : ""
  const { newline, before, body, after } = yield* splitAtBlock(old || header)

  const knowledge = yield* knowledgeInUse
  const own = entriesInUse(knowledge).filter(({ source }) => source !== "team")
  const { exported, dropped } = yield* readSharing
  const earlier = textsOf(exported.filter((each) => each.file === file))
  const gone = new Set([...earlier, ...dropped].filter((text) => !textsOf(own).includes(text)))
  const items = yield* updateBlock(body, own, gone)

  const block = [START, ...items.map(({ source }) => source), END].join("\n").replaceAll("\n", newline)
  const [head, tail] = [Buffer.from(before, "latin1"), Buffer.from(after, "latin1")]
  yield* replaceFile(real, Buffer.concat([head, Buffer.from(block), tail]), mode)
  // The umask has taken from the new file's permissions.
  if (mode !== undefined) yield* fs.chmod(real, mode)
  const texts = new Set([...earlier, ...textsOf(own)])
  yield* updateSharing(({ exported }) => ({
    exported: [...exported.filter((each) => each.file !== file), ...[...texts].map((text) => ({ file, text }))],
  }))
  return {
    path,
    generation: knowledge.generation,
    lessons: items.filter(({ entry }) => entry).length,
    /** Whether a team-mate's `loop` reads that file. */
    isRead: (yield* readExported).files.includes(file),
    /** Whether git ignores the file, so that no commit would share it. */
    isIgnored: yield* Effect.isSuccess(git(["check-ignore", "--quiet", "--", real], { cwd: root })),
    /** The `.gitattributes` that gained a line, if one did. */
    attributes: isInside(root, real) ? yield* mergeByUnion(real) : null,
  }
})

/** The project's file that has a block already, or else its AGENTS.md. */
const usualFile = Effect.gen(function* () {
  const fs = yield* FileSystem
  const { root } = yield* Workspace
  const withBlock = (yield* readExported).files.find((file) => !file.startsWith("/"))
  const names = yield* Effect.orElseSucceed(fs.readDirectory(root), () => [])
  return join(root, withBlock ?? names.find((name) => name.toLowerCase() === "agents.md") ?? "AGENTS.md")
})

/** Writes the user's rules, lessons and facts into a marked block of an instruction file or a SKILL.md. */
export const exportLessons = Effect.fnUntraced(function* (given?: string) {
  const path = given ?? (yield* usualFile)
  return yield* exportTo(path).pipe(
    Effect.mapError((error) => new SetupError({ message: `Could not export to ${path}: ${messageOf(error)}.` })),
    exclusively("export"),
  )
})
