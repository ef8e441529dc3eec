import * as Cause from "effect/Cause"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import type { Round } from "../domain/Episode.ts"
import { exitCodes, type Status, type TaskResult } from "../domain/Task.ts"
import { noUsage } from "../domain/Usage.ts"
import type { ModelFailure } from "../model/Models.ts"

export interface Conclusion {
  readonly status: Status
  readonly reason: string | null
  readonly exitCode: number
}

const ended = (status: Status, reason: string | null = null): Conclusion => ({
  status,
  reason,
  exitCode: exitCodes[status],
})

export const concludeFailure = (cause: Cause.Cause<ModelFailure>): Conclusion => {
  const failure = Option.getOrUndefined(Cause.failureOption(cause))
  if (!failure) return Cause.isDie(cause) ? ended("error", Cause.pretty(cause)) : ended("interrupted", "Interrupted.")
  if (failure._tag === "SetupError") return { ...ended("error", failure.message), exitCode: exitCodes.setup }
  return ended(failure._tag === "LimitReached" ? "limit" : "error", failure.message)
}

/** How a task ended, from how its rounds stopped and the round that is kept. */
export const conclude = (
  exit: Exit.Exit<unknown, ModelFailure>,
  kept: Round | undefined,
  threshold: number,
): Conclusion => {
  if (Exit.isFailure(exit)) return concludeFailure(exit.cause)
  if (kept?.passed) return ended("passed")
  if (kept?.vetoes.length) return ended("failed", kept.vetoes.join(" "))
  if (kept?.verdict && kept.verdict.score < threshold)
    return ended("failed", `The score of ${kept.verdict.score} is under the pass mark of ${threshold}.`)
  // Nothing has checked the work, and part of it was refused: a script must not take that for success.
  if (kept?.actions.some(({ denied }) => denied))
    return ended("failed", "A tool call was denied. Allow it with --yes or a rule.")
  return ended("finished")
}

/** For a task that never began. */
export const resultWithoutWork = (conclusion: Conclusion): TaskResult => ({
  status: conclusion.status,
  output: "",
  score: null,
  tests: null,
  rounds: 0,
  turns: 0,
  filesChanged: [],
  generation: 0,
  session: null,
  branch: null,
  usage: noUsage,
  cost: 0,
  reason: conclusion.reason,
  exitCode: conclusion.exitCode,
})
