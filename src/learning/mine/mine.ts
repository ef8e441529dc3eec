import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { SetupError } from "../../domain/errors.ts"
import { timestamp } from "../../domain/id.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Storage } from "../../storage/Storage.ts"
import { sweepCopies } from "../replay/copy.ts"
import { type Skip, screen, verify } from "./check.ts"
import { type Commit, changedPaths, isShallow, listCommits } from "./commits.ts"
import { makeWording } from "./restate.ts"
import { MinedTask, readMined, saveMined } from "./store.ts"
import { findTests } from "./testCommand.ts"
import { type CommitTrees, makeCommitImporter } from "./trees.ts"

export interface MineOptions {
  /** The most tasks to keep, and the most commits to examine. */
  readonly limit: number
  readonly commits: number
  readonly concurrency: number
  readonly useModel: boolean
  readonly onStart: (commits: number, command: string) => Effect.Effect<void>
  readonly onCommit: (examined: Examined) => Effect.Effect<void>
}

export interface Examined {
  readonly commit: Commit
  readonly task?: MinedTask
  readonly skip?: Skip
}

export interface Mining {
  readonly examined: ReadonlyArray<Examined>
  /** Too many commits in a row failed their own tests. */
  readonly gaveUp: boolean
  /** It came to the end of a shallow clone. */
  readonly isCutOff: boolean
}

/** Past the point where old commits no longer run with today's dependencies, every one would fail. */
export const MAX_FAILURES_IN_A_ROW = 20

/** Learning gets the first ten tasks, as it can do little with fewer, and every other one after those. */
const isHeldOut = (index: number) => index >= 10 && index % 2 === 0

const isSame = Schema.equivalence(MinedTask)

const prepare = Effect.gen(function* () {
  const sandbox = yield* (yield* Sandbox).state
  if (!sandbox.on) return yield* new SetupError({ message: `Old commits are tested only in a sandbox. ${sandbox.why}` })
  if (!(yield* (yield* Storage).tryLock("mine")))
    return yield* new SetupError({ message: "Another `loop mine` is at work on this project." })
  yield* sweepCopies
})

/** Examines commits, newest first, and stores each task as it is found. One that is stored is not tested again. */
export const mine = Effect.fn("mine")(function* (options: MineOptions) {
  const snapshots = yield* Snapshots
  const commits = yield* listCommits(options.commits)
  const tests = yield* findTests
  const { command, directory } = tests
  yield* prepare
  const stored = new Map((yield* readMined).map((task) => [task.commit, task]))
  const wordingOf = yield* makeWording(options.useModel)
  const importCommit = makeCommitImporter()
  yield* options.onStart(commits.length, command)

  const examine = Effect.fnUntraced(function* (commit: Commit) {
    const known = stored.get(commit.hash)
    if (known?.test === command && known.directory === directory) return { commit, trees: known }
    if (!commit.parent) return { commit, skip: { reason: "first" } satisfies Skip }
    const ruledOut = screen(yield* changedPaths(commit.hash), command)
    if (ruledOut) return { commit, skip: ruledOut }
    const trees = yield* importCommit(commit.hash, tests)
    const skip = yield* verify(trees, tests)
    return skip ? { commit, skip } : { commit, trees }
  })

  const keep = Effect.fnUntraced(function* (commit: Commit, { snapshot, hiddenTests }: Omit<CommitTrees, "fixed">) {
    const known = stored.get(commit.hash)
    const { heldOut, time } = known ?? { heldOut: isHeldOut(stored.size), time: yield* timestamp }
    // A task that was mined while there was no model gets its wording once there is one.
    const text = known && known.task !== commit.message ? known.task : yield* wordingOf(commit)
    const task = { commit: commit.hash, task: text, test: command, directory, snapshot, hiddenTests, heldOut, time }
    if (known && isSame(known, task)) return known
    for (const tree of [snapshot, hiddenTests]) yield* snapshots.keep(tree, `mined-${tree}`)
    yield* saveMined(task)
    stored.set(commit.hash, task)
    return task
  })

  const examined: Array<Examined> = []
  let kept = 0
  let failuresInARow = 0
  yield* Stream.fromIterable(commits).pipe(
    Stream.mapEffect(examine, { concurrency: options.concurrency }),
    Stream.runForEachWhile(
      Effect.fnUntraced(function* ({ commit, skip, trees }) {
        const task = trees && (yield* keep(commit, trees))
        examined.push({ commit, task, skip })
        yield* options.onCommit({ commit, task, skip })
        if (task) {
          kept++
          failuresInARow = 0
        } else if (skip?.reason === "failsAfter") failuresInARow++
        return kept < options.limit && failuresInARow < MAX_FAILURES_IN_A_ROW
      }),
    ),
  )
  const reachedFirst = examined.some(({ skip }) => skip?.reason === "first")
  const mining: Mining = {
    examined,
    gaveUp: failuresInARow >= MAX_FAILURES_IN_A_ROW,
    isCutOff: reachedFirst && (yield* isShallow),
  }
  return mining
}, Effect.scoped)
