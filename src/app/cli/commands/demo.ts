import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Approver } from "../../../agent/tools/Approver.ts"
import { Environment } from "../../../domain/Environment.ts"
import { type EventSink, Events } from "../../../domain/Event.ts"
import { dirname, join } from "../../../domain/path.ts"
import type { Task } from "../../../domain/Task.ts"
import { git } from "../../../host/git.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { Sandbox } from "../../../host/sandbox/Sandbox.ts"
import { putFile } from "../../../host/snapshots/store.ts"
import { agentLayer, optimizerLayer, projectLayer } from "../../../layers.ts"
import { formatCycle } from "../../../learning/optimizer/format.ts"
import { formatAdded, formatLearned } from "../../../learning/optimizer/formatLearned.ts"
import { addLesson, readLearned } from "../../../learning/optimizer/learned.ts"
import { Optimizer } from "../../../learning/optimizer/Optimizer.ts"
import { draftCheck } from "../../../learning/rules/draftCheck.ts"
import { wordRule } from "../../../learning/rules/wordRule.ts"
import { scriptedModel } from "../../../sdk/testing/scripted.ts"
import { runTask } from "../../../task/runTask.ts"
import { CORRECTION, firstDayFiles, firstDayModel, firstDayTask } from "../../demo/firstDay.ts"
import { sampleFiles, sampleTask } from "../../demo/sample.ts"
import { simulatedModel } from "../../demo/simulated.ts"
import { describeEvent } from "../describe.ts"
import type { demoFlags, Parsed } from "../flags.ts"
import { print, printJson } from "../output.ts"

const TASKS_BEFORE = 10
const TASKS_AFTER = 6
const REPLAYS = 30

type Say = (text: string) => Effect.Effect<void>

const indent = (text: string) => text.replace(/^/gm, "  ")

/** Does a task in a conversation of its own. */
const perform = Effect.fnUntraced(function* (say: Say, task: Task) {
  const show: EventSink = (event) =>
    Effect.forEach(event.type === "result" ? [] : describeEvent(event), ({ text }) => say(indent(text)))
  yield* say(indent(`Task: ${task.text}`))
  return yield* runTask(task).pipe(Effect.provide(agentLayer), Effect.provideService(Events, show))
})

const silence: Say = () => Effect.void

/** A fact from a task that passed, and a rule from a correction. No replay is needed for either. */
const playFirstDay = Effect.fnUntraced(function* (say: Say) {
  yield* say("\n1. Facts: what a task had to find out is kept for the next.")
  const { changes } = yield* perform(say, firstDayTask("double"))

  yield* say("\n2. Rules: a correction becomes a rule, with a check that is tried on the change first.")
  yield* say(indent(`You: ${CORRECTION}`))
  const offer = Effect.gen(function* () {
    const { text = "" } = (yield* wordRule({ text: CORRECTION, source: "correction" }, [])) ?? {}
    return yield* addLesson(text, { source: "correction", check: changes && (yield* draftCheck(text, changes)) })
  })
  yield* say(
    indent(
      formatAdded(
        yield* offer.pipe(
          Effect.provide(agentLayer),
          Effect.provideService(Events, () => Effect.void),
        ),
      ),
    ),
  )

  yield* say("\nIn a new conversation the fact spares a wrong turn, and the rule is enforced.")
  yield* perform(say, firstDayTask("twice"))
  const learned = yield* readLearned
  yield* say(`\n$ loop learned\n${indent(formatLearned(learned))}`)
  return learned.lessons
})

/** Does one of the sample's tasks, and tells whether the first round passed. */
const doTask = Effect.fnUntraced(function* (say: Say, number: number, inFull: boolean) {
  const task = sampleTask(number)
  const { result } = yield* perform(inFull ? say : silence, task)
  if (!inFull) yield* say(indent(`${task.text.padEnd(44)} ${result.status} in round ${result.rounds}`))
  return result.status === "passed" && result.rounds === 1
})

const tally = (firstRounds: ReadonlyArray<boolean>) => ({
  tasks: firstRounds.length,
  passedAtOnce: firstRounds.filter(Boolean).length,
})

const playLessons = Effect.fnUntraced(function* (say: Say) {
  const doTasks = (first: number, last: number) =>
    Effect.forEach(Arr.range(first, last), (number) => doTask(say, number, false))
  yield* say("\n3. Rounds, on a second project: tests and a judge send the agent back until the work passes.")
  const first = yield* doTask(say, 0, true)
  yield* say("\nMore tasks. Each is recorded, with the files that it started from.")
  const before = tally([first, ...(yield* doTasks(1, TASKS_BEFORE - 1))])

  yield* say("\n4. Lessons: they are drafted from the failures, and tested on replays of other tasks.")
  const cycle = yield* (yield* Optimizer).cycle({ mode: "once" })
  yield* say(indent(formatCycle(cycle)))

  yield* say(`\nNew tasks, with generation ${cycle.generation}.`)
  const after = tally(yield* doTasks(TASKS_BEFORE, TASKS_BEFORE + TASKS_AFTER - 1))
  yield* say(
    `\nPassed in the first round (simulated model): ${before.passedAtOnce} of ${before.tasks} before, ` +
      `${after.passedAtOnce} of ${after.tasks} after.\nOn your project: loop run TASK, and later loop optimize --once.`,
  )
  return { before, cycle, after }
})

/** A sample project, with a home and state of its own: the user's config, keys and lessons play no part. */
const sampleLayer = (files: Readonly<Record<string, string>>, model: Parameters<typeof scriptedModel>[0]) =>
  Effect.gen(function* () {
    const { folder } = yield* Scratch
    const root = folder("sample")
    const path = `${dirname(process.execPath)}:${(yield* Environment).PATH ?? "/usr/bin:/bin"}`
    const env = Layer.succeed(Environment, { PATH: path, HOME: folder("home"), LOOP_HOME: folder("state") })
    for (const [name, text] of Object.entries(files)) putFile(join(root, name), text)
    yield* Effect.provide(git(["init", "--quiet"], { cwd: root }), env)
    return optimizerLayer.pipe(
      Layer.provideMerge(Layer.mergeAll(scriptedModel(model).layer, Sandbox.layer, Approver.always(false))),
      Layer.provideMerge(projectLayer(root, [{ origin: "demo", values: { optimizer: { max_replays: REPLAYS } } }])),
      Layer.provideMerge(env),
    )
  }).pipe(Layer.unwrapEffect, Layer.provide(Scratch.layer))

const play = Effect.fnUntraced(function* (say: Say) {
  yield* say("The model in this demo is SIMULATED: a few fixed replies, so its figures say nothing about real models.")
  yield* say("The tools, tests, sandbox, replays and gate are real. They work on sample projects in a temp folder.")
  const learned = yield* Effect.provide(playFirstDay(say), sampleLayer(firstDayFiles, firstDayModel))
  const lessons = yield* Effect.provide(playLessons(say), sampleLayer(sampleFiles, simulatedModel))
  return { simulated: true, learned, ...lessons }
})

export const run = (flags: Parsed<typeof demoFlags>) =>
  flags.json ? Effect.flatMap(play(silence), printJson) : play(print)
