import { FileSystem } from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Order from "effect/Order"
import { basename, dirname, join, relative } from "../../domain/path.ts"
import { sha256 } from "../../host/hash.ts"
import { isInside } from "../../host/paths.ts"
import { ripgrep } from "../../host/ripgrep.ts"
import { entriesOf } from "../../host/snapshots/entries.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { runnableAmong } from "../../host/tests/runner.ts"
import { Workspace } from "../../host/Workspace.ts"
import { isTestFile } from "../../task/judge/evidence.ts"
import { canStub, countWords, findRemovals, type Removal } from "./stub.ts"
import type { TestSetup } from "./trial.ts"

const MAX_FILES = 5000
const MAX_FILE_BYTES = 400_000
const MAX_FUNCTIONS = 500
const MAX_REMOVED_LINES = 200
const MAX_LIKELY_TESTS = 3

const notTheProduct = /^(examples?|docs|bench(marks?)?|scripts|playground|third_party)\/|(^|\/)dist\//

/** A function of today's code that might make a task. */
export interface Target extends Removal {
  readonly id: string
  readonly path: string
  /** The test files that most likely run it, from the folder of the tests. */
  readonly likelyTests: ReadonlyArray<string>
}

const readSources = Effect.fnUntraced(function* (paths: ReadonlyArray<string>) {
  const fs = yield* FileSystem
  const { root } = yield* Workspace
  const sources = new Map<string, string>()
  for (const path of paths.slice(0, MAX_FILES)) {
    const bytes = yield* Effect.orElseSucceed(fs.readFile(join(root, path)), () => new Uint8Array())
    const text = bytes.length <= MAX_FILE_BYTES ? Buffer.from(bytes).toString() : ""
    // A file that is not UTF-8 could not be written back as it was.
    if (!text.includes("\ufffd")) sources.set(path, text)
  }
  return sources
})

/** The functions below the working folder, best first: those that tests name, of some size, and with docs. */
export const findTargets = Effect.fnUntraced(function* (today: string, hiddenTests: string, tests: Tests) {
  const { root, directory } = yield* Workspace
  const harness = yield* entriesOf(hiddenTests)
  const regular = [...(yield* entriesOf(today))].flatMap(([path, entry]) => (entry?.startsWith("100") ? path : []))
  const fromTests = (path: string) => relative(join(root, tests.directory), join(root, path))
  const sources = yield* readSources(regular.filter((path) => canStub(path) && !fromTests(path).startsWith("../")))
  const words = new Map<string, number>()
  for (const text of sources.values()) countWords(text, words)
  const testFiles = [...sources]
    .filter(([path]) => isTestFile(path))
    .map(([path, text]) => ({
      path,
      words: countWords(text),
      isRunnable: runnableAmong(tests.command, [fromTests(path)]).length > 0,
    }))

  const targets = [...sources]
    .filter(
      ([path]) => !harness.has(path) && !notTheProduct.test(fromTests(path)) && isInside(directory, join(root, path)),
    )
    .flatMap(([path, text]) => findRemovals(path, text, words).map((removal) => ({ ...removal, path })))
    .filter(({ removed }) => removed.length <= MAX_REMOVED_LINES)
    .map((target) => {
      const { path, name, fullName, removed } = target
      const stem = basename(path).replace(/^_|\.\w+$/g, "")
      const naming = testFiles.filter((file) => file.words.has(name))
      const uses = (file: (typeof testFiles)[number]) =>
        (file.words.get(name) ?? 0) +
        (basename(file.path).includes(stem) ? 100 : 0) +
        (dirname(file.path) === dirname(path) ? 0.5 : 0)
      const likely = testFiles.filter((file) => file.isRunnable && uses(file) > 0).sort((a, b) => uses(b) - uses(a))
      const size = removed.filter((line) => line.trim() !== "").length
      return {
        ...target,
        id: sha256([path, fullName, ...removed].join("\n")).slice(0, 40),
        likelyTests: likely.slice(0, MAX_LIKELY_TESTS).map((file) => fromTests(file.path)),
        rank: (size >= 3 ? 0 : 4) + (naming.length > 0 ? 0 : 2) + (target.isDocumented ? 0 : 1),
      }
    })
  // Among equals the hash decides, which spreads the tasks over the project.
  const ranked = Arr.sortWith(targets, ({ rank, id }) => `${rank}${id}`, Order.string)
  const found: ReadonlyArray<Target> = [...new Map(ranked.map((each) => [each.id, each])).values()].slice(
    0,
    MAX_FUNCTIONS,
  )
  return found
})

/** The longest lines of a function's code. A file that has two of them has the function, compiled or not. */
const fingerprint = ({ removed }: Target): Array<string> =>
  [...new Set(removed.map((line) => line.trim().replace(/;$/, "")))]
    .filter((line) => line.length >= 30 && line.length <= 200 && !/^(\/\/|\/?\*|#)|\0/.test(line))
    .sort((a, b) => b.length - a.length)
    .slice(0, 3)

/** For each function that an agent could copy, as from a committed build or a dependency: where that is. */
export const findCopies = Effect.fnUntraced(function* (
  targets: ReadonlyArray<Target>,
  { root, dependencies, withheld = [] }: TestSetup["origin"],
) {
  const patterns = [...new Set(targets.flatMap(fingerprint))].map((line) => `--regexp=${line}`)
  const filesWith = new Map<string, Set<string>>()
  // The first search takes what git would track. The second takes everything in the dependencies.
  for (const places of [
    ["."],
    ...(dependencies.length > 0 ? [["--no-ignore", "--glob=**", "--", ...dependencies]] : []),
  ]) {
    if (patterns.length === 0) break
    const flags = [
      "--fixed-strings",
      "--only-matching",
      "--with-filename",
      "--null",
      "--no-heading",
      "--no-line-number",
    ]
    const { stdout } = yield* ripgrep([...flags, ...patterns, ...places], { cwd: root, maxBytes: 50_000_000 })
    for (const match of stdout.toString().split("\n")) {
      const [path = "", line = ""] = match.split("\0")
      if (withheld.some((each) => isInside(each, join(root, path)))) continue
      filesWith.set(line, (filesWith.get(line) ?? new Set()).add(path.replace(/^\.\//, "")))
    }
  }
  return new Map(
    targets.flatMap((target) => {
      const lines = fingerprint(target)
      const holders = lines.flatMap((line) => [...(filesWith.get(line) ?? [])]).filter((path) => path !== target.path)
      const enough = lines.length === 1 && (lines[0]?.length ?? 0) >= 45 ? 1 : 2
      const copy = Object.values(Arr.groupBy(holders, (path) => `/${path}`)).find((same) => same.length >= enough)
      return copy ? [[target.id, copy[0]] as const] : []
    }),
  )
})
