import * as Effect from "effect/Effect"
import { knowledgeInUse } from "../../agent/context/knowledge.ts"
import { emit } from "../../domain/Event.ts"
import { Settings } from "../../domain/Settings.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { importTree } from "../../learning/mine/trees.ts"
import { noteUntrustedChecks, runChecks } from "../../task/rules.ts"
import { mayRun, planTests } from "../../task/testPlan.ts"
import { compareWithStart, toTestRun } from "../../task/testRound.ts"
import { inCopy, runInCopy } from "../../task/tests/runInCopy.ts"
import type { Change } from "./change.ts"

// The facts of a review: the tests and the rules' checks. Both may write files, so they run in a copy.

const untested = (notTested: string) => ({ test: null, notTested })

const testChange = Effect.fnUntraced(function* (change: Change, snapshot: string, testCommand: string | undefined) {
  const plan = yield* planTests({ testCommand }, change.changedFiles)
  if (!plan) return untested((yield* Settings).tests ? "No test command is set or was found." : "Tests are turned off.")
  if (!(yield* mayRun(plan))) return untested(`\`${plan.command}\` was not allowed to run.`)
  yield* emit({ type: "testing", command: plan.command })
  const now = yield* runInCopy(snapshot, plan)
  const atStart = Effect.flatMap(importTree((yield* Workspace).root, change.from), (tree) => runInCopy(tree, plan))
  const mustPass = plan.source === "named" && now.exitCode !== 0
  const { test, notRun } = mustPass
    ? { test: toTestRun(now), notRun: undefined }
    : yield* compareWithStart(now, atStart)
  // A command that fails on both sides, and names no test, shows nothing about the change.
  const whyNot = notRun ?? (test.excused && !test.failures && `\`${plan.command}\` failed before the change too.`)
  yield* emit({ type: "test", ...test, ...(whyNot && { excused: undefined }) })
  return whyNot ? untested(whyNot) : { test, notTested: null }
})

export const checkChange = Effect.fn("checkChange")(function* (change: Change, testCommand: string | undefined) {
  const { root } = yield* Workspace
  const snapshot = yield* change.to ? importTree(root, change.to) : (yield* Snapshots).take
  const knowledge = yield* knowledgeInUse
  yield* noteUntrustedChecks(knowledge)
  const tested = yield* testChange(change, snapshot, testCommand)
  const brokenRules = knowledge.rules.some(({ check }) => check)
    ? yield* inCopy(snapshot, runChecks(knowledge.rules, change.changedFiles))
    : []
  return { ...tested, snapshot, knowledge, brokenRules }
})

export type Checks = Effect.Effect.Success<ReturnType<typeof checkChange>>
