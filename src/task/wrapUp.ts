import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Episode, Round } from "../domain/Episode.ts"
import { notice } from "../domain/Event.ts"
import { Settings } from "../domain/Settings.ts"
import type { TaskResult } from "../domain/Task.ts"
import { Secrets } from "../host/Secrets.ts"
import { Shell } from "../host/shell/Shell.ts"
import { Snapshots } from "../host/snapshots/Snapshots.ts"
import { Meter } from "../model/Meter.ts"
import type { ModelFailure } from "../model/Models.ts"
import type { TaskChanges } from "../storage/changes.ts"
import { testsVerdict } from "./assess.ts"
import { type Conclusion, conclude, concludeFailure } from "./conclude.ts"
import { goBack, roundToKeep } from "./keepRound.ts"
import { type RunningTask, releaseFiles } from "./RunningTask.ts"
import { recordEpisode } from "./recordEpisode.ts"
import { describeGitChanges } from "./undo/gitChanges.ts"
import { listFiles } from "./undo/steps.ts"

export interface TaskOutcome {
  readonly result: TaskResult
  /** Undefined where there is nothing to learn from: with no judge, or when the agent never got to work. */
  readonly episode: Episode | undefined
  /** The round whose files were kept. */
  readonly kept?: Round | undefined
  readonly changes?: TaskChanges | undefined
}

/** Every round, with one that was cut short closed as a failure. */
const allRounds = Effect.fnUntraced(function* (
  { rounds, unfinished, files }: RunningTask,
  { status, reason }: Conclusion,
) {
  if (!unfinished) return rounds
  const snapshot = yield* files.current
  const cutShort: Round = { ...unfinished, snapshot, verdict: null, vetoes: [reason ?? status], passed: false }
  return [...rounds, cutShort]
})

/** Leaves the kept round's files in place, and records the task if there is something to learn from. */
const settle = Effect.fnUntraced(function* (running: RunningTask, conclusion: Conclusion, kept: Round | undefined) {
  const shell = yield* Shell
  const snapshots = yield* Snapshots
  // Once the files are released, what runs in the shell is the next task's.
  if (!running.changes) yield* shell.stopAll
  const rounds = yield* allRounds(running, conclusion)
  if (kept && kept !== rounds.at(-1)) {
    const number = rounds.indexOf(kept) + 1
    yield* notice(`Round ${number} was the best, so its files are kept.`)
    yield* goBack(running, kept.snapshot, `round ${number}`)
  }
  const changes = yield* releaseFiles(running)
  if (changes.git?.length) yield* notice(`In git, the task ${listFiles(describeGitChanges(changes.git))}.`)
  yield* snapshots.tidy

  const { status } = conclusion
  const hasOutcome = (yield* Settings).judge && (running.rounds.length > 0 || status === "limit")
  return hasOutcome ? yield* recordEpisode(running, { status, rounds, kept, changes }) : undefined
})

const resultOf = Effect.fnUntraced(function* (running: RunningTask, conclusion: Conclusion, kept: Round | undefined) {
  const { mask } = yield* Secrets
  const meter = yield* Meter
  const gitChanges = describeGitChanges(running.changes?.git ?? [])
  const result: TaskResult = {
    status: conclusion.status,
    output: mask(kept?.answer ?? running.unfinished?.answer ?? ""),
    score: kept?.verdict?.score ?? null,
    tests: testsVerdict((kept ?? running.unfinished)?.test ?? null),
    rounds: running.rounds.length + (running.unfinished ? 1 : 0),
    filesChanged: running.changes?.paths ?? [],
    ...(gitChanges.length > 0 && { gitChanges }),
    ...(running.pickedAttempt && { pickedAttempt: running.pickedAttempt }),
    ...(running.escalation?.afterRound && { escalatedTo: running.model }),
    generation: running.knowledge.generation,
    session: running.session,
    branch: null,
    ...meter.totals(),
    reason: conclusion.reason,
    exitCode: conclusion.exitCode,
  }
  return result
})

/** From how the rounds ended to the task's outcome. It cannot fail: trouble here becomes the result. */
export const wrapUp = Effect.fn("wrapUp")(function* (running: RunningTask, ending: Exit.Exit<void, ModelFailure>) {
  const best = roundToKeep(running)
  const conclusion = conclude(ending, best, (yield* Settings).convergence_threshold)
  // After an error or an interrupt the files stay as they are: the user decides what the last work is worth.
  const brokeOff = conclusion.status === "error" || conclusion.status === "interrupted"
  const inPlace = running.unfinished ? undefined : running.rounds.at(-1)
  const kept = brokeOff ? inPlace : best

  const settled = yield* Effect.exit(settle(running, conclusion, kept))
  const final = Exit.isFailure(settled) && !brokeOff ? concludeFailure(settled.cause) : conclusion
  const outcome: TaskOutcome = {
    result: yield* resultOf(running, final, kept),
    episode: Exit.getOrElse(settled, () => undefined),
    kept,
    changes: running.changes,
  }
  return outcome
})
