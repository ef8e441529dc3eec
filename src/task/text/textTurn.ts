import * as Effect from "effect/Effect"
import type { TextTurn } from "../../agent/AgentRun.ts"
import { Instructions } from "../../agent/context/Instructions.ts"
import { rulesAndFacts, textsOf } from "../../agent/context/knowledge.ts"
import { newCall } from "../../agent/textCalls.ts"
import { emit } from "../../domain/Event.ts"
import { isAboutFailingTests, isQuestion } from "../../domain/intent.ts"
import type { ToolCall } from "../../domain/Message.ts"
import { join, relative } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import { clipMiddle, lastCharacters, oneLine, paragraphs } from "../../domain/text.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Workspace } from "../../host/Workspace.ts"
import { openingPrompt } from "../prompts.ts"
import type { RunningTask } from "../RunningTask.ts"
import { mayRun, planTests } from "../testPlan.ts"
import { failedCases, toTestRun } from "../testRound.ts"
import { runSuite } from "../tests/runSuite.ts"
import { locate } from "./locate.ts"
import { type Change, changesIn, hasFinished, proseOf } from "./reply.ts"
import { chooseView, isAboutFunctions, replySize, writeRequest } from "./request.ts"
import { loadSources } from "./sources.ts"

const MAX_GUIDANCE = 4000
const MAX_CONTEXT = 800

/** The tests are run before the first try, as what fails is the best clue to where the change belongs. */
const failuresAtStart = Effect.fnUntraced(function* (running: RunningTask) {
  const plan = yield* planTests(running.task)
  const isUntouched = (yield* running.files.changedPaths).length === 0
  if (!running.atStart && plan && isUntouched && (yield* mayRun(plan))) {
    yield* running.files.beforeChange
    yield* emit({ type: "testing", command: plan.command })
    running.atStart = yield* runSuite(plan)
    yield* emit({ type: "test", ...toTestRun(running.atStart) })
  }
  return running.atStart && running.atStart.exitCode !== 0 ? failedCases(running.atStart) : []
})

/** The smallest edit that makes a change, so that what the user saves elsewhere in the file meanwhile stays. */
const toCall = (path: string, { before, after }: Change): ToolCall => {
  if (!before?.trim()) return newCall("write", { path, content: after })
  const [old, now] = [before.split("\n"), after.split("\n")]
  const shorter = Math.min(old.length, now.length)
  let [head, tail] = [0, 0]
  while (head < shorter && old[head] === now[head]) head++
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++
  const part = (lines: ReadonlyArray<string>) => lines.slice(head, lines.length - tail).join("\n")
  do [head, tail] = [Math.max(0, head - 1), Math.max(0, tail - 1)]
  while (head + tail > 0 && (part(old).trim() === "" || before.indexOf(part(old)) !== before.lastIndexOf(part(old))))
  return newCall("edit", { path, old: part(old), new: part(now) })
}

/** Finds the code that a task is about, and asks for the change as fenced text. */
export const prepareTextTurn = Effect.fn("prepareTextTurn")(function* (running: RunningTask) {
  const { task, rounds, inText, knowledge } = running
  const { root, directory } = yield* Workspace
  const { screen } = yield* Secrets
  const onlyAnswers = isQuestion(task.text) || running.readOnly === true
  const failed = onlyAnswers ? [] : yield* failuresAtStart(running)
  const context = task.context && `Earlier:\n${lastCharacters(task.context, MAX_CONTEXT)}`
  const clues = paragraphs(task.text, ...task.success, context)
  const mayChangeTests = /\b(add|write|update|change|extend) ((a|an|the|some|more|new|unit) )*tests?\b/i.test(task.text)
  const { sources: all, newPaths } = yield* loadSources(
    clues,
    failed.map(({ name, message }) => `${name}\n${message}`).join("\n"),
  )
  // A task that names a failing test's file is about the code that it tests.
  const sources = all.map((source) => (source.isTest && !mayChangeTests ? { ...source, isNamed: false } : source))

  const isAboutAll = isAboutFailingTests(task.text) || (task.testCommand !== undefined && !running.tester)
  const { ranking, failures } = locate(sources, clues, failed, isAboutAll)
  if (inText) running.inText = { ...inText, targets: failures.map(({ name }) => name), mayChange: !onlyAnswers }
  // Attempts take turns at the two likeliest views.
  const attemptsBefore = (running.attempt ?? 1) - 1
  const view = chooseView(sources, ranking, rounds.length + (attemptsBefore % 2), task.text)
  const objections = [running.objections ?? [], rounds.at(-1)?.verdict?.critique ?? []].flat()
  const isAdding = /\b(create|write|add|implement) /i.test(task.text)
  const wantsNew = isAdding ? newPaths.map((path) => relative(root, join(directory, path))) : []
  const messages = writeRequest({
    view,
    task: paragraphs(context, openingPrompt({ ...task, testCommand: undefined }, true)),
    failure: failures[Math.floor(rounds.length / 4) % failures.length],
    objections: objections.map((each) => oneLine(each, 300)),
    newPaths: wantsNew,
    isAdding,
    isQuestion: onlyAnswers,
  })

  const mayAdd = (name: string) =>
    isAdding ||
    [task.text, ...failures.map(({ message }) => message)].some((text) => text.split(/[^\w$]+/).includes(name))
  const scene = { sources, view, newPaths: wantsNew, mayChangeTests, mayAdd }
  const isBrief = !onlyAnswers && isAboutFunctions(view, wantsNew)
  const turn: TextTurn = {
    request: {
      system: paragraphs(
        "You are an expert programmer.",
        clipMiddle((yield* Instructions).guidance(textsOf(knowledge.lessons)), MAX_GUIDANCE),
        rulesAndFacts(knowledge),
      ),
      messages: yield* Effect.forEach(messages, (message) =>
        Effect.map(screen(message.text), (text) => ({
          ...message,
          text,
          ...(message === messages.at(-1) && { images: running.images }),
        })),
      ),
      effort: (yield* Settings).effort ?? "low",
      // The likeliest answer comes first. After that, only a different one can help.
      temperature: rounds.length + attemptsBefore === 0 ? 0.1 : 0.7,
      maxTokens: isBrief ? replySize(view) : undefined,
      until: isBrief ? (reply) => hasFinished(reply, scene) : undefined,
    },
    read: (reply) => {
      const changes = onlyAnswers ? [] : changesIn(reply, scene)
      const calls = changes.map((change) => toCall(relative(directory, join(root, change.path)), change))
      return { calls, answer: calls.length > 0 ? proseOf(reply) || "Changed the code." : reply }
    },
  }
  return turn
})
