import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { journal } from "../../storage/records.ts"

/** `commit`: a change from git history. `synthetic`: a function that was taken out of today's code. */
export const TaskKind = Schema.Literal("commit", "synthetic")
export type TaskKind = typeof TaskKind.Type

/** A change that makes failing tests pass. Nobody ran it, so it is no part of the history. */
export const MinedTask = Schema.Struct({
  /** A synthetic task has no commit, and has a hash of what was taken out in its place. */
  commit: Schema.String,
  kind: Schema.optional(TaskKind),
  /** The `commit` of the first task that this one is a near copy of. */
  group: Schema.optional(Schema.String),
  task: Schema.String,
  test: Schema.String,
  /** The working folder, relative to the project's root. */
  directory: Schema.String,
  /** The files before the change. */
  snapshot: Schema.String,
  /** The files after it. */
  fixed: Schema.optional(Schema.String),
  hiddenTests: Schema.String,
  /** Learning never sees it, so that `loop eval` has something fair to measure on. */
  heldOut: Schema.Boolean,
  /** When it was first mined. */
  time: Schema.String,
})
export type MinedTask = typeof MinedTask.Type

const file = journal("mined.jsonl", MinedTask)

export const saveMined = file.append

export const minedId = ({ commit }: Pick<MinedTask, "commit">): string => `mined-${commit}`

export const kindOf = ({ kind }: Pick<MinedTask, "kind">): TaskKind => kind ?? "commit"

/** Near copies share this key. They are held out together, and count as one task in statistics. */
export const groupOf = ({ group, commit }: Pick<MinedTask, "group" | "commit">): string => group ?? commit

/** In the order that they were found. Of a commit that was mined again, the later record stands. */
export const readMined = Effect.map(file.read, (all) => [...new Map(all.map((task) => [task.commit, task])).values()])

/** What a replay of it needs, but for the lessons. */
export const minedJob = ({ task, test, snapshot, hiddenTests, directory }: Omit<MinedTask, "heldOut" | "time">) => ({
  task: { text: task, success: [], failure: [], testCommand: test },
  snapshot,
  hiddenTests,
  directory,
})
