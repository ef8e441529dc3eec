import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { runnerItself } from "../../host/tests/runner.ts"
import { Workspace } from "../../host/Workspace.ts"
import { Storage } from "../../storage/Storage.ts"
import { planTests } from "../../task/testPlan.ts"
import { sweepCopies } from "../replay/copy.ts"
import type { Candidate, Skip } from "./Candidate.ts"
import { isShallow, listCommits } from "./commits.ts"
import { commitCandidates, type HistoryOptions } from "./history.ts"
import { makeKeeper } from "./keep.ts"
import type { MinedTask, TaskKind } from "./store.ts"
import { functionCandidates } from "./synthetic.ts"

export interface MineOptions extends HistoryOptions {
  readonly kind: TaskKind
  /** The most tasks to keep, and the most commits to examine. */
  readonly limit: number
  readonly commits: number
  readonly concurrency: number
  /** `commits` is how many there are to examine, for tasks from history. */
  readonly onStart: (command: string, commits?: number) => Effect.Effect<void>
  readonly onExamined: (examined: Examined) => Effect.Effect<void>
  /** Called every few seconds, however long a test takes. */
  readonly onProgress: (examined: ReadonlyArray<Examined>) => Effect.Effect<void>
}

export interface Examined {
  readonly title: string
  readonly task?: MinedTask
  readonly skip?: Skip
}

export interface Mining {
  readonly kind: TaskKind
  readonly examined: ReadonlyArray<Examined>
  /** Too many commits in a row failed their own tests. */
  readonly gaveUp: boolean
  /** It came to the end of a shallow clone. */
  readonly isCutOff: boolean
}

/** Past the point where old commits no longer run with today's dependencies, every one would fail. */
export const MAX_FAILURES_IN_A_ROW = 20

const PROGRESS_EVERY = "10 seconds"

/** Results are kept in order, but a slow candidate must not leave the other runs idle. This many may wait behind it. */
const LOOK_AHEAD = 100

/** The runner of the project's tests. Mining needs them even where tasks are set to run none. */
const findTests = Effect.gen(function* () {
  const plan = yield* Effect.updateService(planTests({}), Settings, (settings) => ({ ...settings, tests: true }))
  if (plan) return runnerItself((yield* Workspace).root, plan)
  return yield* new SetupError({ message: 'Could not tell how this project is tested. Say so with --test "CMD".' })
})

const prepare = Effect.gen(function* () {
  const sandbox = yield* (yield* Sandbox).state
  if (!sandbox.on) return yield* new SetupError({ message: `Tasks are tested only in a sandbox. ${sandbox.why}` })
  if (!(yield* (yield* Storage).tryLock("mine")))
    return yield* new SetupError({ message: "Another `loop mine` is at work on this project." })
  yield* sweepCopies
})

/** Examines the candidates in order, and stores each task as it is found. One that is stored is not tested again. */
export const collect = Effect.fnUntraced(function* <R, R2>(
  findCandidates: Effect.Effect<ReadonlyArray<Candidate<R>>, SetupError, R2>,
  tests: Tests,
  options: MineOptions,
) {
  const examined: Array<Examined> = []
  yield* Effect.suspend(() => options.onProgress(examined)).pipe(
    Effect.delay(PROGRESS_EVERY),
    Effect.forever,
    Effect.forkScoped,
  )
  const keeper = yield* makeKeeper(options.kind, tests)
  const running = yield* Effect.makeSemaphore(options.concurrency)
  const postponed: Array<Candidate<R>> = []
  const examine = Effect.fnUntraced(function* (candidate: Candidate<R>) {
    const found = keeper.known(candidate.id) ?? (yield* running.withPermits(1)(candidate.examine))
    return { candidate, found }
  })
  const examineAll = (candidates: ReadonlyArray<Candidate<R>>) =>
    Stream.mapEffect(Stream.fromIterable(candidates), examine, { concurrency: options.concurrency + LOOK_AHEAD })

  let kept = 0
  let failuresInARow = 0
  yield* examineAll(yield* findCandidates).pipe(
    Stream.concat(Stream.suspend(() => examineAll(postponed))),
    Stream.runForEachWhile(
      Effect.fnUntraced(function* ({ candidate, found }) {
        if ("later" in found) {
          postponed.push({ ...candidate, examine: found.later })
          return true
        }
        const outcome = "reason" in found ? found : yield* keeper.keep(candidate, found)
        const result: Examined = {
          title: candidate.title,
          ...("reason" in outcome ? { skip: outcome } : { task: outcome }),
        }
        examined.push(result)
        yield* options.onExamined(result)
        if (result.task) {
          kept++
          failuresInARow = 0
        } else if (result.skip?.reason === "failsAfter" || result.skip?.reason === "needsModules") failuresInARow++
        return kept < options.limit && failuresInARow < MAX_FAILURES_IN_A_ROW
      }),
    ),
  )
  const reachedFirst = examined.some(({ skip }) => skip?.reason === "first")
  const mining: Mining = {
    kind: options.kind,
    examined,
    gaveUp: failuresInARow >= MAX_FAILURES_IN_A_ROW,
    isCutOff: reachedFirst && (yield* isShallow),
  }
  return mining
}, Effect.scoped)

/** Makes tasks of one kind: from commits, newest first, or from the functions of today's code. */
export const mine = Effect.fn("mine")(function* (options: MineOptions) {
  const commits = options.kind === "commit" ? yield* listCommits(options.commits) : undefined
  const tests = yield* findTests
  yield* prepare
  yield* options.onStart(tests.command, commits?.length)
  return commits
    ? yield* collect(commitCandidates(commits, tests, options), tests, options)
    : yield* collect(functionCandidates(tests), tests, options)
}, Effect.scoped)
