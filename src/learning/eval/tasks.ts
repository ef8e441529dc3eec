import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { join, relative } from "../../domain/path.ts"
import { oneLine } from "../../domain/text.ts"
import { orSetupError } from "../../host/files.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { Workspace } from "../../host/Workspace.ts"
import { groupOf, kindOf, readMined } from "../mine/store.ts"
import { makeCommitImporter } from "../mine/trees.ts"
import type { ReplayJob } from "../replay/Replay.ts"
import type { Experiment } from "./Experiment.ts"
import type { EvalTaskKind } from "./results.ts"
import { type Start, startOf } from "./sources.ts"

export interface EvalTask {
  readonly name: string
  readonly kind: typeof EvalTaskKind.Type
  /** Near copies share it. */
  readonly group?: string | undefined
  readonly job: Pick<ReplayJob, "task" | "snapshot" | "directory" | "hiddenTests">
  readonly source?: Start["source"]
}

/** The tasks that an experiment lists. `ownFiles` are kept out of them: one variant must not read another's prompt. */
export const listedTasks = Effect.fnUntraced(function* (
  tasks: Experiment["tasks"],
  options: { readonly ownFiles: ReadonlyArray<string>; readonly fresh: boolean },
) {
  const { root, directory: working } = yield* Workspace
  const ownFiles = yield* Effect.forEach(options.ownFiles, (yield* FileSystem).realPath).pipe(
    orSetupError("Could not read the experiment's files"),
  )
  const mined = new Map((yield* readMined).map((task) => [task.commit, task]))

  const prepare = Effect.fnUntraced(function* (entry: Experiment["tasks"][number]) {
    const { snapshot, source } = yield* startOf(entry, options.fresh)
    const files = yield* entriesOf(snapshot)
    const own = ownFiles.map((path) => relative(source?.root ?? root, path))
    const others = [...files].filter(([path]) => !own.some((each) => path === each || path.startsWith(`${each}/`)))
    const cleared = others.length === files.size ? snapshot : yield* treeOf(new Map(others))
    return { snapshot: cleared, source, paths: others.map(([path]) => path) }
  })
  const prepared = new Map<string, Effect.Effect.Success<ReturnType<typeof prepare>>>()
  const importCommit = makeCommitImporter()

  const load = Effect.fnUntraced(function* (entry: Experiment["tasks"][number], name: string) {
    const { task: text, success = [], failure = [], test, base, repo, ref, commit, subdirectory } = entry
    const task = { text, success, failure, testCommand: test }
    const directory = relative("/top", join("/top", subdirectory ?? (repo ? "" : relative(root, working))))
    if (commit && test) {
      const { snapshot, hiddenTests } = yield* importCommit(commit, { command: test, directory }, entry.scoring)
      return { name, job: { task, snapshot, hiddenTests, directory } }
    }
    const key = JSON.stringify([base, repo, ref])
    const start = prepared.get(key) ?? (yield* prepare(entry))
    prepared.set(key, start)
    if (subdirectory && directory && !start.paths.some((path) => path.startsWith(`${directory}/`)))
      return yield* new SetupError({ message: `its files have no folder ${subdirectory}.` })
    return { name, job: { task, snapshot: start.snapshot, directory }, source: start.source }
  })

  return yield* Effect.forEach(tasks, (entry) => {
    const name = entry.name ?? oneLine(`${entry.commit?.slice(0, 8) ?? ""} ${entry.task}`, 70)
    const stored = mined.get(entry.commit ?? "")
    const kind = entry.kind ?? (entry.commit ? kindOf(stored ?? {}) : "listed")
    return Effect.mapBoth(load(entry, name), {
      onSuccess: (task): EvalTask => ({ ...task, kind, group: entry.group ?? (stored && groupOf(stored)) }),
      onFailure: ({ message }) => new SetupError({ message: `Task "${name}": ${message}` }),
    })
  })
})
