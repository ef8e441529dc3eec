import * as Effect from "effect/Effect"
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
