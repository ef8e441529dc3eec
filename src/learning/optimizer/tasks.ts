import * as Effect from "effect/Effect"
import type { Episode } from "../../domain/Episode.ts"
import { toRemember } from "../../domain/Knowledge.ts"
import { Settings } from "../../domain/Settings.ts"
import { sha256 } from "../../host/hash.ts"
import { readEpisode } from "../../storage/episodes.ts"
import { minedId, minedJob, readMined } from "../mine/store.ts"
import { keptSnapshots } from "../replay/copy.ts"
import { feedbackOf } from "../replay/feedback.ts"
import type { ReplayJob } from "../replay/Replay.ts"
import type { Plan } from "./OptimizerState.ts"
import type { LiveRun, TrainingTask } from "./strategy/Backend.ts"
import { without } from "./strategy/lessonList.ts"

export interface RecordedTask extends TrainingTask {
  readonly job: Omit<ReplayJob, "lessons">
  /** What one round cost when it ran live. */
  readonly likelyCost: number
}

/** The first round: later ones had a critique to go by, which a replay has not. */
const liveAttempt = (episode: Episode, { model, conditions, pinned }: Plan): LiveRun | undefined => {
  const [first] = episode.rounds
  if (!first) return undefined
  const ranAlike = episode.model === model && episode.conditions === conditions && !episode.assisted
  return {
    score: first.passed ? 1 : 0,
    feedback: feedbackOf(episode.task, first),
    comparable: ranAlike && without(pinned, episode.lessons).length === 0,
    lessons: without(episode.lessons, pinned),
  }
}

const smallTalk = /^\W*(thanks?|thx|ok(ay)?|hi|hello|hey|great|nice|cool|good|perfect|lgtm|yes|no)\b/i

/** Talk that asked for no work: nothing was read, changed, tested or held to a criterion. */
const isChatter = ({ task, diff, rounds }: Episode): boolean =>
  toRemember(task.text) !== undefined ||
  ((task.context !== undefined || smallTalk.test(task.text)) &&
    diff === "" &&
    task.success.length + task.failure.length === 0 &&
    rounds.every(({ actions, test }) => actions.length === 0 && test === null))

/** Reads a plan's episodes one at a time, and keeps only the little that learning needs of each. */
export const loadTasks = Effect.fnUntraced(function* (plan: Plan) {
  const { judge, optimizer } = yield* Settings
  const { max_cost_per_day } = optimizer
  const mined = new Map((yield* readMined).map((task) => [minedId(task), task]))
  const seen = new Set<string>()
  const tasks: Array<RecordedTask> = []
  for (const id of plan.tasks) {
    const commit = mined.get(id)
    if (commit) {
      // Its hidden tests can score it alone, so it has a judge only if the user's own tasks have one.
      tasks.push({ id, job: { ...minedJob(commit), settings: { judge } }, likelyCost: 0, replayable: true })
      continue
    }
    // One damaged record must not stop learning for good.
    const episode = yield* Effect.orElseSucceed(readEpisode(id), () => undefined)
    if (!episode || isChatter(episode)) continue
    const { task, snapshot, directory, cost, rounds } = episode
    const job = { task, snapshot, directory }
    const likelyCost = (cost ?? 0) / Math.max(1, rounds.length)
    // A task that was run again is no new test of a draft that has learned from it.
    const identity = sha256(JSON.stringify(job))
    const isRepeat = seen.has(identity)
    seen.add(identity)
    const live = isRepeat ? undefined : liveAttempt(episode, plan)
    tasks.push({ id, job, likelyCost, live, replayable: !isRepeat && likelyCost < max_cost_per_day / 2 })
  }
  const kept = yield* keptSnapshots(tasks.map(({ job }) => job.snapshot))
  return tasks.map((task) => ({ ...task, replayable: task.replayable && kept.has(task.job.snapshot) }))
})
