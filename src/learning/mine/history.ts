import * as Effect from "effect/Effect"
import { relative } from "../../domain/path.ts"
import { oneLine } from "../../domain/text.ts"
import { entriesOf } from "../../host/snapshots/entries.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { runnableAmong } from "../../host/tests/runner.ts"
import type { Skip } from "./Candidate.ts"
import { screen, verify } from "./check.ts"
import { type Commit, changedPaths } from "./commits.ts"
import { fetchModules, goManifests } from "./goModules.ts"
import { makeWording } from "./restate.ts"
import type { MinedTask } from "./store.ts"
import { makeTreeImporter } from "./trees.ts"
import { findSetup } from "./trial.ts"

export interface HistoryOptions {
  readonly useModel: boolean
  /** Whether Go modules that old commits need may be downloaded. */
  readonly fetch: boolean
}

/** Each commit as a candidate for a task. */
export const commitCandidates = Effect.fnUntraced(function* (
  commits: ReadonlyArray<Commit>,
  tests: Tests,
  options: HistoryOptions,
) {
  const wordingOf = yield* makeWording(options.useModel)
  const importTrees = makeTreeImporter()
  const todaysSetup = yield* Effect.cached(findSetup(tests))

  const examine = Effect.fnUntraced(function* ({ hash, parent }: Commit) {
    if (!parent) return { reason: "first" } satisfies Skip
    const paths = yield* changedPaths(hash)
    const ruledOut = screen(paths, tests.command)
    if (ruledOut) return ruledOut

    const setup = yield* todaysSetup
    const trees = yield* importTrees(hash, tests, setup.borrowed)
    const files = yield* entriesOf(trees.hiddenTests)
    const present = paths.filter((path) => files.has(path)).map((path) => relative(`/${tests.directory}`, `/${path}`))
    const touched = runnableAmong(tests.command, present)
    const outcome = yield* verify(trees, setup, touched)
    if (!("reason" in outcome) || outcome.reason !== "needsModules") return outcome

    if (options.fetch) {
      yield* fetchModules(trees.fixed, tests.directory)
      const fetched = yield* verify(trees, setup, touched)
      if (!("reason" in fetched) || fetched.reason !== "needsModules") return fetched
    }
    // Today's versions are in the cache, and usually serve.
    const borrowed = [...setup.borrowed, ...goManifests(tests.directory)]
    const newer = yield* verify(yield* importTrees(hash, tests, borrowed), { ...setup, borrowed }, touched)
    return "reason" in newer && newer.reason === "failsAfter" ? outcome : newer
  })

  return commits.map((commit) => ({
    id: commit.hash,
    title: `${commit.hash.slice(0, 8)} ${oneLine(commit.message.split("\n")[0] ?? "", 60)}`,
    examine: examine(commit),
    // A task that was mined while there was no model gets its wording once there is one.
    text: (known?: MinedTask) =>
      known && known.task !== commit.message ? Effect.succeed(known.task) : wordingOf(commit),
  }))
})
