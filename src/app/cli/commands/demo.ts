import { dirname, join } from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Approver } from "../../../agent/tools/Approver.ts"
import { Environment } from "../../../domain/Environment.ts"
import { type EventSink, Events } from "../../../domain/Event.ts"
import { git } from "../../../host/git.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { Sandbox } from "../../../host/sandbox/Sandbox.ts"
import { putFile } from "../../../host/snapshots/store.ts"
import { agentLayer, optimizerLayer, projectLayer } from "../../../layers.ts"
import { formatCycle } from "../../../learning/optimizer/format.ts"
import { Optimizer } from "../../../learning/optimizer/Optimizer.ts"
import { scriptedModel } from "../../../sdk/testing/scripted.ts"
import { runTask } from "../../../task/runTask.ts"
import { sampleFiles, sampleTask } from "../../demo/sample.ts"
import { simulatedModel } from "../../demo/simulated.ts"
import { defineCommand } from "../Command.ts"
import { describeEvent } from "../describe.ts"
import { commonFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"

const TASKS_BEFORE = 10
const TASKS_AFTER = 6
const REPLAYS = 30

type Say = (text: string) => Effect.Effect<void>

const indent = (text: string) => text.replace(/^/gm, "  ")

/** Does one of the sample's tasks, in a conversation of its own, and tells whether the first round passed. */
const doTask = Effect.fnUntraced(function* (say: Say, number: number, inFull: boolean) {
  const task = sampleTask(number)
  const show: EventSink = (event) =>
    Effect.forEach(inFull && event.type !== "result" ? describeEvent(event) : [], ({ text }) => say(indent(text)))
  if (inFull) yield* say(indent(`Task: ${task.text}`))
  const { result } = yield* runTask(task).pipe(Effect.provide(agentLayer), Effect.provideService(Events, show))
  if (!inFull) yield* say(indent(`${task.text.padEnd(44)} ${result.status} in round ${result.rounds}`))
  return result.status === "passed" && result.rounds === 1
})

const tally = (firstRounds: ReadonlyArray<boolean>) => ({
  tasks: firstRounds.length,
  passedAtOnce: firstRounds.filter(Boolean).length,
})

const play = Effect.fnUntraced(function* (say: Say) {
  const doTasks = (first: number, last: number) =>
    Effect.forEach(Arr.range(first, last), (number) => doTask(say, number, false))
  yield* say("The model in this demo is SIMULATED: a few fixed rules, so its figures say nothing about real models.")
  yield* say("The tools, tests, sandbox, replays and gate are real. They work on a sample project in a temp folder.")

  yield* say(
    "\n1. Turns and 2. Rounds: the agent uses tools, then tests and a judge send it back until the work passes.",
  )
  const first = yield* doTask(say, 0, true)
  yield* say("\nMore tasks. Each is recorded, with the files that it started from.")
  const before = tally([first, ...(yield* doTasks(1, TASKS_BEFORE - 1))])

  yield* say("\n3. Generations: lessons are drafted from the failures, and tested on replays of other tasks.")
  const cycle = yield* (yield* Optimizer).cycle({ mode: "once" })
  yield* say(indent(formatCycle(cycle)))

  yield* say(`\nNew tasks, with generation ${cycle.generation}.`)
  const after = tally(yield* doTasks(TASKS_BEFORE, TASKS_BEFORE + TASKS_AFTER - 1))
  yield* say(
    `\nPassed in the first round (simulated model): ${before.passedAtOnce} of ${before.tasks} before, ` +
      `${after.passedAtOnce} of ${after.tasks} after.\nOn your project: loop run TASK, and later loop optimize --once.`,
  )
  return { simulated: true, before, cycle, after }
})

/** The sample project, with a home and state of its own: the user's config, keys and lessons play no part. */
const sampleLayer = Effect.gen(function* () {
  const { folder } = yield* Scratch
  const root = folder("sample")
  const path = `${dirname(process.execPath)}:${(yield* Environment).PATH ?? "/usr/bin:/bin"}`
  const env = Layer.succeed(Environment, { PATH: path, HOME: folder("home"), LOOP_HOME: folder("state") })
  for (const [name, text] of Object.entries(sampleFiles)) putFile(join(root, name), text)
  yield* Effect.provide(git(["init", "--quiet"], { cwd: root }), env)
  return optimizerLayer.pipe(
    Layer.provideMerge(Layer.mergeAll(scriptedModel(simulatedModel).layer, Sandbox.layer, Approver.always(false))),
    Layer.provideMerge(projectLayer(root, [{ origin: "demo", values: { optimizer: { max_replays: REPLAYS } } }])),
    Layer.provideMerge(env),
  )
}).pipe(Layer.unwrapEffect, Layer.provide(Scratch.layer))

export const command = defineCommand({
  summary: "Watch all three loops on a sample project, offline, with a simulated model.",
  flags: { json: commonFlags.json, debug: commonFlags.debug },
  run: ({ flags }) =>
    Effect.provide(
      flags.json
        ? Effect.flatMap(
            play(() => Effect.void),
            printJson,
          )
        : play(print),
      sampleLayer,
    ),
})
