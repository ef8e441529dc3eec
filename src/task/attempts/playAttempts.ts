import { FileSystem } from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Order from "effect/Order"
import { Conversation } from "../../agent/context/Conversation.ts"
import type { Round } from "../../domain/Episode.ts"
import { emit, notice } from "../../domain/Event.ts"
import { join } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import { plural } from "../../domain/text.ts"
import { orSetupError } from "../../host/files.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { testsFailed } from "../assess.ts"
import { concludeFailure } from "../conclude.ts"
import { conflictReason, planMerge } from "../isolate/merge.ts"
import type { PlayedRound, RunningTask } from "../RunningTask.ts"
import { startsInText } from "../text/toolMode.ts"
import { listFiles } from "../undo/steps.ts"
import { type Attempt, makeAttempter, type PlayRound } from "./attempt.ts"

// `--attempts`: a task's first round is played several times, each in a copy, and the best is merged.

/** A run that failed and names no test, as when nothing compiles, is worse than any that does. */
const failingTests = ({ test }: Round): number =>
  !test || test.exitCode === 0 ? 0 : (test.failures?.length ?? Number.POSITIVE_INFINITY)

const lowest = (measure: (attempt: Attempt) => number | boolean) =>
  Order.mapInput(Order.number, (attempt: Attempt) => Number(measure(attempt)))

const lowestInRound = (measure: (round: Round) => number | boolean) =>
  lowest(({ exit }) => Exit.isSuccess(exit) && measure(exit.value.round))

/** The best first. Doing nothing breaks no test, so an attempt that did something comes before the tests are compared. */
const byMerit = Order.combineAll([
  lowest(({ exit }) => Exit.isFailure(exit)),
  lowestInRound(({ passed }) => !passed),
  lowest(({ changes }) => changes.length === 0),
  lowestInRound(testsFailed),
  lowestInRound(failingTests),
  lowestInRound(({ vetoes }) => vetoes.length),
  lowestInRound(({ verdict }) => -(verdict?.score ?? 0)),
  lowest(({ number }) => number),
])

const bestOf = (attempts: ReadonlyArray<Attempt>): Attempt | undefined => attempts.toSorted(byMerit)[0]

/**
 * With no veto, no failing test and no score to beat, another attempt could only do as well. A named command vetoes
 * every failure that any work could fix, so those that it lets stand do not count.
 */
const isUnbeatable = ({ task }: RunningTask, { exit }: Attempt) =>
  Exit.exists(
    exit,
    ({ round }) =>
      round.vetoes.length === 0 && !round.verdict && (failingTests(round) === 0 || task.testCommand !== undefined),
  )

const describeTests = (round: Round): string => {
  if (!round.test) return "not tested"
  const failing = round.test.failures ? `${plural(round.test.failures.length, "test")} failing` : "the tests fail"
  return round.test.exitCode === 0 ? "the tests pass" : `${failing}${round.test.excused ? " as before" : ""}`
}

const describe = ({ exit, changes }: Attempt): string => {
  if (Exit.isFailure(exit)) return `was cut short. ${concludeFailure(exit.cause).reason}`
  const { round } = exit.value
  const score = round.verdict ? `, score ${round.verdict.score}/10` : ""
  return `${round.passed ? "passed" : "did not pass"}: ${plural(changes.length, "file")} changed, ${describeTests(round)}${score}.`
}

/** Keeps work that is not merged, as its copy is gone. Gives the sentence that says where it is. */
const saveAsPatch = Effect.fnUntraced(function* ({ files }: RunningTask, { end }: Attempt) {
  const folder = join((yield* Workspace).state, "patches")
  const path = join(folder, `${files.id}.patch`)
  yield* (yield* FileSystem).makeDirectory(folder, { recursive: true }).pipe(orSetupError("Could not save a patch"))
  yield* (yield* Snapshots).git(["diff-tree", "-r", "--patch", "--binary", `--output=${path}`, yield* files.start, end])
  return `It is kept as a patch, for \`git apply --reject\`: ${path}`
})

