import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { treeOf } from "../host/snapshots/entries.ts"
import { isRef } from "../host/snapshots/gitState.ts"
import { Snapshots } from "../host/snapshots/Snapshots.ts"
import { document, journal } from "./records.ts"
import { Storage } from "./Storage.ts"

/** Stored text has secrets masked in it, and a path must come back exactly, even one that spells a password. */
export const StoredPath = Schema.StringFromBase64

/** A value that is full of paths, kept from masking in the same way. */
export const unmasked = <A, I>(schema: Schema.Schema<A, I>) => Schema.compose(StoredPath, Schema.parseJson(schema))

export const Change = Schema.Struct({
  path: Schema.String,
  before: Schema.NullOr(Schema.String),
  after: Schema.NullOr(Schema.String),
  shared: Schema.optional(Schema.Boolean),
})
export const GitChanges = unmasked(Schema.Array(Schema.Struct({ ...Change.fields, folder: Schema.String })))

/** What a task did to the files: two snapshots, and the paths between them that were `loop`'s doing. */
export const TaskChanges = Schema.Struct({
  task: Schema.String,
  before: Schema.String,
  after: Schema.String,
  paths: Schema.Array(StoredPath),
  /** Those of the paths that a user also changed while the task ran. */
  shared: Schema.optional(Schema.Array(StoredPath)),
  /** What it did to git's own state. */
  git: Schema.optional(GitChanges),
  /** Set where these changes took the task back. */
  undone: Schema.optional(Schema.Boolean),
  /** The snapshot of the worktree that they were merged from. */
  mergedFrom: Schema.optional(Schema.String),
})
export type TaskChanges = typeof TaskChanges.Type

export const lastChanges = document("last-changes.json", TaskChanges)

/** Makes these the changes that `loop undo` takes back. */
export const rememberChanges = Effect.fnUntraced(function* (changes: TaskChanges) {
  const { keep } = yield* Snapshots
  yield* keep(changes.before, "undo-before")
  yield* keep(changes.after, "undo-after")
  const inGit = changes.git?.flatMap(({ path, before, after }) => (isRef(path) ? [] : [before, after])) ?? []
  if (inGit.length > 0) yield* keep(yield* treeOf(new Map(inGit.map((entry, at) => [`${at}`, entry]))), "undo-git")
  yield* lastChanges.write(changes)
})

/** The folder of records that exist only while work is under way. After a kill they say what is left to do. */
export const UNFINISHED = "unfinished"

/** A merge, an undo or a rewind that is being written to the user's files. */
export const changesUnderWay = document(`${UNFINISHED}/changes`, TaskChanges)

/** When a running task may have changed files. `before` and `since` are its start. */
export const taskUnderWay = (name: string) =>
  journal(
    `${UNFINISHED}/${name}`,
    Schema.Struct({
      before: Schema.String,
      since: Schema.Number,
      start: Schema.Number,
      end: Schema.Number,
      path: Schema.optional(StoredPath),
      kind: Schema.optional(Schema.Literal("command", "tests", "job")),
      command: Schema.optional(Schema.String),
      /** The period is that of another task, which ran in the same folder meanwhile and has ended. */
      foreign: Schema.optional(Schema.Boolean),
    }),
  )

/** Holds an unfinished record until the scope ends. Gives false if a living process has it. */
export const claim = (name: string) => Effect.flatMap(Storage, (storage) => storage.tryLock(name))

/** Calls `finish` for each record of a kind whose process has died. */
export const forEachAbandoned = <E, R>(kind: string, finish: (name: string) => Effect.Effect<void, E, R>) =>
  Effect.gen(function* () {
    for (const name of yield* (yield* Storage).list(UNFINISHED)) {
      if (name.startsWith(`${kind}-`)) yield* Effect.scoped(Effect.whenEffect(finish(name), claim(name)))
    }
  })
