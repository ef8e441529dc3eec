import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { SetupError } from "../../domain/errors.ts"
import type { NetworkAccess } from "../../host/sandbox/network/permits.ts"
import type { ApprovalRequest } from "../../host/User.ts"
import { Approver } from "./Approver.ts"
import { ToolError } from "./Tool.ts"

/** Fails with a message for the model unless the request is allowed. */
export const requireApproval = Effect.fnUntraced(function* (request: ApprovalRequest) {
  const deny = (why: string) => new ToolError({ message: `Denied: ${request.reason} ${why}`, denied: true })
  const isAllowed = yield* Effect.catchTag((yield* Approver).approve(request), "Refused", ({ words }) =>
    deny(`The user refused, and said: ${words}`),
  )
  if (!isAllowed) return yield* deny("That needs the user's approval, which was not given. Do not work around it.")
})

/** For `Shell.run`: lets a command ask for hosts and ports, where there is someone to decide. */
export const networkAccess: Effect.Effect<NetworkAccess, SetupError> = Effect.gen(function* () {
  const approver = Option.getOrUndefined(yield* Effect.serviceOption(Approver))
  if (!approver) return { saved: [] }
  const { saved, canAsk } = yield* approver.connections ?? Effect.succeed({ saved: [], canAsk: true })
  const ask: NetworkAccess["ask"] = (request) =>
    Effect.match(approver.approve(request), {
      onSuccess: (allowed) => ({ allowed }),
      onFailure: (error) => ({ allowed: false, words: error._tag === "Refused" ? error.words : undefined }),
    })
  return canAsk ? { saved, ask } : { saved }
})
