import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { allowedByRules } from "../../host/commandRules.ts"
import type { Secrets } from "../../host/Secrets.ts"
import { type ApprovalRequest, User } from "../../host/User.ts"
import { journal } from "../../storage/records.ts"
import type { Storage } from "../../storage/Storage.ts"

const savedRules = journal("approvals.jsonl", Schema.Struct({ action: Schema.String, subject: Schema.String }))

const byRuleOrUser = Effect.gen(function* () {
  const { allow } = (yield* Settings).sandbox
  const storage = yield* Effect.context<Storage | Secrets>()
  const oneQuestionAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const approve = Effect.fn("Approver.approve")(function* (request: ApprovalRequest) {
    const saved = (yield* savedRules.read)
      .filter(({ action }) => action === request.action)
      .map(({ subject }) => subject)
    if (saved.includes(request.subject)) return true
    // Only the config's rules match by their first words: "always" for `git push` says nothing of `--force`.
    if (request.action === "run" && allowedByRules(request.subject, allow)) return true
    const user = yield* Effect.serviceOption(User)
    const answer = Option.isSome(user) ? yield* user.value.approve(request) : "deny"
    if (answer === "always") yield* savedRules.append(request)
    return answer !== "deny"
  })
  return Approver.of({ approve: (request) => approve(request).pipe(Effect.provide(storage), oneQuestionAtATime) })
})

/** Decides on anything beyond the safe defaults. */
export class Approver extends Context.Tag("loop/Approver")<
  Approver,
  { readonly approve: (request: ApprovalRequest) => Effect.Effect<boolean, SetupError> }
>() {
  /** A rule, else the user's answer, else no. */
  static readonly layer = Layer.effect(Approver, byRuleOrUser)
  static readonly always = (answer: boolean) => Layer.succeed(Approver, { approve: () => Effect.succeed(answer) })
}
