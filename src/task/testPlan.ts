import * as Effect from "effect/Effect"
import { Approver } from "../agent/tools/Approver.ts"
import { relative } from "../domain/path.ts"
import { offersShell, Settings } from "../domain/Settings.ts"
import type { Task } from "../domain/Task.ts"
import { Sandbox } from "../host/sandbox/Sandbox.ts"
import { detectTests, type Tests } from "../host/tests/detect.ts"
import { Workspace } from "../host/Workspace.ts"

/** The tests of a task. Those that it `named` have to pass; the others must not get worse. */
export interface TestPlan extends Tests {
  readonly source: "named" | "config" | "detected"
}

/** Chooses a task's tests: those that it names, else the config's, else those of the packages that changed. */
export const planTests = Effect.fnUntraced(function* (
  task: Pick<Task, "testCommand" | "projectTests">,
  changedPaths: ReadonlyArray<string> = [],
) {
  const { tests, test_command, test_directory } = yield* Settings
  const { root, directory } = yield* Workspace
  const here = relative(root, directory)
  const plan = (source: TestPlan["source"], found: Tests | undefined): TestPlan | undefined =>
    found && { ...found, source }

  if (task.testCommand) return plan("named", { command: task.testCommand, directory: here })
  if (task.projectTests) return plan("config", task.projectTests)
  if (!tests || test_command === "") return undefined
  if (test_command) return plan("config", { command: test_command, directory: test_directory ?? here })
  return plan("detected", detectTests(root, directory, changedPaths))
})

/** The command, with its folder if that is not `here`. Both folders are from the project's root. */
export const describeTests = ({ command, directory }: Tests, here: string): string => {
  const steps = relative(`/${here}`, `/${directory}`)
  return steps ? `${command} (in ${steps})` : command
}

/** A detected command is the repository's and not the user's, so it gets no right that the agent lacks. */
export const mayRun = Effect.fnUntraced(function* ({ command, source }: TestPlan) {
  if (source !== "detected") return true
  if (!offersShell(yield* Settings)) return false
  const sandbox = yield* (yield* Sandbox).state
  if (sandbox.on) return true
  const approval = (yield* Approver).approve({ action: "run", subject: command, reason: sandbox.why })
  return yield* Effect.catchTag(approval, "Refused", () => Effect.succeed(false))
})
