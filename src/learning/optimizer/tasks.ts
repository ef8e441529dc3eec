import * as Effect from "effect/Effect"
import type { Episode } from "../../domain/Episode.ts"
import { toRemember } from "../../domain/Knowledge.ts"
import { Settings } from "../../domain/Settings.ts"
import { sha256 } from "../../host/hash.ts"
import { Secrets } from "../../host/Secrets.ts"
import { readEpisode } from "../../storage/episodes.ts"
import { realDiff } from "../mine/realDiff.ts"
import { groupOf, minedId, minedJob, readMined } from "../mine/store.ts"
import { keptSnapshots } from "../replay/copy.ts"
import { feedbackOf } from "../replay/feedback.ts"
import type { ReplayJob } from "../replay/Replay.ts"
import { readablePatch } from "../replay/readablePatch.ts"
import type { Plan } from "./OptimizerState.ts"
import type { LiveRun, TrainingTask } from "./strategy/Backend.ts"
import { without } from "./strategy/lessonList.ts"

export interface RecordedTask extends TrainingTask {
  readonly job: Omit<ReplayJob, "lessons">
  /** What one round cost when it ran live, in dollars. */
  readonly likelyCost?: number | undefined
  /** A mined task's real commit, or what the agent passed with after a failed first round. */
  readonly solution?: string | undefined
}

/** The first round: later ones had a critique to go by, which a replay has not. */
const liveRun = (episode: Episode, diff: string, { model, conditions, pinned }: Plan): LiveRun | undefined => {
  const [first, second] = episode.rounds
  if (!first) return undefined
  const ranAlike = episode.model === model && episode.conditions === conditions && !episode.assisted
  return {
    score: first.passed ? 1 : 0,
    // An episode's diff and turns are those of the whole task.
    feedback: feedbackOf(episode.task, first, second ? undefined : diff),
    turns: second ? undefined : episode.turns,
    solution: second && episode.passed ? diff : undefined,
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

/** Recorded tasks in the same words are near copies, whichever files they started from. */
const groupOfEpisode = ({ task }: Episode): string =>
  sha256(
    `${task.context ?? ""} ${task.text}`
      .toLowerCase()
      .replace(/[\s.,!?]+/g, " ")
      .trim(),
  ).slice(0, 16)

/** Reads a plan's episodes one at a time, and keeps only the little that learning needs of each. */
export const loadTasks = Effect.fnUntraced(function* (plan: Plan) {
  const { judge, optimizer } = yield* Settings
  const { mask } = yield* Secrets
  const mined = new Map((yield* readMined).map((task) => [minedId(task), task]))
  const seen = new Set<string>()
  const tasks: Array<RecordedTask> = []
  for (const id of plan.tasks) {
    const commit = mined.get(id)
    if (commit) {
      const solution = mask(yield* readablePatch(yield* realDiff(commit)))
      // Its hidden tests can score it alone, so it has a judge only if the user's own tasks have one.
      const job = { ...minedJob(commit), settings: { judge } }
      tasks.push({ id, group: groupOf(commit).slice(0, 16), job, solution, replayable: true })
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
    const live = isRepeat ? undefined : liveRun(episode, yield* readablePatch(episode.diff), plan)
    const replayable = !isRepeat && likelyCost < optimizer.max_cost_per_day / 2
    tasks.push({ id, group: groupOfEpisode(episode), job, likelyCost, live, solution: live?.solution, replayable })
  }
  const kept = yield* keptSnapshots(tasks.map(({ job }) => job.snapshot))
  return tasks.map((task) => ({ ...task, replayable: task.replayable && kept.has(task.job.snapshot) }))
})
