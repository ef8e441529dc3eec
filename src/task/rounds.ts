import * as Effect from "effect/Effect"
import { Agent } from "../agent/Agent.ts"
import { Conversation } from "../agent/context/Conversation.ts"
import type { Round } from "../domain/Episode.ts"
import { emit, notice } from "../domain/Event.ts"
import type { UserMessage } from "../domain/Message.ts"
import { Settings, type SettingsValue } from "../domain/Settings.ts"
import type { Task } from "../domain/Task.ts"
import { Shell } from "../host/shell/Shell.ts"
import { Snapshots } from "../host/snapshots/Snapshots.ts"
import { type Attempt, type OpenRound, releaseFiles, type Tester } from "./Attempt.ts"
import { hasCriteria, hasStalled, outcomeOf } from "./assess.ts"
import { Judge } from "./judge/Judge.ts"
import { feedbackPrompt, openingPrompt, steered } from "./prompts.ts"

const DEFAULT_ROUNDS = 5

/** Another round needs someone to say what was wrong with the last. */
const maxRoundsFor = (task: Task, { judge, max_iterations }: SettingsValue): number => {
  if (!judge && !task.testCommand) return 1
  return max_iterations ?? (task.testCommand || hasCriteria(task) ? DEFAULT_ROUNDS : 1)
}

/** The agent takes turns until it has an answer. Gives a snapshot of the files as it left them. */
const work = Effect.fnUntraced(function* (attempt: Attempt, round: OpenRound, prompt: UserMessage) {
  const agent = yield* Agent
  const shell = yield* Shell
  round.answer = yield* agent.run({
    conversation: yield* Conversation,
    system: attempt.system,
    prompt,
    beforeChange: attempt.files.beforeChange,
    onResult: (call, { text, failed = false, denied, assisted = false }) => {
      round.actions.push({ tool: call.name, arguments: call.arguments, result: text, failed, denied })
      attempt.assisted ||= assisted
    },
    onSteering: (typed) => {
      attempt.task = steered(attempt.task, typed)
      attempt.assisted = true
    },
  })
  // The tests must pass without whatever the agent left running.
  yield* shell.stopAll
  return yield* attempt.files.current
})

export const runTests = Effect.fn("runTests")(function* (command: string, elsewhere?: ReturnType<Tester>) {
  const { test_timeout } = yield* Settings
  const shell = yield* Shell
  yield* emit({ type: "testing", command })
  const result = yield* elsewhere ?? shell.run(command, { mode: "tests", timeoutSeconds: test_timeout })
  yield* emit({ type: "test", command, ...result })
  return { command, ...result }
})

/** The judge weighs all the work so far. If no round can follow, nobody need wait for it to use the files again. */
const askJudge = Effect.fnUntraced(function* (attempt: Attempt, round: OpenRound, snapshot: string, final: boolean) {
  const judge = yield* Judge
  const snapshots = yield* Snapshots
  const start = yield* attempt.files.start
  const { diff, changes } = yield* Effect.all(
    { diff: snapshots.diff(start, snapshot), changes: snapshots.changes(start, snapshot) },
    { concurrency: "unbounded" },
  )
  if (final) yield* releaseFiles(attempt)
  yield* emit({ type: "judging", final })
  return yield* judge.judge({
    ...round,
    task: attempt.task,
    diff,
    changedFiles: changes.map(({ path }) => path),
    actions: [...attempt.rounds, round].flatMap(({ actions }) => actions),
  })
})

const playRound = Effect.fn("playRound")(function* (attempt: Attempt, prompt: UserMessage, maxRounds: number) {
  const { files, rounds, tester } = attempt
  const settings = yield* Settings
  const open: OpenRound = { answer: "", actions: [], test: null }
  attempt.unfinished = open

  const snapshot = yield* work(attempt, open, prompt)
  const isChat = attempt.mayBeChat === true && rounds.length === 0 && snapshot === (yield* files.start)
  if (isChat) attempt.task = { ...attempt.task, testCommand: undefined }
  const isOnlyRound = maxRounds === 1 || isChat

  const { testCommand } = attempt.task
  if (testCommand) {
    yield* files.beforeChange
    open.test = yield* runTests(testCommand, tester?.(testCommand, snapshot))
  }
  const verdict = settings.judge ? yield* askJudge(attempt, open, snapshot, isOnlyRound) : null

  const outcome = outcomeOf(attempt.task, open.test, verdict, settings.convergence_threshold)
  const round: Round = { ...open, snapshot, verdict, ...outcome }
  rounds.push(round)
  attempt.unfinished = undefined
  if (verdict || round.test) yield* emit({ type: "verdict", round: rounds.length, verdict, ...outcome })
  return { round, isLast: round.passed || isOnlyRound }
})

/** Work, tests and a verdict, again and again: until a round passes, two bring no gain, or the rounds run out. */
export const playRounds = Effect.fn("playRounds")(function* (attempt: Attempt) {
  const { task, images } = attempt
  const conversation = yield* Conversation
  const maxRounds = maxRoundsFor(task, yield* Settings)
  let prompt: UserMessage = { role: "user", text: openingPrompt(task, conversation.messages().length > 0), images }

  for (let number = 1; number <= maxRounds; number++) {
    yield* emit({ type: "round", round: number, maxRounds })
    const { round, isLast } = yield* playRound(attempt, prompt, maxRounds)
    if (isLast) return
    if (hasStalled(attempt.rounds)) return yield* notice("Two rounds brought no gain, so this is the last.")
    prompt = { role: "user", text: feedbackPrompt(round), synthetic: true }
  }
})
