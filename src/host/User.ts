import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ApprovalRequest } from "../domain/public.ts"

export type { ApprovalRequest }

/** `refusal` is a no in the user's own words, such as "no, use pnpm". */
export type ApprovalAnswer = "once" | "always" | "deny" | { readonly refusal: string }

export interface UserService {
  readonly approve: (request: ApprovalRequest) => Effect.Effect<ApprovalAnswer>
  /** A free-form answer. `choices` are offered, not enforced. */
  readonly ask: (question: string, choices?: ReadonlyArray<string>) => Effect.Effect<string>
}

/** Someone to ask. Each front end provides its own; where nobody is there, none is provided. */
export class User extends Context.Tag("loop/User")<User, UserService>() {}
