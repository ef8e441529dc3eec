import * as Effect from "effect/Effect"
import { knowledgeInUse } from "../../agent/context/knowledge.ts"
import { emit } from "../../domain/Event.ts"
import type { TestRun } from "../../domain/public.ts"
import { Settings } from "../../domain/Settings.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace } from "../../host/Workspace.ts"
import { importTree } from "../../learning/mine/trees.ts"
import { noteUntrustedChecks, runChecks } from "../../task/rules.ts"
import { mayRun, planTests } from "../../task/testPlan.ts"
import { toTestRun } from "../../task/testRound.ts"
import { newFailures } from "../../task/tests/baseline.ts"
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
  const isCompared = now.exitCode !== 0 && plan.source !== "named"
  const brought = isCompared
    ? newFailures(now, yield* runInCopy(yield* importTree((yield* Workspace).root, change.from), plan))
    : undefined
  const excused = brought?.length === 0
  const run = toTestRun(now, brought)
  // A command that fails on both sides, and names no test, shows nothing about the change.
  const opaque = excused && !run.failures ? `\`${plan.command}\` failed before the change too.` : undefined
  const whyNot = excused || now.exitCode === 0 ? (now.notRun ?? opaque) : undefined
  const test: TestRun = { ...run, ...(excused && !whyNot && { excused }) }
  yield* emit({ type: "test", ...test })
  return whyNot ? untested(whyNot) : { test, notTested: null }
})

export const gatherEvidence = Effect.fn("gatherEvidence")(function* (change: Change, testCommand: string | undefined) {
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

export type Evidence = Effect.Effect.Success<ReturnType<typeof gatherEvidence>>
