import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Conversation } from "../../../agent/context/Conversation.ts"
import { notice } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { formatSpend } from "../../../domain/Usage.ts"
import { User } from "../../../host/User.ts"
import { hostLayer, LoadedConfig, outsideLayer, projectLayer, userAgentLayer } from "../../../layers.ts"
import { Models } from "../../../model/Models.ts"
import { runTask } from "../../../task/runTask.ts"
import { type Finding, severities, taskFor } from "../../review/findings.ts"
import { defineCommand } from "../Command.ts"
import { commonFlags, limitFlags, modelFlags, taskFlags } from "../flags.ts"
import { print, printJson, report } from "../output.ts"
import { askOnTerminal, isUserThere, lineUser } from "../terminalUser.ts"

const { "judge-model": _judge, "reflection-model": _reflection, ...ownModelFlags } = modelFlags
const { threshold: _threshold, ...ownLimitFlags } = limitFlags
const { test, tools, sandbox, network, yes } = taskFlags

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

export const command = defineCommand({
  summary: "Review the uncommitted changes, all since BASE, a range A..B, or one commit. It changes nothing.",
  words: "[BASE]",
  flags: {
    ...commonFlags,
    commit: { value: "REV", help: "Review this commit alone." },
    "fail-on": { value: levels.join("|"), help: "Exit with 1 for a finding this severe or worse. Default: medium." },
    ...ownModelFlags,
    ...ownLimitFlags,
    test: { ...test, help: "It has to pass. Default: the project's tests, which must not get worse." },
    "no-test": taskFlags["no-test"],
    tools,
    sandbox,
    network,
    yes,
  },
  run: ({ flags, words, directory, overrides }) =>
    Effect.gen(function* () {
      const level = (flags["fail-on"] ?? "medium").toLowerCase()
      if (!levels.includes(level)) return yield* new SetupError({ message: `--fail-on takes ${levels.join(", ")}.` })
      if (words.length > 1) return yield* new SetupError({ message: "Give one base, as in: loop review main" })
      const { warning } = yield* LoadedConfig
      if (warning) yield* notice(warning)

      const { formatReview, reviewChange } = yield* Effect.promise(() => import("../../review/review.ts"))
      const review = yield* reviewChange({ base: words[0], commit: flags.commit }, flags.test).pipe(
        Effect.provide(Layer.fresh(Layer.merge(hostLayer, Models.layer))),
      )
      const fails = review.findings.some(({ severity }) => levels.indexOf(severity) <= levels.indexOf(level))
      const exitCode = level !== "never" && (fails || review.vetoes.length > 0) ? exitCodes.failed : exitCodes.passed
      if (flags.json) return yield* Effect.as(printJson({ ...review, exitCode }), exitCode)

      yield* print(formatReview(review))
      if (review.files.length > 0) yield* report(formatSpend(review.usage, review.cost), "dim")
      const mayFix = review.findings.length > 0 && isUserThere() && process.stdout.isTTY
      return (mayFix ? yield* offerToFix(review.findings, flags.test) : undefined) ?? exitCode
    }).pipe(
      Effect.provide(
        outsideLayer({ yes: flags.yes ?? false }).pipe(
          Layer.provideMerge(projectLayer(directory, overrides)),
          Layer.provideMerge(isUserThere() ? Layer.succeed(User, lineUser(askOnTerminal)) : Layer.empty),
        ),
      ),
    ),
})
