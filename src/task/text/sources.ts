import * as Effect from "effect/Effect"
import { Approver } from "../../agent/tools/Approver.ts"
import { allowedPath } from "../../agent/tools/files/access.ts"
import { Files } from "../../agent/tools/files/Files.ts"
import { type Definition, findDefinitions, languageOf } from "../../domain/definitions.ts"
import { join, normalize, relative } from "../../domain/path.ts"
import { decodeText } from "../../domain/text.ts"
import { ripgrep } from "../../host/ripgrep.ts"
import { Workspace } from "../../host/Workspace.ts"
import { isTestFile } from "../judge/evidence.ts"
import { termsOf } from "./terms.ts"

/** A file as text mode sees it. Its path is from the project's root, and its lines have no line ends. */
export interface Source {
  readonly path: string
  readonly lines: ReadonlyArray<string>
  readonly definitions: ReadonlyArray<Definition>
  readonly isTest: boolean
  /** The task names it. */
  readonly isNamed: boolean
}

/** In a larger project, only this many files are ranked: those that the task's words occur in most. */
const MAX_FILES = 300
const MAX_TERMS = 30
const LISTING = { maxBytes: 20_000_000 }
const onlySmallFiles = "--max-filesize=300K"
const notOwnCode = /(^|\/)(vendor|third_party|dist|build|\.[^/]+)\/|\.min\.js$|\.d\.ts$/

/** The words of a text that may be paths. */
export const pathsIn = (text: string): Array<string> =>
  [...new Set(text.match(/[\w./@-]{0,200}\w\.[A-Za-z]\w{0,9}\b/g))].map((path) => normalize(path))

export const isAmong = (path: string, mentions: ReadonlyArray<string>) =>
  mentions.some((mention) => `/${path}`.endsWith(`/${mention}`))

const mostRelevant = Effect.fnUntraced(function* (paths: ReadonlyArray<string>, clues: string, cwd: string) {
  if (paths.length <= MAX_FILES) return paths
  const terms = [...new Set(termsOf(clues))].slice(0, MAX_TERMS)
  const search = [onlySmallFiles, "--count", "--null", "--ignore-case", "--fixed-strings"]
  const stdout = String(
    (yield* ripgrep([...search, ...terms.flatMap((term) => ["-e", term]), "."], { cwd, ...LISTING })).stdout,
  )
  const counts = new Map(
    stdout.split("\n").map((line) => [normalize(line.split("\0")[0] ?? ""), Number(line.split("\0")[1])]),
  )
  const mentions = pathsIn(clues)
  const weight = (path: string) =>
    (isAmong(path, mentions) ? 100 : 0) +
    3 * terms.filter((term) => path.toLowerCase().includes(term)).length +
    Math.log1p(counts.get(path) ?? 0)
  const weighted = paths.map((path) => ({ path, weight: weight(path) }))
  return weighted
    .sort((a, b) => b.weight - a.weight)
    .slice(0, MAX_FILES)
    .map(({ path }) => path)
})

/** Reads as the `read` tool would. A file that would need approval is left out. */
const load = (path: string) =>
  Effect.gen(function* () {
    const bytes = yield* (yield* Files).load(yield* allowedPath(path, "read"))
    return bytes && !bytes.includes(0) ? decodeText(bytes) : undefined
  }).pipe(
    Effect.provide(Approver.always(false)),
    Effect.orElseSucceed(() => undefined),
  )

/** The project's code, and any other file that the task names. `failures` is what the failing tests say. */
export const loadSources = Effect.fn("loadSources")(function* (task: string, failures: string) {
  const { root, directory } = yield* Workspace
  const stdout = String((yield* ripgrep([onlySmallFiles, "--files", "--null", "."], { cwd: root, ...LISTING })).stdout)
  const all = stdout
    .split("\0")
    .filter(Boolean)
    .map((path) => normalize(path))
    .sort()
  const mentions = pathsIn(task).map((path) => (path.startsWith("..") ? relative(root, join(directory, path)) : path))
  const wanted = all.filter((path) => isAmong(path, mentions) || (languageOf(path) && !notOwnCode.test(path)))

  const toSource = (path: string, text: string | undefined): Array<Source> => {
    if (text === undefined) return []
    const language = languageOf(path)
    const definitions = language ? findDefinitions(text, language) : []
    return [
      { path, lines: text.split(/\r?\n/), definitions, isTest: isTestFile(path), isNamed: isAmong(path, mentions) },
    ]
  }
  const sources = yield* Effect.forEach(
    yield* mostRelevant(wanted, `${task}\n${failures}`, root),
    (path) => Effect.map(load(join(root, path)), (text) => toSource(path, text)),
    { concurrency: 16 },
  )
  const newPaths = mentions.filter((mention) => !all.some((path) => isAmong(path, [mention])))
  return { sources: sources.flat(), newPaths }
})
