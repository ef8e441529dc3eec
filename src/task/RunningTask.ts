import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { startBrief } from "../agent/context/brief.ts"
import { Conversation } from "../agent/context/Conversation.ts"
import { Instructions } from "../agent/context/Instructions.ts"
import { type Knowledge, knowledgeInUse, onlyLessons, systemPromptWith } from "../agent/context/knowledge.ts"
import type { Action, Round, TestRun } from "../domain/Episode.ts"
import type { SetupError } from "../domain/errors.ts"
import type { Image } from "../domain/Message.ts"
import { relative } from "../domain/path.ts"
import { Settings } from "../domain/Settings.ts"
import { hasCriteria, type Task } from "../domain/Task.ts"
import { paragraphs } from "../domain/text.ts"
import { isIsolated } from "../host/sandbox/gitRules.ts"
import { Shell } from "../host/shell/Shell.ts"
import { Workspace } from "../host/Workspace.ts"
import { Models } from "../model/Models.ts"
import type { TaskChanges } from "../storage/changes.ts"
import type { LessonsInUse } from "../storage/lessons.ts"
import { learnFrom } from "./learnFrom.ts"
import { recap } from "./prompts.ts"
import { describeTests, planTests } from "./testPlan.ts"
import type { runSuite, SuiteResult } from "./tests/runSuite.ts"
import { type FileTracker, trackFiles } from "./trackFiles.ts"

/** Runs a test command on a snapshot of the work. */
export type Tester = (
  command: string,
  snapshot: string,
) => Effect.Effect<Omit<TestRun, "command">, SetupError, Effect.Effect.Context<ReturnType<typeof runSuite>>>

export interface RunOptions {
  /** In place of the lessons in use, as in a replay. */
  readonly lessons?: LessonsInUse
  readonly images?: ReadonlyArray<Image>
  /** It was typed in conversation. If it has no criteria and changes no file, it is not tested or tried again. */
  readonly mayBeChat?: boolean
  /** As for `/plan`: nothing is changed, so nothing is tested, judged or recorded. */
  readonly readOnly?: boolean
  /** In place of running the tests in the workspace, as for hidden tests. */
  readonly tester?: Tester
  /** The `tester` runs only tests that the agent can see. */
  readonly testsAreVisible?: boolean
  /** The snapshot that the workspace has just been filled from, which spares taking the first. */
  readonly start?: string
}

/** A round that has begun and has no outcome yet. */
export interface OpenRound {
  answer: string
  readonly actions: Array<Action>
  test: TestRun | null
}

export interface BrokenRule {
  readonly rule: string
  /** What shows it: the check with its output, or the judge's words. */
  readonly output: string
}

export interface PlayedRound {
  readonly round: Round
  readonly broken: ReadonlyArray<BrokenRule>
  /** How many rounds the task may have, which depends on whether there was anything to test. */
  readonly maxRounds: number
}

/** A task under way. It is filled in as the work goes, so that a limit, an error or an interrupt loses none of it. */
export interface RunningTask extends Omit<RunOptions, "lessons"> {
  readonly knowledge: Knowledge
  /** It grows by what the user types meanwhile. */
  task: Task
  /** The conversation's id. The user may have moved on to another by the time that the verdict is in. */
  readonly session: string
  readonly began: number
  /** The agent's model, by its id. */
  model: string
  /** Set if a stronger model may take over `from` the first. `afterRound` is set once it has. */
  escalation?: { readonly from: string; readonly afterRound?: number } | undefined
  /** Set where this is one of several attempts, in a copy: its number, from 1. */
  readonly attempt?: number
  pickedAttempt?: number
  /** It runs on a throwaway copy, and no user hears of it. */
  readonly isReplay: boolean
  readonly system: string
  /** Whether tests were known for it when it began. */
  readonly hasTests: boolean
  readonly files: FileTracker
  readonly rounds: Array<Round>
  unfinished?: OpenRound
  /** How many rounds had ended when the user last added to the task. */
  steeredAt?: number
  /** Set while the model is asked for changes as text. `targets` are failing tests that it was told to fix. */
  inText?: { targets: ReadonlyArray<string>; mayChange?: boolean; readonly wasSwitched: boolean } | undefined
  /** The last round's vetoes from rules and criteria. */
  objections?: ReadonlyArray<string>
  /** The tests' results before any change, if they were run then. */
  atStart?: SuiteResult
  /** It has had help that a replay would lack. */
  assisted: boolean
  /** Set once the task has let go of the files. */
  changes?: TaskChanges
}

/** Fixes what the task runs with: lessons that are promoted meanwhile are for the next one. */
export const beginTask = Effect.fnUntraced(function* (task: Task, options: RunOptions) {
  const settings = yield* Settings
  const models = yield* Models
  const conversation = yield* Conversation
  const writeBrief = conversation.brief === undefined ? yield* startBrief : undefined
  const instructions = yield* Instructions
  const knowledge = options.lessons ? onlyLessons(options.lessons) : yield* knowledgeInUse
  const model = yield* models.modelFor("agent")
  // A stronger model that is set up wrongly says so here, before the first one is paid for.
  const stronger =
    settings.escalation_model && settings.escalation_model !== model.id && (yield* models.modelFor("escalation"))
  const earlier = recap(conversation.messages())
  const tests = yield* planTests(task)
  const workspace = yield* Workspace
  const { root, directory } = workspace
  const files = yield* trackFiles(task.text, options.start)
  if (writeBrief)
    yield* conversation.setBrief(yield* writeBrief(tests && describeTests(tests, relative(root, directory))))
  const projectTests = tests?.source === "config" ? { command: tests.command, directory: tests.directory } : undefined
  const running: RunningTask = {
    ...options,
    task: { ...task, context: earlier ?? task.context, projectTests },
    session: conversation.id,
    mayBeChat: options.mayBeChat && !hasCriteria(task),
    began: yield* Clock.currentTimeMillis,
    model: model.id,
    escalation: stronger ? { from: model.id } : undefined,
    isReplay: workspace.origin !== undefined && !isIsolated(workspace),
    knowledge,
    hasTests: tests !== undefined,
    system: paragraphs(systemPromptWith(instructions, knowledge), conversation.brief),
    files,
    rounds: [],
    assisted: earlier !== undefined || options.images !== undefined || settings.sandbox.network,
  }
  yield* conversation.markTask(running.files.id)
  return running
})

/** Stops what is still running and notes the changes for `loop undo`. From here on the files are someone else's. */
export const releaseFiles = Effect.fnUntraced(function* (running: RunningTask) {
  if (running.changes) return running.changes
  const shell = yield* Shell
  yield* shell.stopAll
  running.changes = yield* running.files.finish(running.task.text)
  const rounds = [...running.rounds, ...(running.unfinished ? [running.unfinished] : [])]
  yield* learnFrom(running, rounds, running.changes.paths)
  return running.changes
}, Effect.uninterruptible)
