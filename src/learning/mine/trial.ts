import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { listingCommand } from "../../host/tests/runner.ts"
import { Workspace } from "../../host/Workspace.ts"
import { emptyCopy } from "../replay/copy.ts"
import { type HiddenRunOptions, runHiddenTests } from "../replay/hiddenTests.ts"
import { passedIn } from "../replay/Scoring.ts"
import { fewestNeeded, withBorrowed } from "./borrowed.ts"
import type { Tests } from "./testCommand.ts"
import { harnessOf } from "./trees.ts"

/** Gives a function that tests a tree as a replay would be scored: with all of the hidden tests, or only `files`. */
export const makeTrial = Effect.fnUntraced(function* (hiddenTests: string, tests: Tests, options: HiddenRunOptions) {
  const copy = Layer.provideMerge(
    Layer.fresh(Snapshots.layer),
    Layer.succeed(Workspace, yield* emptyCopy(tests.directory)),
  )
  return (tree: string, files?: ReadonlyArray<string>) =>
    Effect.provide(runHiddenTests(tree, hiddenTests, listingCommand(tests.command, files), options), copy)
})

/** The ignored files that the tests need, found by running them on today's code with and without. */
export const findBorrowed = (tests: Tests) =>
  fewestNeeded(
    Effect.fnUntraced(function* (borrowed: ReadonlyArray<string>) {
      const today = yield* withBorrowed(yield* (yield* Snapshots).take, borrowed)
      const test = yield* makeTrial(yield* harnessOf(today, tests), tests, { borrowed })
      const run = yield* test(today)
      return run.exitCode === 0 ? Number.POSITIVE_INFINITY : passedIn(run).length
    }, Effect.scoped),
  )
