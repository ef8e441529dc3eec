import * as Effect from "effect/Effect"
import { splitNul } from "../../host/git.ts"
import type { CommandResult } from "../../host/shell/Shell.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"

/** An exit code that no test runner gives. */
const MARK = 97

/** Each way to end a process, and the same with the mark for its code. */
const exits: ReadonlyArray<readonly [RegExp, string]> = [
  [
    /(?<!\b(?:def|fn|func|function) )\b(_?[eE]xit!?|reallyExit|SystemExit|quit|halt)\s*\((?:[^()]|\([^()]*\))*\)/g,
    `$1(${MARK})`,
  ],
  [/\b(raise SystemExit|^\s*exit!?)\s*$/g, `$1(${MARK})`],
  [/\b(exit |exitCode\s*=\s*)0\b/g, `$1${MARK}`],
]

const marked = (line: string) => exits.reduce((text, [exit, withMark]) => text.replace(exit, withMark), line)

/** How runners that start a process for each file or package report its code: node:test, go test, make and Maven. */
const reportsMark = new RegExp(`^\\s*(exitCode: |exit status |make.* Error |.*Process Exit Code: )${MARK}\\b`, "m")

/** The default reporter of later versions of Node leaves the code out. */
const WITH_TAP = 'export NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap"'

/** The work, with the mark in each exit that it added. Nothing if it added none. */
const withMarkedExits = Effect.fnUntraced(function* (start: string, work: string) {
  const { git } = yield* Snapshots
  const search = ["diff-tree", "-r", "-z", "--name-only", "--text", "--diff-filter=d", "-G[eE]xit|quit|halt"]
  const paths = splitNul(yield* git([...search, start, work]))
  if (paths.length === 0) return undefined

  const [before, files] = yield* Effect.all([entriesOf(start), entriesOf(work)])
  const linesOf = Effect.fnUntraced(function* (entry: string | null | undefined) {
    return entry ? (yield* git(["cat-file", "blob", entry.split(" ")[1] ?? ""])).split("\n") : []
  })
  let hasExits = false
  for (const path of paths) {
    const entry = files.get(path)
    const lines = yield* linesOf(entry)
    const old = yield* linesOf(before.get(path))
    // A line counts as old only as often as it was there.
    const isOld = (line: string) => old.includes(line) && old.splice(old.indexOf(line), 1).length > 0
    const input = lines.map((line) => (marked(line) === line || isOld(line) ? line : marked(line))).join("\n")
    if (input === lines.join("\n")) continue
    const hash = yield* git(["hash-object", "-w", "--stdin"], { input })
    files.set(path, `${entry?.split(" ")[0]} ${hash.trim()}`)
    hasExits = true
  }
  return hasExits ? yield* treeOf(files) : undefined
})

/**
 * The work's code runs in the tests' process, and could end that with success before they fail. So work that has added
 * an exit runs again with the mark for its code. If the runner itself then ends with the mark, the tests never got to
 * their end. A program that the tests start may exit as it likes.
 */
export const exitsEarly = Effect.fnUntraced(function* <E, R>(
  start: string,
  work: string,
  test: (tree: string, prefix: string) => Effect.Effect<CommandResult, E, R>,
) {
  const probe = yield* withMarkedExits(start, work)
  if (!probe) return false
  const { exitCode, output } = yield* test(probe, `${WITH_TAP}\n`)
  return exitCode === MARK || (exitCode !== 0 && reportsMark.test(output))
})
