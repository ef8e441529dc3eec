import * as Effect from "effect/Effect"
import { firstFew } from "../../domain/text.ts"
import { attribute, type TaskTimeline } from "../../host/snapshots/authorship.ts"
import type { Checkpoint } from "../../host/snapshots/Checkpoint.ts"
import { snapshotsOf } from "../../host/snapshots/entries.ts"
import type { Change } from "../../host/snapshots/restore.ts"
import { rememberChanges } from "../../storage/changes.ts"
import type { Step } from "../../storage/checkpoints.ts"

export const pathsOf = (changes: ReadonlyArray<Change>): Array<string> => changes.map(({ path }) => path)

/** Names a few files, for a message. */
export const listFiles = (paths: ReadonlyArray<string>, most = 10): string => firstFew(paths, most)

/** The step from one checkpoint to the next, and the paths that `others` changed in it. */
export const stepBetween = Effect.fnUntraced(function* (from: Checkpoint, checkpoint: Checkpoint, by: TaskTimeline) {
  const { files, git, others } = yield* attribute(from, checkpoint, by)
  const parts = [
    ...(files.length > 0 ? [`the agent changed ${listFiles(pathsOf(files), 3)}`] : []),
    ...(others.length > 0 ? [`you changed ${listFiles(others, 3)}`] : []),
  ]
  const label = `After ${parts.join("; ") || `${git.length > 0 ? "the agent" : "you"} used git`}`
  return { step: { checkpoint, label, files, git } satisfies Step, others }
})

type Shareable = Change & { readonly folder?: string; readonly shared?: boolean | undefined }

/** Each path's change from its first to its last. It is `shared` if someone else changed the path in between. */
export const netChanges = <C extends Shareable>(changes: ReadonlyArray<C>): Array<C> => {
  const net = new Map<string, C>()
  for (const change of changes) {
    const key = `${change.folder ?? ""}/${change.path}`
    const first = net.get(key)
    const shared = first && (first.shared || change.shared || first.after !== change.before)
    net.set(key, first ? { ...change, before: first.before, shared } : change)
  }
  return [...net.values()].filter(({ before, after }) => before !== after).sort((a, b) => (a.path < b.path ? -1 : 1))
}

/** All that a task did in its steps. */
export const changesIn = (steps: ReadonlyArray<Step>) => {
  const git = netChanges(steps.flatMap((step) => step.git ?? []))
  // A branch that was made and deleted again leaves nothing but lines in a log.
  const isLogsAlone = git.every(({ path, after }) => after !== null && /^logs\/(?!refs\/stash)/.test(path))
  return {
    files: netChanges(steps.flatMap((step) => step.files ?? [])),
    git: isLogsAlone ? [] : git,
  }
}

/** Makes a task's changes, if it has any, those that `loop undo` takes back. */
export const rememberTask = Effect.fnUntraced(function* (task: string, { files, git }: ReturnType<typeof changesIn>) {
  if (files.length === 0 && git.length === 0) return
  const shared = pathsOf(files.filter((change) => change.shared))
  yield* rememberChanges({ task, ...(yield* snapshotsOf(files)), paths: pathsOf(files), shared, git })
})
