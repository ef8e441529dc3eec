import * as Effect from "effect/Effect"
import { Conversation } from "../agent/context/Conversation.ts"
import { Instructions } from "../agent/context/Instructions.ts"
import type { Round } from "../domain/Episode.ts"
import { emit, notice } from "../domain/Event.ts"
import { isQuestion } from "../domain/intent.ts"
import type { UserMessage } from "../domain/Message.ts"
import { Settings, type SettingsValue } from "../domain/Settings.ts"
import { hasCriteria } from "../domain/Task.ts"
import { paragraphs } from "../domain/text.ts"
import { warnOfNoSandbox } from "../host/sandbox/Sandbox.ts"
import { Models } from "../model/Models.ts"
import { hasStalled, outcomeOf, testsFailed } from "./assess.ts"
import { escalate, mayEscalate } from "./escalation.ts"
import { changesForReview } from "./judge/diff.ts"
import { Judge } from "./judge/Judge.ts"
import { withinTime } from "./limits.ts"
import { feedbackPrompt, openingMessage, verdictNote } from "./prompts.ts"
import { type OpenRound, type PlayedRound, type RunningTask, releaseFiles } from "./RunningTask.ts"
import { brokenRules, checkRound, countSentBack, maySendBack, rulesToJudge, ruleVeto } from "./rules.ts"
import { testRound, testsFor } from "./testRound.ts"
import { isWorthJudging, judgesItself, lacksProof, UNPROVEN, vetoesInText } from "./text/outcome.ts"
import { rememberTextModel } from "./text/toolMode.ts"
import { work } from "./work.ts"

const DEFAULT_ROUNDS = 5
/** In text mode a round is one short reply. */
const TEXT_ROUNDS = 12

/** Another round needs someone to say what was wrong with the last. */
const maxRoundsFor = (running: RunningTask, isChecked: boolean, { judge, max_iterations }: SettingsValue): number => {
  if (!judge && !isChecked) return 1
  if (!isChecked && !hasCriteria(running.task)) return max_iterations ?? (running.escalation ? 2 : 1)
  return max_iterations ?? (running.inText ? TEXT_ROUNDS : DEFAULT_ROUNDS)
}

/** The judge weighs all the work so far. After the last round the files are released first, so the next task can start. */
const askJudge = Effect.fnUntraced(function* (
  running: RunningTask,
  round: OpenRound,
  snapshot: string,
  final: boolean,
) {
  const changes = yield* changesForReview(yield* running.files.start, snapshot)
  if (final) yield* releaseFiles(running)
  yield* emit({ type: "judging", final })
  return yield* (yield* Judge).judge({
    ...round,
    ...changes,
    task: running.task,
    actions: [...running.rounds, round].flatMap(({ actions }) => actions),
    instructions: paragraphs(...(yield* Instructions).files.map(({ text }) => text)),
    rules: rulesToJudge(running),
    hasHiddenTests: running.tester !== undefined && !running.testsAreVisible,
    isShort: yield* judgesItself(running),
  })
})

const playRound = Effect.fn("playRound")(function* (running: RunningTask, prompt: UserMessage) {
  const { files, rounds } = running
  const settings = yield* Settings
  const open: OpenRound = { answer: "", actions: [], test: null }
  running.unfinished = open

  const { snapshot, vetoes: stuck } = yield* work(running, open, prompt)
  const changed = yield* files.changedPaths
  const plan = yield* testsFor(running, changed)
  const failedChecks = yield* checkRound(running, changed)
  // A rule can send work back, and a stronger model take over, only while the task still holds the files.
  const awaitsRule = yield* maySendBack(running, failedChecks)
  if (plan || open.actions.some(({ tool }) => tool === "shell")) yield* warnOfNoSandbox
  if (plan) open.test = yield* testRound(running, plan, snapshot, awaitsRule || mayEscalate(running))

  const workVetoes = [...stuck, ...vetoesInText(running, open, changed)]
  const isChat = running.mayBeChat && rounds.length === 0 && changed.length + workVetoes.length === 0 && !plan
  if (isChat) running.task = { ...running.task, testCommand: undefined }
  // Tests that ran in the background have released the files already.
  const roundsIf = (isChecked: boolean) => (isChat || running.changes ? 1 : maxRoundsFor(running, isChecked, settings))
  const isChecked = open.test !== null || workVetoes.length > 0
  const isVetoed = testsFailed(open) || workVetoes.length + failedChecks.length > 0
  const isJudged = settings.judge && (yield* isWorthJudging(running, isVetoed))
  const isFinal = running.attempt === undefined && roundsIf(isChecked || awaitsRule) === 1
  const verdict = isJudged ? yield* askJudge(running, open, snapshot, isFinal) : null

  const broken = brokenRules(running, failedChecks, verdict)
  const vetoes = [...broken.map(ruleVeto), ...workVetoes]
  const outcome = outcomeOf(running.task, open.test, verdict, settings.convergence_threshold, vetoes)
  running.objections = outcomeOf(
    running.task,
    null,
    verdict,
    settings.convergence_threshold,
    broken.map(ruleVeto),
  ).vetoes
  const isUnproven = outcome.vetoes.length === 0 && (yield* lacksProof(running))
  if (isUnproven) outcome.passed = false
  if (isUnproven && changed.length > 0) yield* notice(UNPROVEN)
  const round: Round = { ...open, snapshot, verdict, ...outcome }
  rounds.push(round)
  running.unfinished = undefined
  // No further round can give the proof that is lacking, or fix what the sandbox caused.
  const maxRounds = isUnproven || round.test?.sandboxProblem ? 0 : roundsIf(isChecked || broken.length > 0)
  const played: PlayedRound = { round, broken, maxRounds }
  return played
})

