import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { runnerItself } from "../../host/tests/runner.ts"
import { Workspace } from "../../host/Workspace.ts"
import { planTests } from "../../task/testPlan.ts"

export type { Tests }

/** The runner of the project's tests. Mining needs them even where tasks are set to run none. */
export const findTests = Effect.gen(function* () {
  const plan = yield* Effect.updateService(planTests({}), Settings, (settings) => ({ ...settings, tests: true }))
  if (plan) return runnerItself((yield* Workspace).root, plan)
  return yield* new SetupError({ message: 'Could not tell how this project is tested. Say so with --test "CMD".' })
})
