import * as Effect from "effect/Effect"
import { oneLine, toMinute } from "../../../domain/text.ts"
import { Snapshots } from "../../../host/snapshots/Snapshots.ts"
import { projectLayer } from "../../../layers.ts"
import { findCheckpoint, type PastTask, pastTasks, rewindTo } from "../../../task/undo/rewind.ts"
import type { Parsed, rewindFlags } from "../flags.ts"
import { print, printJson, table } from "../output.ts"
import { showOutcome } from "./undo.ts"

const TASKS_SHOWN = 10
const STEPS_SHOWN = 5

/** Every checkpoint of some tasks: the tasks newest first, and each one's steps in order. */
const checkpointsOf = (tasks: ReadonlyArray<PastTask>) =>
  tasks.map(({ steps }, ago) =>
    steps.map(({ checkpoint, label }, step) => ({
      checkpoint: step === 0 ? `${ago + 1}` : `${ago + 1}.${step}`,
      time: new Date(checkpoint.time).toISOString(),
      task: steps[0].label,
      label: step === 0 ? `Before "${oneLine(label, 80)}"` : label,
    })),
  )

export const checkpointTable = (tasks: ReadonlyArray<PastTask>, all = false): string => {
  const rows = checkpointsOf(all ? tasks : tasks.slice(0, TASKS_SHOWN)).flatMap((steps) =>
    steps
      .filter((_, step) => all || step === 0 || step >= steps.length - STEPS_SHOWN)
      .map(({ checkpoint, time, label }, at) => [
        checkpoint,
        toMinute(time),
        (at > 0 ? "  " : "") + oneLine(label, 100),
      ]),
  )
  return rows.length > 0 ? table([["N", "TIME (UTC)", "CHECKPOINT"], ...rows]) : "No task has run here yet."
}

export const run = ({ checkpoint: name, directory, ...flags }: Parsed<typeof rewindFlags>) =>
  Effect.gen(function* () {
    const tasks = yield* pastTasks()
    if (name === undefined)
      return yield* flags.json ? printJson(checkpointsOf(tasks).flat()) : print(checkpointTable(tasks, flags.all))
    return yield* showOutcome(
      yield* rewindTo(yield* findCheckpoint(tasks, name), { force: flags.force, keepGit: flags.keepGit }),
      flags.json,
    )
  }).pipe(Effect.provide(Snapshots.layer), Effect.provide(projectLayer(directory, [])))
