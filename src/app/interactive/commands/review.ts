import * as Effect from "effect/Effect"
import { notice } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { tagged } from "../../../domain/text.ts"
import { taskFor } from "../../review/findings.ts"
import { Interaction } from "../Interaction.ts"
import type { SlashCommand } from "../SlashCommand.ts"

export const review: SlashCommand = {
  summary: "Review the uncommitted changes, all since BASE, or one commit.",
  words: "[BASE | --commit REV]",
  afterVerdicts: true,
  givesWay: true,
  run: Effect.fnUntraced(
    function* (typed) {
      const { state, show, attach, moveOn } = yield* Interaction
      const usage = /^(?:--commit[ =]+(\S+)|([^\s-]\S*)|)$/.exec(typed)
      if (!usage) return yield* new SetupError({ message: "Usage: /review [BASE] or /review --commit REV" })
      const { formatReview, reviewChange } = yield* Effect.promise(() => import("../../review/review.ts"))
      moveOn()
      const result = yield* reviewChange({ commit: usage[1], base: usage[2] })
      const text = formatReview(result)
      yield* show({ type: "output", text })
      if (result.findings.length + result.vetoes.length === 0) return
      // "Fix them all" then needs no more words.
      attach(tagged("review", text))
      state.suggestions = result.findings.map(taskFor)
      if (result.findings.length > 0) yield* notice("Send a number to have that finding fixed.")
    },
    Effect.onInterrupt(() => notice("Interrupted.")),
  ),
}
