import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { commonGitFolder, Workspace } from "../Workspace.ts"
import { type GitTrees, keepGitFolders } from "./gitState.ts"
import { keepIgnored } from "./ignoredFiles.ts"
import type { Change } from "./restore.ts"
import { Snapshots } from "./Snapshots.ts"

/** A project at one moment. In a copy, and in what an earlier release stored, it has the `files` alone. */
export interface Checkpoint {
  readonly time: number
  /** The snapshot. The judge, isolation and replays see no more than this. */
  readonly files: string
  /** A tree of the ignored files that cannot be made again. */
  readonly ignored?: string | undefined
  readonly git?: GitTrees | undefined
  /** The files and folders that are too large or secret, from the root. */
  readonly unkept?: ReadonlyArray<string> | undefined
}

/**
 * Takes a checkpoint, with the project's own git folder and the `nested` ones, which are given from the root.
 * `rebuildable` are the absolute paths of the dependencies and build output that it leaves out.
 */
export const takeCheckpoint = Effect.fn("takeCheckpoint")(function* (nested: Iterable<string>) {
  const { root, origin } = yield* Workspace
  const snapshots = yield* Snapshots
  const time = Date.now()
  if (origin) return { checkpoint: { time, files: yield* snapshots.take } as Checkpoint, rebuildable: [] }

  const folders = new Set([relative(root, commonGitFolder(root) ?? join(root, ".git")), ...nested])
  const withIgnored = Effect.flatMap(snapshots.takeAndList, (files) =>
    Effect.map(keepIgnored(files.ignored), (ignored) => ({ files, ignored })),
  )
  const [{ files, ignored }, git] = yield* Effect.all([withIgnored, keepGitFolders([...folders])], { concurrency: 2 })
  const unkept = [...files.unkept, ...[...ignored.unkept, ...git.unkept].map((path) => relative(root, path))]
  const checkpoint: Checkpoint = { time, files: files.snapshot, ignored: ignored.tree, git: git.trees, unkept }
  return { checkpoint, rebuildable: ignored.rebuildable }
})

export const holdTheSame = (a: Checkpoint, b: Checkpoint): boolean =>
  JSON.stringify([a.files, a.ignored, a.git]) === JSON.stringify([b.files, b.ignored, b.git])

export interface FileChange extends Change {
  /** The file was ignored before and after. */
  readonly ignored?: boolean | undefined
}

/** The files that differ between two checkpoints, ignored or not. One that only came to be ignored has not changed. */
export const changesBetween = Effect.fnUntraced(function* (from: Checkpoint, to: Checkpoint) {
  const { changes } = yield* Snapshots
  const [visible, ignored] = yield* Effect.all(
    [
      changes(from.files, to.files),
      from.ignored && to.ignored ? changes(from.ignored, to.ignored) : Effect.succeed([]),
    ],
    { concurrency: 2 },
  )
  const byPath = new Map<string, FileChange>(ignored.map((change) => [change.path, { ...change, ignored: true }]))
  for (const { path, before, after } of visible) {
    const other = byPath.get(path)
    byPath.set(path, { path, before: before ?? other?.before ?? null, after: after ?? other?.after ?? null })
  }
  return [...byPath.values()].filter(({ before, after }) => before !== after)
})
