import * as Effect from "effect/Effect"
import type { Change, Entry } from "../../host/snapshots/restore.ts"
import { hashOf } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { extract } from "../../host/snapshots/staging.ts"
import { changeFiles, compareWithDisk, withFilesLocked } from "../undo/changeFiles.ts"
import { listFiles } from "../undo/steps.ts"
import type { Work } from "./work.ts"

const modeOf = (entry: Entry) => entry.slice(0, 6)
const isFile = (entry: Entry | null): entry is Entry => entry?.startsWith("100") ?? false

/** The side that changed, or undefined if both did, differently. */
const changedSide = (base: string, users: string, agents: string) => {
  if (users === base) return agents
  return agents === base || agents === users ? users : undefined
}

/** Gives undefined where the two changed the same lines, or the file is not text. */
const mergeLines = Effect.fnUntraced(function* (files: { base: Entry; users: Entry; agents: Entry }) {
  return yield* (yield* Snapshots).aside(
    Effect.fnUntraced(function* (place) {
      const options = { cwd: place.folder, env: { GIT_WORK_TREE: place.folder } }
      yield* extract(place, new Map(Object.entries(files)))
      if (yield* Effect.isFailure(place.git(["merge-file", "--quiet", "users", "base", "agents"], options)))
        return undefined
      return (yield* place.git(["hash-object", "-w", "--no-filters", "users"], options)).trim()
    }),
  )
})

/** Joins the user's and the agent's changes to one file. Gives undefined for a conflict. */
const mergeFile = Effect.fnUntraced(function* (base: Entry | null, users: Entry | null, agents: Entry | null) {
  if (!isFile(base) || !isFile(users) || !isFile(agents)) return undefined
  const hash = changedSide(hashOf(base), hashOf(users), hashOf(agents)) ?? (yield* mergeLines({ base, users, agents }))
  return hash && `${changedSide(modeOf(base), modeOf(users), modeOf(agents))} ${hash}`
})

/** Joins changes that were made in a copy with the files as they are now. It writes none of them. */
export const planMerge = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
  const { due, blocked } = yield* compareWithDisk(changes)
  const conflicts = new Set(blocked)
  const merged: Array<Change> = []
  for (const { path, expected, before, after } of due) {
    const result = before === expected ? after : yield* mergeFile(expected, before, after)
    if (result === undefined) conflicts.add(path)
    else if (result !== before) merged.push({ path, before, after: result })
  }
  return { merged, conflicts: [...conflicts] }
})

export const conflictReason = (paths: ReadonlyArray<string>): string =>
  `The work was not merged: it conflicts with your ${listFiles(paths)}.`

/** Brings a run's changes into the user's files, all or none. Gives the paths that conflict. */
export const mergeBack = Effect.fn("mergeBack")(function* (task: string, { changes, end }: Work) {
  const { merged, conflicts } = yield* planMerge(changes)
  if (conflicts.length === 0 && merged.length > 0)
    yield* changeFiles(merged, { task, mergedFrom: end, label: "Before the merge" })
  return conflicts
}, withFilesLocked)
