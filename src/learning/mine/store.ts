import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { journal } from "../../storage/records.ts"

/** A commit whose tests fail before it and pass after it. Nobody ran it, so it is no part of the history. */
export const MinedTask = Schema.Struct({
  commit: Schema.String,
  task: Schema.String,
  test: Schema.String,
  /** The working folder, relative to the project's root. */
  directory: Schema.String,
  /** The files before the commit. */
  snapshot: Schema.String,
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

/** In the order that they were found. Of a commit that was mined again, the later record stands. */
export const readMined = Effect.map(file.read, (all) => [...new Map(all.map((task) => [task.commit, task])).values()])

/** What a replay of it needs, but for the lessons. */
export const minedJob = ({ task, test, snapshot, hiddenTests, directory }: Omit<MinedTask, "heldOut" | "time">) => ({
  task: { text: task, success: [], failure: [], testCommand: test },
  snapshot,
  hiddenTests,
  directory,
})
