import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { plural } from "../../domain/text.ts"
import { takeCheckpoint } from "../../host/snapshots/Checkpoint.ts"
import { removeStaleTempFiles } from "../../host/tempFiles.ts"
import { forEachAbandoned, taskUnderWay } from "../../storage/changes.ts"
import { stepsOf } from "../../storage/checkpoints.ts"
import { checkStateRoom } from "../../storage/room.ts"
import { changesIn, rememberTask, stepBetween } from "./steps.ts"

const noteChanges = Effect.fnUntraced(function* (name: string) {
  const trail = yield* taskUnderWay(name).read
  const periods = trail.filter(({ foreign }) => !foreign)
  if (!periods[0]) return
  const { before, since } = periods[0]
  for (const path of new Set(periods.flatMap(({ path }) => path ?? [])))
    yield* Effect.ignore(Effect.try(() => removeStaleTempFiles(path)))

  const journal = stepsOf(name.slice("task-".length))
  const steps = (yield* journal.read).filter(({ restored }) => !restored)
  const from = steps.at(-1)?.checkpoint ?? { time: since, files: before }
  const { checkpoint } = yield* takeCheckpoint(Object.keys(from.git ?? {}))
  const { step } = yield* stepBetween(from, checkpoint, {
    since,
    periods,
    recent: periods.filter(({ end }) => end > from.time + 1),
    foreign: trail.filter(({ foreign }) => foreign),
  })
  if (steps.length > 0) yield* journal.append(step)
  const changes = changesIn([...steps, step])
  yield* rememberTask("the task that was killed", changes)
  if (changes.files.length + changes.git.length === 0) return
  const what = changes.files.length > 0 ? plural(changes.files.length, "file") : "git's state"
  yield* notice(`A task was killed after it changed ${what}. \`loop undo\` takes that back.`)
})

/** Works out, from the trail that it left, what a killed task had changed. */
export const noteKilledTasks = forEachAbandoned("task", (name) =>
  Effect.gen(function* () {
    // On a full disk the trail waits until there is room.
    yield* checkStateRoom
    yield* Effect.catchAll(noteChanges(name), ({ message }) =>
      notice(`A task that was killed cannot be undone: ${message}`),
    )
    yield* taskUnderWay(name).remove
  }),
)
