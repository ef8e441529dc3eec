import * as Effect from "effect/Effect"
import { type Estimate, formatEstimate } from "../../learning/replay/estimate.ts"
import { report } from "./output.ts"
import { askOnTerminal, isUserThere } from "./terminalUser.ts"

/** Shows the price on stderr, and says whether to go on. It asks only on a terminal, so that scripts never wait. */
export const confirmEstimate = Effect.fnUntraced(function* (estimate: Estimate) {
  if (estimate.replays === 0) return true
  yield* report(formatEstimate(estimate))
  return !isUserThere() || /^y(es)?$/i.test((yield* askOnTerminal("Go on? [y/N] ")).trim())
})