/** Work that nothing has checked stays out of the user's files. */
const setAside = Effect.fnUntraced(function* (running: RunningTask, best: Attempt | undefined) {
  if (!best) return
  yield* best.adopt
  running.unfinished = { answer: "", actions: [], ...best.running.unfinished, test: null }
  if (best.changes.length === 0) return
  yield* notice(`The work of attempt ${best.number} was not merged. ${yield* saveAsPatch(running, best)}`)
  yield* (yield* Conversation).leaveNote("Your last task was cut short, and none of its changes are in the files.")
})

/** Brings an attempt's changes into the task's files, all or none. Gives the reason if it cannot. */
const merge = Effect.fnUntraced(function* (running: RunningTask, attempt: Attempt) {
  if (attempt.changes.length === 0) return undefined
  yield* running.files.storeOthersChanges
  const { merged, conflicts } = yield* planMerge(attempt.changes)
  const inTheWay = conflicts.length > 0 ? conflicts : yield* running.files.bringIn(merged)
  return inTheWay.length > 0 ? `${conflictReason(inTheWay)} ${yield* saveAsPatch(running, attempt)}` : undefined
})

/** Makes the picked attempt's round the task's first. */
const mergePicked = Effect.fnUntraced(function* (running: RunningTask, attempt: Attempt, played: PlayedRound) {
  yield* notice(`Attempt ${attempt.number} is picked.`)
  yield* attempt.adopt
  running.pickedAttempt = attempt.number
  if (played.round.answer) yield* emit({ type: "text", delta: (yield* Secrets).mask(played.round.answer) })
  if (played.round.test) yield* emit({ type: "test", ...played.round.test })
  if (attempt.unsaved.length > 0)
    yield* notice(`Its changes to ${listFiles(attempt.unsaved)} are left out, as those files are secret or too large.`)

  const refusal = yield* merge(running, attempt).pipe(
    Effect.tapError(() => Effect.ignore(Effect.flatMap(saveAsPatch(running, attempt), notice))),
  )
  const round: Round = refusal
    ? { ...played.round, vetoes: [...played.round.vetoes, refusal], passed: false }
    : { ...played.round, snapshot: yield* running.files.current }
  running.rounds.push(round)
  return { ...played, round, maxRounds: refusal ? 0 : played.maxRounds } satisfies PlayedRound
})

/** Plays the first round `attempts` times. It fails only if no attempt got to the end of its round. */
export const playAttempts = Effect.fn("playAttempts")(function* <R>(running: RunningTask, play: PlayRound<R>) {
  const { attempts: count } = yield* Settings
  const attempt = yield* makeAttempter(running, play)
  // The server of a small model answers one request at a time, so nothing is gained by starting all at once.
  const inTurn = yield* startsInText
  yield* notice(`Making ${inTurn ? `up to ${count} attempts, one after another` : `${count} attempts side by side`}.`)

  const ended: Array<Attempt> = []
  const onEnd = (each: Attempt) => {
    ended.push(each)
    return Exit.isInterrupted(each.exit) ? Effect.void : notice(`Attempt ${each.number} ${describe(each)}`)
  }
  const start = (number: number) =>
    inTurn && ended.some((each) => isUnbeatable(running, each)) ? Effect.void : attempt(number, onEnd)

  return yield* Effect.uninterruptibleMask((restore) =>
    Effect.gen(function* () {
      yield* restore(Effect.forEach(Arr.range(1, count), start, { concurrency: inTurn ? 1 : count })).pipe(
        Effect.onError(() => Effect.ignore(setAside(running, bestOf(ended)))),
      )
      const best = yield* Effect.orDie(Effect.fromNullable(bestOf(ended)))
      const played = yield* Effect.onError(best.exit, () => Effect.ignore(setAside(running, best)))
      return yield* mergePicked(running, best, played)
    }),
  )
})
