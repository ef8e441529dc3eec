import * as Effect from "effect/Effect"
import type { ApprovalRequest } from "../../host/User.ts"
import { Approver } from "./Approver.ts"
import { ToolError } from "./Tool.ts"

export const requireApproval = Effect.fnUntraced(function* (request: ApprovalRequest) {
  if (yield* (yield* Approver).approve(request)) return
  const message = `Denied: ${request.reason} That needs the user's approval, which was not given. Do not work around it.`
  return yield* new ToolError({ message, denied: true })
})
