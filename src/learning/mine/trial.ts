import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { notice } from "../../domain/Event.ts"
import { relative } from "../../domain/path.ts"
import { entriesOf } from "../../host/snapshots/entries.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { listingCommand, runnableAmong } from "../../host/tests/runner.ts"
import { Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { emptyCopy, findOrigin } from "../replay/copy.ts"
import { runHiddenTests, withoutReleases } from "../replay/hiddenTests.ts"
import { passedIn, type Scoring } from "../replay/Scoring.ts"
import { fewestNeeded, withBorrowed } from "./borrowed.ts"
import type { Verified } from "./Candidate.ts"
import { harnessOf, type TaskTrees } from "./trees.ts"

/** How many test files a first, quick run takes. */
export const FIRST_FILES = 3

/** The project's tests, and what a copy needs to run them. */
export interface TestSetup {
  readonly tests: Tests
  /** The ignored files that the tests need. */
  readonly borrowed: ReadonlyArray<string>
  /** It has no `withheld` where the tests need an installed release of the project. */
  readonly origin: NonNullable<WorkspaceValue["origin"]>
}

/** Gives a function that tests a tree as a replay would be scored: with all of the hidden tests, or only `files`. */
export const makeTrial = Effect.fnUntraced(function* (
  hiddenTests: string,
  { tests, borrowed, origin }: TestSetup,
  timeoutSeconds?: number,
) {
  const copy = Layer.provideMerge(
    Layer.fresh(Snapshots.layer),
    Layer.succeed(Workspace, yield* emptyCopy(tests.directory, origin)),
  )
  return (tree: string, files?: ReadonlyArray<string>, maxFailures?: number) =>
    Effect.provide(
      runHiddenTests(tree, hiddenTests, listingCommand(tests.command, files, maxFailures), {
        borrowed,
        timeoutSeconds,
      }),
      copy,
    )
})

/** Those of the files that hold the named tests. It is all of them where a test's name does not begin with its file. */
export const filesWith = (names: ReadonlyArray<string>, files: ReadonlyArray<string>) => {
  const holders = new Set(names.map((name) => name.split(/::| > /)[0] ?? ""))
  return [...holders].every((file) => files.includes(file)) ? [...holders] : files
}

/** Gives a function that makes a task of its scoring, with what a replay needs to set its copies up the same way. */
export const verifiedIn =
  ({ borrowed, origin }: TestSetup, trees: TaskTrees) =>
  (scoring: Scoring): Verified => ({
    ...trees,
    scoring: { ...scoring, ...(borrowed.length > 0 && { borrowed }), ...(origin.withheld && { hideReleases: true }) },
  })

/** How many of today's tests pass, or infinity if all do. With `maxFiles`, only so many test files run. */
const passingToday = Effect.fnUntraced(function* (setup: TestSetup, maxFiles = 0) {
  const { command, directory } = setup.tests
  const today = yield* withBorrowed(yield* (yield* Snapshots).take, setup.borrowed)
  const hiddenTests = yield* harnessOf(today, setup.tests)
  const paths = [...(yield* entriesOf(hiddenTests)).keys()].map((path) => relative(`/${directory}`, `/${path}`))
  const test = yield* makeTrial(hiddenTests, setup)
  const run = yield* test(today, runnableAmong(command, paths).slice(0, maxFiles))
  return run.exitCode === 0 ? Number.POSITIVE_INFINITY : passedIn(run).length
}, Effect.scoped)

/** Finds what the tests need by running them on today's code: which ignored files, and whether an installed release. */
export const findSetup = Effect.fnUntraced(function* (tests: Tests) {
  const origin = yield* findOrigin
  const borrowed = yield* fewestNeeded((borrowed) => passingToday({ tests, borrowed, origin }))
  const hidden = yield* withoutReleases(origin, tests.directory)
  const setup: TestSetup = { tests, borrowed, origin: hidden }
  // The runner may itself depend on the project, as pytest does on pluggy.
  if (hidden.withheld.length === 0 || (yield* passingToday(setup, FIRST_FILES)) > 0) return setup
  yield* notice(
    `No test passed without this project's installed release, so an agent will be able to read it: ${hidden.withheld.join(", ")}`,
  )
  return { ...setup, origin }
})