/** Attempts are made where the tests or the judge can tell them apart, and not for a question or a plan. */
const wantsAttempts = Effect.fnUntraced(function* ({ task, mayBeChat, readOnly, hasTests }: RunningTask) {
  const { attempts, judge } = yield* Settings
  if (attempts === 1 || readOnly || (mayBeChat && isQuestion(task.text))) return false
  if (!judge && !hasTests) yield* notice("With no tests and no judge to pick the best, only one attempt is made.")
  return judge || hasTests
})

const attemptsModule = Effect.promise(() => import("./attempts/playAttempts.ts"))

const nextRound = Effect.fnUntraced(function* (running: RunningTask, prompt: UserMessage) {
  // Each attempt has the time limit to itself, so that one which hangs does not cost the others their work.
  const play = (each: RunningTask) => withinTime(playRound(each, prompt), running.began)
  const inCopies = running.rounds.length === 0 && (yield* wantsAttempts(running))
  const played = inCopies ? yield* (yield* attemptsModule).playAttempts(running, play) : yield* play(running)
  const { verdict, test, vetoes, passed } = played.round
  if (verdict || test) yield* emit({ type: "verdict", round: running.rounds.length, verdict, vetoes, passed })
  return played
})

/** Leaves what later tasks should know of this one. */
const noteLastRound = Effect.fnUntraced(function* (running: RunningTask, round: Round) {
  const conversation = yield* Conversation
  const note = verdictNote(round)
  if (note && conversation.id === running.session) yield* conversation.leaveNote(note)
  if (round.passed && running.inText?.wasSwitched) yield* rememberTextModel(running.model)
})

/** Work, tests and a verdict, again and again: until a round passes, two bring no gain, or the rounds run out. */
export const playRounds = Effect.fn("playRounds")(function* (running: RunningTask) {
  const { task, images, rounds } = running
  const isFollowUp = (yield* Conversation).messages().length > 0
  let prompt: UserMessage = { ...openingMessage(task, isFollowUp), images }
  let maxRounds = maxRoundsFor(running, running.hasTests, yield* Settings)
  let models = yield* Models
  if (mayEscalate(running) && (yield* Settings).max_iterations === 1)
    yield* notice("With --max-iterations 1 there is no round in which the stronger model could take over.")

  while (true) {
    yield* emit({ type: "round", round: rounds.length + 1, maxRounds })
    const played = yield* Effect.provideService(nextRound(running, prompt), Models, models)
    maxRounds = played.maxRounds
    if (played.round.passed || rounds.length >= maxRounds) return yield* noteLastRound(running, played.round)
    // Tries in text are independent, so two bad ones say nothing of the next.
    const triesInText = running.inText && (!running.inText.wasSwitched || played.round.actions.length > 0)
    if (!triesInText && hasStalled(rounds)) {
      yield* notice("Two rounds brought no gain, so this is the last.")
      return yield* noteLastRound(running, played.round)
    }
    yield* countSentBack(played.broken)
    if (mayEscalate(running)) models = yield* escalate(running)
    prompt = { role: "user", text: feedbackPrompt(played.round), synthetic: true }
  }
})
