import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import { provideDefaults } from "../../domain/services.ts"
import { allowedByRules, prefixOf } from "../../host/commandRules.ts"
import { Secrets } from "../../host/Secrets.ts"
import { type ApprovalRequest, User } from "../../host/User.ts"
import { journal } from "../../storage/records.ts"
import { Storage } from "../../storage/Storage.ts"

const savedRules = journal(
  "approvals.jsonl",
  Schema.Struct({
    action: Schema.String,
    subject: Schema.String,
    /** The first words of the commands that it covers. Without it, a rule is for the subject alone. */
    prefix: Schema.optional(Schema.String),
  }),
)

/** The user said no, and why. */
export class Refused extends Data.TaggedError("Refused")<{ readonly words: string }> {}

const byRuleOrUser = Effect.gen(function* () {
  const { allow } = (yield* Settings).sandbox
  const storage = Context.pick(Storage, Secrets)(yield* Effect.context<Storage | Secrets>())
  const oneQuestionAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const approve = Effect.fn("Approver.approve")(function* (request: ApprovalRequest) {
    const { action, subject } = request
    const saved = (yield* savedRules.read).filter((rule) => rule.action === action)
    if (saved.some((rule) => rule.subject === subject)) return true
    if (action === "run" && allowedByRules(subject, [...allow, ...saved.flatMap((rule) => rule.prefix ?? [])]))
      return true
    const user = yield* Effect.serviceOption(User)
    if (Option.isNone(user)) return false
    const prefix = action === "run" ? prefixOf(subject) : undefined
    const answer = yield* user.value.approve(prefix ? { ...request, prefix } : request)
    if (typeof answer === "object") return yield* new Refused({ words: answer.refusal })
    if (answer === "always") yield* savedRules.append({ action, subject, prefix })
    return answer !== "deny"
  })
  const connections = Effect.gen(function* () {
    const saved = (yield* savedRules.read).filter(({ action }) => action === "connect").map(({ subject }) => subject)
    return { saved, canAsk: Option.isSome(yield* Effect.serviceOption(User)) }
  })
  return Approver.of({
    approve: (request) => approve(request).pipe(provideDefaults(storage), oneQuestionAtATime),
    connections: connections.pipe(provideDefaults(storage)),
  })
})

export interface ApproverService {
  readonly approve: (request: ApprovalRequest) => Effect.Effect<boolean, SetupError | Refused>
  /** The hosts and ports that are always allowed, and whether others could be. Without it, each is asked for. */
  readonly connections?: Effect.Effect<{ readonly saved: ReadonlyArray<string>; readonly canAsk: boolean }, SetupError>
}

/** Decides on anything beyond the safe defaults. */
export class Approver extends Context.Tag("loop/Approver")<Approver, ApproverService>() {
  /** A rule, else the user's answer, else no. */
  static readonly layer = Layer.effect(Approver, byRuleOrUser)
  static readonly always = (answer: boolean) =>
    Layer.succeed(Approver, {
      approve: () => Effect.succeed(answer),
      connections: Effect.succeed({ saved: [], canAsk: answer }),
    })
}
