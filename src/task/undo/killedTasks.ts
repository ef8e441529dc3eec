import { join } from "node:path"
import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { plural } from "../../domain/text.ts"
import { cameIntoView } from "../../host/snapshots/authorship.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { removeStaleTempFiles } from "../../host/tempFiles.ts"
import { Workspace } from "../../host/Workspace.ts"
import { changedWithin } from "../../host/WriteLog.ts"
import { forEachAbandoned, rememberChanges, taskUnderWay } from "../../storage/changes.ts"
import { checkStateRoom } from "../../storage/room.ts"
import { pathsOf } from "./changeFiles.ts"

const noteChanges = Effect.fnUntraced(function* (name: string) {
  const snapshots = yield* Snapshots
  const { root } = yield* Workspace
  const periods = yield* taskUnderWay(name).read
  if (!periods[0]) return
  const { before, since } = periods[0]
  for (const path of new Set(periods.flatMap(({ path }) => path ?? [])))
    yield* Effect.ignore(Effect.try(() => removeStaleTempFiles(path)))
  const after = yield* snapshots.take
  const changes = yield* snapshots.changes(before, after)
  const preexisting = yield* cameIntoView(changes, before, since)
  const paths = pathsOf(changes).filter(
    (path) => !preexisting.has(path) && changedWithin(periods, join(root, path), since),
  )
  if (paths.length === 0) return
  yield* rememberChanges({ task: "the task that was killed", before, after, paths })
  yield* notice(`A task was killed after it changed ${plural(paths.length, "file")}. \`loop undo\` takes that back.`)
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
