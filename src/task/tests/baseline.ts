import * as Effect from "effect/Effect"
import type { TestCase } from "../../domain/TestCase.ts"
import { Snapshots, type SnapshotsService } from "../../host/snapshots/Snapshots.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { plainLines } from "./readCases.ts"
import { type CopyOptions, runInCopy } from "./runInCopy.ts"
import { COMMAND_CASE, type SuiteResult } from "./runSuite.ts"

/** The latest results of each workspace. They are not stored, as installing a package changes them. */
const remembered = new WeakMap<SnapshotsService, { results: Map<string, SuiteResult>; turn: Effect.Semaphore }>()
const MAX_REMEMBERED = 8

/** The results of the tests on a task's starting snapshot. They run once for each snapshot and command. */
export const runAtStart = Effect.fn("runAtStart")(function* (snapshot: string, tests: Tests, options?: CopyOptions) {
  const snapshots = yield* Snapshots
  const memory = remembered.get(snapshots) ?? {
    results: new Map<string, SuiteResult>(),
    turn: Effect.unsafeMakeSemaphore(1),
  }
  remembered.set(snapshots, memory)
  const key = JSON.stringify([snapshot, tests.directory, tests.command])
  return yield* Effect.gen(function* () {
    const result = memory.results.get(key) ?? (yield* runInCopy(snapshot, tests, options))
    memory.results = new Map([...memory.results, [key, result] as const].slice(-MAX_REMEMBERED))
    return result
  }).pipe(memory.turn.withPermits(1))
})

/** What a failure says, less what an unrelated edit or another run changes: positions, times and folders. */
const gist = (text: string): Array<string> =>
  plainLines(text, [])
    .map((line) =>
      line
        .replace(/(?<![\w.])(file:\/\/)?\/[^\s:'"]*\/|[\w.-]+\/|\d+([.:,T_-]\d+)+|:\d+|line \d+|\d+ ?m?s\b/g, "")
        .trim(),
    )
    .filter(Boolean)

const saysMore = (now: string, before: string): boolean => {
  const left = new Map<string, number>()
  for (const line of gist(before)) left.set(line, (left.get(line) ?? 0) + 1)
  return gist(now).some((line) => {
    const count = left.get(line) ?? 0
    left.set(line, count - 1)
    return count <= 0
  })
}

/**
 * The failures that a task brought: tests that passed before, or were not there. A whole file, package or command can
 * fail for many reasons, so its failure is an old one only if it says nothing new.
 */
export const newFailures = (now: SuiteResult, before: SuiteResult): Array<TestCase> => {
  const failedBefore = new Map(
    before.cases.filter(({ status }) => status === "failed").map((each) => [each.name, each]),
  )
  return now.cases.filter(({ name, status, message, whole }) => {
    if (status !== "failed") return false
    const old = failedBefore.get(name)
    if (!old) return true
    return name === COMMAND_CASE
      ? saysMore(now.output, before.output)
      : whole === true && saysMore(message, old.message)
  })
}
