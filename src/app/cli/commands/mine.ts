import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { resolve } from "../../../domain/path.ts"
import { Settings } from "../../../domain/Settings.ts"
import { exitCodes } from "../../../domain/Task.ts"
import { plural } from "../../../domain/text.ts"
import { Sandbox } from "../../../host/sandbox/Sandbox.ts"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { projectLayer, warnOfConfig } from "../../../layers.ts"
import { formatExamined, formatMining, formatNextStep, formatProgress, tasksOf } from "../../../learning/mine/format.ts"
import { type MineOptions, mine } from "../../../learning/mine/mine.ts"
import { groupOf, kindOf, type MinedTask } from "../../../learning/mine/store.ts"
import { minTasks } from "../../../learning/optimizer/strategy/gate.ts"
import { scoringOf } from "../../../learning/replay/hiddenTests.ts"
import { replaySettings } from "../../../learning/replay/Replayer.ts"
import { ModelSource } from "../../../model/ModelSource.ts"
import { Models } from "../../../model/Models.ts"
import { pruneIfDue } from "../../../storage/upkeep.ts"
import type { mineFlags, Parsed } from "../flags.ts"
import { print, printJson, report, writeOut } from "../output.ts"
import { askOnTerminal, isUserThere } from "../terminalUser.ts"

/** Commits are tested as a replay would test them: in the sandbox, with no network. */
const miningLayer = Layer.mergeAll(Sandbox.layer, Snapshots.layer, Layer.provide(Models.layer, ModelSource.layer)).pipe(
  Layer.provideMerge(
    Layer.effect(
      Settings,
      Effect.map(Settings, (settings) => replaySettings(settings)),
    ),
  ),
)

/** With fewer tasks from history than this, synthetic ones are offered. */
const FEW_TASKS = 20

/** Asks, on a terminal. Elsewhere it says how to get the same. */
const offer = Effect.fnUntraced(function* (question: string, otherwise: string, say: typeof print) {
  if (!isUserThere()) return yield* Effect.as(say(`\n${otherwise}`), false)
  return /^y(es)?$/i.test((yield* askOnTerminal(`\n${question} [y/N] `)).trim())
})

const mineAndSay = Effect.fnUntraced(function* (options: MineOptions, say: typeof print) {
  const [time, mining] = yield* Effect.timed(mine(options))
  yield* say(formatMining(mining, Duration.toSeconds(time)))
  return mining.examined
})

/** Mines as asked, and then offers what would give more tasks. */
const mineWithOffers = Effect.fnUntraced(function* (options: MineOptions, say: typeof print) {
  let examined = yield* mineAndSay(options, say)
  const lacksModules = !options.fetch && examined.some(({ skip }) => skip?.reason === "needsModules")
  const howToFetch = "`loop mine --fetch` downloads those Go modules."
  if (lacksModules && (yield* offer("Download those Go modules and try again?", howToFetch, say)))
    examined = yield* mineAndSay({ ...options, fetch: true }, say)

  const tasks = tasksOf(examined)
  if (options.kind === "synthetic" || tasks.length >= Math.min(options.limit, FEW_TASKS)) return tasks
  const howToMake =
    "For more, `loop mine --synthetic` takes tested functions out of today's code and asks for them back."
  if (
    !(yield* offer("History gave few tasks. Make more by taking tested functions out of today's code?", howToMake, say))
  )
    return tasks
  const more = yield* mineAndSay({ ...options, kind: "synthetic", limit: options.limit - tasks.length }, say)
  return [...tasks, ...tasksOf(more)]
})

/** A task as `loop eval` reads it. */
const entryOf = Effect.fnUntraced(function* (mined: MinedTask) {
  const { commit, task, test, directory, heldOut, hiddenTests } = mined
  const scoring = yield* scoringOf(hiddenTests)
  return { commit, kind: kindOf(mined), group: groupOf(mined), task, test, subdirectory: directory, heldOut, scoring }
})

export const run = ({ directory, overrides, ...flags }: Parsed<typeof mineFlags>) =>
  Effect.gen(function* () {
    yield* warnOfConfig
    const say = flags.json ? report : print
    const options: MineOptions = {
      kind: flags.synthetic ? "synthetic" : "commit",
      limit: flags.limit,
      commits: flags.commits,
      concurrency: flags.concurrency,
      useModel: !flags.noLlm,
      fetch: flags.fetch,
      onStart: (test, commits) =>
        report(
          `Examining ${commits === undefined ? "today's functions" : `up to ${plural(commits, "commit")}`} with: ${test}`,
        ),
      onExamined: (examined) => {
        const line = formatExamined(examined)
        return line ? report(line, examined.task ? undefined : "dim") : Effect.void
      },
      onProgress: (examined) => report(formatProgress(examined), "dim"),
    }
    const tasks = yield* mineWithOffers(options, say)
    if (tasks.length > 0) yield* say(`\n${formatNextStep(tasks, minTasks)}`)

    const entries = flags.out || flags.json ? yield* Effect.forEach(tasks, entryOf) : []
    if (flags.out && tasks.length > 0)
      yield* writeOut(resolve(directory, flags.out), `${JSON.stringify(entries, null, 2)}\n`)
    if (flags.json) yield* printJson(entries)
    yield* pruneIfDue(0)
    return tasks.length > 0 ? 0 : exitCodes.failed
  }).pipe(Effect.provide(Layer.provideMerge(miningLayer, projectLayer(directory, overrides))))
