import type * as Effect from "effect/Effect"
import type { SetupError } from "../../domain/errors.ts"
import { failedCases } from "../../task/testRound.ts"
import type { SuiteResult } from "../../task/tests/runSuite.ts"
import type { Scoring } from "../replay/Scoring.ts"
import type { MinedTask } from "./store.ts"
import type { TaskTrees } from "./trees.ts"

export const MAX_CODE_FILES = 20

/** Why a commit or a function makes no task, as the words that follow a count of them. */
export const reasons = {
  first: "had no parent",
  noTests: "changed no tests",
  noCode: "changed no code",
  tooLarge: `changed over ${MAX_CODE_FILES} files of code`,
  needsModules: "needed Go modules that are not on this machine",
  failsAfter: "failed their own tests",
  passesBefore: "had tests that pass without the change",
  flaky: "had flaky tests",
  untested: "had no test that fails without them",
  breaksLoading: "kept the code from compiling or loading when removed",
  hangs: "made the tests time out when removed",
  hasCopy: "had a copy elsewhere in the project or its dependencies",
  bridges: "resembled both a held-out task and one for learning",
} as const

export interface Skip {
  readonly reason: keyof typeof reasons
  /** What the tests said, or where the copy is. */
  readonly detail?: string
}

/** A skip that a run decided, with its first failure. */
export const skipAfter = (reason: Skip["reason"], run: SuiteResult): Skip => {
  const [first] = failedCases(run)
  return { reason, detail: first ? `${first.name}: ${first.message}` : (run.notRun ?? "") }
}

export interface Verified extends TaskTrees {
  readonly scoring: Scoring
}

/** What is left to do for a candidate that only a slow run can settle. It waits until all the others have been tried. */
export interface Postponed<R> {
  readonly later: Effect.Effect<Skip | Verified, SetupError, R>
}

/** A commit or a function that may make a task. `R` is what examining it needs. */
export interface Candidate<R> {
  readonly id: string
  readonly title: string
  readonly examine: Effect.Effect<Skip | Verified | Postponed<R>, SetupError, R>
  /** Words the task. `known` is the task as it was stored before. */
  readonly text: (known?: MinedTask) => Effect.Effect<string, SetupError, R>
}
