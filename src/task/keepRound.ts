import * as Effect from "effect/Effect"
import { Conversation } from "../agent/context/Conversation.ts"
import type { Round } from "../domain/Episode.ts"
import { notice } from "../domain/Event.ts"
import { paragraphs } from "../domain/text.ts"
import { bestRound, testsFailed } from "./assess.ts"
import type { OpenRound, RunningTask } from "./RunningTask.ts"
import { listFiles } from "./undo/steps.ts"

/** A judge's scores of the same work differ by about a point. */
const CLEAR_MARGIN = 2

const testsPassed = (round: Pick<Round, "test">) => round.test !== null && !testsFailed(round)

/** By its tests first, then by its vetoes, then by a clear margin in the score. */
const isClearlyBetter = (earlier: Round, last: Round | OpenRound): boolean => {
  if (testsFailed(earlier) !== testsFailed(last) && last.test !== null) return testsFailed(last)
  // Work that was cut short has no verdict, so only tests that passed before can speak against it.
  if (!("verdict" in last)) return testsPassed(earlier) && !testsPassed(last)
  if (earlier.vetoes.length !== last.vetoes.length) return earlier.vetoes.length < last.vetoes.length
  return earlier.verdict !== null && last.verdict !== null && earlier.verdict.score - last.verdict.score >= CLEAR_MARGIN
}

/**
 * The round whose files should be left: the last, unless one since the user last changed the task is clearly better.
 * There is none if the last was cut short and its work stays.
 */
export const roundToKeep = ({ rounds, unfinished, steeredAt = 0 }: RunningTask): Round | undefined => {
  const cutShort = unfinished?.actions.length || unfinished?.test ? unfinished : undefined
  const last = rounds.at(-1)
  const best = bestRound(rounds.slice(steeredAt))
  if (best && last && !last.passed && isClearlyBetter(best, cutShort ?? last)) return best
  return cutShort ? undefined : last
}

/** Puts the agent's changes back to a snapshot of this task, such as "round 1". It tells the user and the agent. */
export const goBack = Effect.fn("goBack")(function* (running: RunningTask, snapshot: string, where: string) {
  const { reverted, left } = yield* running.files.goBackTo(snapshot)
  if (reverted.length + left.length === 0) return
  const back = reverted.length > 0 && `Put back as of ${where}: ${listFiles(reverted)}.`
  const stay = (who: string) =>
    left.length > 0 && `Left as they are, as ${who} may have changed them: ${listFiles(left)}.`
  yield* notice([back, stay("you"), back && "`loop rewind` lists the later versions."].filter(Boolean).join(" "))
  const conversation = yield* Conversation
  if (conversation.id === running.session)
    yield* conversation.leaveNote(paragraphs(`loop took back your changes since ${where}.`, back, stay("the user")))
})
