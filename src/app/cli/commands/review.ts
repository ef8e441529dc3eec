import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Conversation } from "../../../agent/context/Conversation.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { formatSpend } from "../../../domain/Usage.ts"
import { User } from "../../../host/User.ts"
import { hostLayer, outsideLayer, projectLayer, userAgentLayer, warnOfConfig } from "../../../layers.ts"
import { Models } from "../../../model/Models.ts"
import { runTask } from "../../../task/runTask.ts"
import { type Finding, severities, taskFor } from "../../review/findings.ts"
import { formatReview, reviewChange } from "../../review/review.ts"
import { type Parsed, type reviewFlags, testFlagOf } from "../flags.ts"
import { print, printJson, report } from "../output.ts"
import { askOnTerminal, isUserThere, lineUser } from "../terminalUser.ts"

const levels: ReadonlyArray<string> = [...severities, "never"]

/** On a terminal, a finding can be taken up at once. That is an ordinary task, which `loop undo` reverts. */
const offerToFix = Effect.fnUntraced(function* (findings: ReadonlyArray<Finding>, testCommand: string | undefined) {
  const answer = yield* askOnTerminal("\nNumbers to fix, or Enter to leave: ")
  const numbers = answer.split(/[\s,]+/).map(Number)
  const chosen = findings.filter((_, index) => numbers.includes(index + 1))
  if (chosen.length === 0) return undefined
  const task = { text: chosen.map(taskFor).join("\n\n"), success: [], failure: [], testCommand }
  return (yield* Effect.provide(runTask(task), Layer.merge(userAgentLayer, Conversation.saved()))).result.exitCode
})

export const run = (flags: Parsed<typeof reviewFlags>) =>
  Effect.gen(function* () {
    const { base, commit, failOn: level } = flags
    const test = testFlagOf(flags)
    yield* warnOfConfig

    const review = yield* reviewChange({ base, commit }, test).pipe(
      Effect.provide(Layer.fresh(Layer.merge(hostLayer, Models.layer))),
    )
    const fails = review.findings.some(({ severity }) => levels.indexOf(severity) <= levels.indexOf(level))
    const exitCode = level !== "never" && (fails || review.vetoes.length > 0) ? exitCodes.failed : exitCodes.passed
    if (flags.json) return yield* Effect.as(printJson({ ...review, exitCode }), exitCode)

    yield* print(formatReview(review))
    if (review.files.length > 0) yield* report(formatSpend(review.usage, review.cost), "dim")
    const mayFix = review.findings.length > 0 && isUserThere() && process.stdout.isTTY
    return (mayFix ? yield* offerToFix(review.findings, test) : undefined) ?? exitCode
  }).pipe(
    Effect.provide(
      outsideLayer({ yes: flags.yes }).pipe(
        Layer.provideMerge(projectLayer(flags.directory, flags.overrides)),
        Layer.provideMerge(isUserThere() ? Layer.succeed(User, lineUser(askOnTerminal)) : Layer.empty),
      ),
    ),
  )
