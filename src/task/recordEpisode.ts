import * as Effect from "effect/Effect"
import { entriesInUse, textsOf } from "../agent/context/knowledge.ts"
import { conditionsOf, type Episode, type Round } from "../domain/Episode.ts"
import { newId, timestamp } from "../domain/id.ts"
import { relative } from "../domain/path.ts"
import { Settings } from "../domain/Settings.ts"
import type { Status } from "../domain/Task.ts"
import { Snapshots } from "../host/snapshots/Snapshots.ts"
import { Workspace } from "../host/Workspace.ts"
import { Meter } from "../model/Meter.ts"
import { Models } from "../model/Models.ts"
import type { TaskChanges } from "../storage/changes.ts"
import { saveEpisode } from "../storage/episodes.ts"
import type { RunningTask } from "./RunningTask.ts"

interface Ending {
  readonly status: Status
  readonly rounds: ReadonlyArray<Round>
  readonly kept: Round | undefined
  readonly changes: TaskChanges
}

/** Stores a task, for the optimizer to learn from and to replay. */
export const recordEpisode = Effect.fn("recordEpisode")(function* (
  { task, knowledge, model, escalation, assisted, began }: RunningTask,
  { status, rounds, kept, changes }: Ending,
) {
  const { root, directory } = yield* Workspace
  const snapshots = yield* Snapshots
  const models = yield* Models
  const meter = yield* Meter
  const episode: Episode = {
    id: yield* newId,
    time: yield* timestamp,
    task,
    status,
    score: kept?.verdict?.score ?? null,
    passed: status === "passed",
    generation: knowledge.generation,
    lessons: textsOf([...knowledge.rules, ...knowledge.lessons]),
    model: escalation?.from ?? model,
    rounds,
    directory: relative(root, directory),
    snapshot: changes.before,
    diff: yield* snapshots.diff(changes.before, kept?.snapshot ?? changes.after),
    // A replay never has the fallback model, enforced rules, facts or the team's lessons.
    assisted:
      assisted || models.fellBackSince(began) || entriesInUse(knowledge).some(({ source }) => source !== "optimizer"),
    conditions: conditionsOf(yield* Settings),
    ...meter.totals(),
  }
  yield* saveEpisode(episode)
  return episode
})
