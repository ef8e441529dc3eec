import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
import type { EpisodeSummary } from "../../domain/Episode.ts"
import { notice } from "../../domain/Event.ts"
import { percent } from "../../domain/text.ts"
import { recentHistory } from "../../storage/episodes.ts"
import { document } from "../../storage/records.ts"
import {
  currentGeneration,
  deriveGeneration,
  type Generation,
  type LessonSet,
  readGeneration,
  readGenerations,
  switchGeneration,
} from "./generations.ts"
import { mean, minTasks } from "./strategy/gate.ts"
import { without } from "./strategy/lessonList.ts"

// The gate sees too few tasks to be the last word, so the user's own tasks are watched after a promotion.

/** The numbers of tasks since a promotion at which they are compared with those before it. */
const LOOKS = [5, 10, 20, 40, 80]
const MAX_BEFORE = 80
const MAX_HISTORY = 400
/** In standard errors. Over all the looks, on both counts, a harmless generation is rolled back under one time in 20. */
const BAR = 2.5

const Watched = Schema.Struct({
  rolledBack: Schema.Array(Schema.Struct({ generation: Schema.Int, reason: Schema.String })),
  /** The generation and the model of the last notice that lessons are unproven. */
  told: Schema.optional(Schema.String),
})
const file = document("optimizer/watched.json", Watched)
const nothingYet: typeof Watched.Type = { rolledBack: [] }

export const readRollbacks = Effect.map(file.read, (stored = nothingYet) => stored.rolledBack)

/** The generation that brought the learned lessons in use, and those that have only changed rules or removed some since. */
const findPromotion = Effect.fnUntraced(function* (current: LessonSet) {
  if (current.learned.length === 0) return undefined
  const all = new Map((yield* readGenerations).map((each) => [each.generation, each]))
  const heirs = new Set<number>()
  for (let each = all.get(current.generation); each && !heirs.has(each.generation); each = all.get(each.parent)) {
    heirs.add(each.generation)
    if (each.origin === "promoted" || each.origin === "accepted") return { promotion: each, heirs }
  }
  return undefined
})

/** The model that the latest task ran with, if that is not the one that the lessons were proven with. */
const otherModel = ({ model, time }: Generation, latest: EpisodeSummary | undefined) =>
  model !== undefined && latest && latest.time > time && latest.model !== model
    ? { provenWith: model, model: latest.model }
    : null

export const findUnproven = Effect.fnUntraced(function* (current: LessonSet) {
  const found = yield* findPromotion(current)
  return found ? otherModel(found.promotion, (yield* recentHistory(1)).recent[0]) : null
})

export const formatUnproven = ({ provenWith, model }: { provenWith: string; model: string }): string =>
  `The lessons in use are unproven with ${model}: they were proven with ${provenWith}. \`loop eval\` tests them again.`

/** How far the mean has risen, in standard errors of the two samples taken as one. */
const rise = (before: ReadonlyArray<number>, after: ReadonlyArray<number>): number => {
  if (Math.min(before.length, after.length) < minTasks) return 0
  const all = [...before, ...after]
  const centre = mean(all)
  const variance = Num.sumAll(all.map((value) => (value - centre) ** 2)) / (all.length - 1)
  const error = Math.sqrt(variance * (1 / before.length + 1 / after.length))
  return error > 1e-9 ? (mean(after) - mean(before)) / error : 0
}

type Tasks = ReadonlyArray<Pick<EpisodeSummary, "passed" | "rounds" | "cost" | "turns">>

const whyWorse = (before: Tasks, after: Tasks): string | undefined => {
  const passes = (tasks: Tasks) => tasks.map(({ passed, rounds }) => Number(passed && rounds === 1))
  const [was, is] = [mean(passes(before)), mean(passes(after))]
  // Half a task is given back, as a few failures in a row come by chance more often than a normal curve says.
  const forgiven = passes(after).map((value) => value + 0.5 / after.length)
  if (rise(passes(before), forgiven) < -BAR)
    return `${percent(is)} of ${after.length} tasks passed in the first round with it, and ${percent(was)} of ${before.length} before`

  const measure = [...before, ...after].every(({ cost }) => cost) ? "cost" : "turns"
  const logs = (tasks: Tasks) =>
    tasks.flatMap(({ passed, [measure]: value }) => (passed && value ? Math.log(value) : []))
  if (is > was || rise(logs(before), logs(after)) < BAR) return undefined
  const ratio = Math.exp(mean(logs(after)) - mean(logs(before)))
  return `${after.length} tasks passed no more often with it, and took ${percent(ratio - 1)} more ${measure === "cost" ? "money" : "turns"}`
}

/** Why the tasks since a promotion have turned against it, if they have. Only the first of them up to a look count. */
export const turnedAgainst = (before: Tasks, after: Tasks): string | undefined => {
  const look = LOOKS.findLast((count) => count <= after.length)
  return look === undefined ? undefined : whyWorse(before, after.slice(0, look))
}

/** Puts back the lessons from before a promotion. Rules stay as they are now, and so does what the user has forgotten. */
const undoPromotion = (promotion: Generation, watched: LessonSet) =>
  switchGeneration(
    Effect.fnUntraced(function* (current) {
      const earlier = yield* readGeneration(promotion.parent)
      if (!earlier || current.generation !== watched.generation) return current
      if (current.generation === promotion.generation) return earlier
      const { pinned, rules } = current
      const learned = without(earlier.learned, without(promotion.learned, current.learned))
      return yield* deriveGeneration(earlier, { origin: "rolled-back", pinned, rules, learned })
    }),
  )

/** Looks at the live tasks since the lessons in use came in. It says what it finds, and never fails a task. */
export const watchLiveResults = Effect.gen(function* () {
  const current = yield* currentGeneration
  const found = yield* findPromotion(current)
  if (!found) return
  const { promotion, heirs } = found
  const { recent } = yield* recentHistory(MAX_HISTORY)
  const { rolledBack, told } = (yield* file.read) ?? nothingYet

  const unproven = otherModel(promotion, recent.at(-1))
  const subject = `${promotion.generation} ${unproven?.model}`
  if (unproven && told !== subject) {
    yield* file.update((stored = nothingYet) => ({ ...stored, told: subject }))
    yield* notice(formatUnproven(unproven))
  }

  // A user who has put it back has the last word.
  if (rolledBack.some(({ generation }) => generation === promotion.generation)) return
  // An interrupt or a provider's failure says nothing about the lessons, and neither does another model's work.
  const tasks = recent.filter(
    ({ model, status }) => model === recent.at(-1)?.model && ["passed", "failed", "limit"].includes(status),
  )
  const reason = turnedAgainst(
    tasks.filter(({ time }) => time < promotion.time).slice(-MAX_BEFORE),
    tasks.filter(({ generation }) => heirs.has(generation)),
  )
  if (!reason) return
  const { generation, previous } = yield* undoPromotion(promotion, current)
  if (generation === previous) return
  const entry = { generation: promotion.generation, reason }
  yield* file.update((stored = nothingYet) => ({ ...stored, rolledBack: [...stored.rolledBack, entry] }))
  yield* notice(
    `The lessons of generation ${promotion.generation} were rolled back: ${reason}. ` +
      `Generation ${generation} is now in use. \`loop learned rollback ${previous}\` brings them back.`,
  )
}).pipe(Effect.catchAll(({ message }) => notice(`Could not check the lessons against your tasks. ${message}`)))
