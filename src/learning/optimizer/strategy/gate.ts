import * as Num from "effect/Number"
import * as Schema from "effect/Schema"

// The gate's statistics. Each task gives one difference, however often it ran: a model that repeats itself makes
// repeats agree, and they must not pass for more evidence.

/** What the gate needs of a run. `cost` is in dollars, or in tokens for a model with no price. */
export const Measured = Schema.Struct({
  score: Schema.Number.pipe(Schema.between(0, 1)),
  cost: Schema.optional(Schema.Number),
  turns: Schema.optional(Schema.Number),
})
export type Measured = typeof Measured.Type

/** One task's runs, at least one on each side. */
export const PairedTask = Schema.Struct({ current: Schema.Array(Measured), draft: Schema.Array(Measured) })
export type PairedTask = typeof PairedTask.Type

/** The draft's figure over that of the lessons in use: a geometric mean, over the tasks that both sides passed. */
const Ratio = Schema.Struct({ ratio: Schema.Number, low: Schema.Number, high: Schema.Number, tasks: Schema.Int })
export type Ratio = typeof Ratio.Type

const differences = {
  /** The draft's pass rate minus that of the lessons in use, from -1 to 1. */
  difference: Schema.Number,
  low: Schema.Number,
  high: Schema.Number,
  tasks: Schema.Int,
  cost: Schema.optional(Ratio),
}

export const Win = Schema.Literal("passes", "cost")
export type Win = typeof Win.Type

/** How a draft did against the lessons in use, paired by task. */
export const Comparison = Schema.Struct({
  ...differences,
  turns: Schema.optional(Ratio),
  /** What `cost` compares. */
  unit: Schema.optional(Schema.Literal("dollars", "tokens")),
  /** The two-sided level of the intervals. */
  confidence: Schema.Number,
  /** The replays behind this evidence. Live runs are free and not counted. */
  replays: Schema.Int,
  wonBy: Schema.optional(Win),
  /** Where the draft had learned from these tasks: how the drafts that it was made of did on tasks they had not. */
  heldOut: Schema.optional(Schema.Struct(differences)),
})
export type Comparison = typeof Comparison.Type

/** One task's values, at least one on each side. */
export interface Pair {
  readonly current: ReadonlyArray<number>
  readonly draft: ReadonlyArray<number>
}

/** Nothing passes on fewer tasks than this. */
export const minTasks = 5

/** The gate rules at most this many times on one draft. */
export const maxLooks = 4

/**
 * Standard errors to each side of an interval (Haybittle and Peto). The early looks ask for so much that the last one
 * hardly pays for them, and the intervals of all looks hold together about 95 times in 100.
 */
const bar = { early: 3, last: 2.01 }

/** A saving has to be at least this. It also leaves most of the 2.5% chance of a false win to the pass rate. */
const MIN_SAVING = 0.05

/** A cheaper draft that has lost this much of the pass rate gets by about one time in ten. */
const PASS_MARGIN = 0.1
const MARGIN_BAR = 1.2

export const mean = (values: ReadonlyArray<number>): number => Num.sumAll(values) / Math.max(1, values.length)

export const differenceOf = ({ current, draft }: Pair): number => mean(draft) - mean(current)

/** A task that has no score on one side says nothing, and is left out. */
export const pairUp = (
  current: ReadonlyArray<Measured & { readonly taskId: string }>,
  draft: ReadonlyArray<Measured & { readonly taskId: string }>,
): ReadonlyArray<PairedTask> => {
  const runsOn = (runs: typeof draft, id: string) =>
    runs.filter(({ taskId }) => taskId === id).map(({ score, cost, turns }) => ({ score, cost, turns }))
  return [...new Set(draft.map(({ taskId }) => taskId))]
    .map((id) => ({ current: runsOn(current, id), draft: runsOn(draft, id) }))
    .filter((pair) => pair.current.length > 0)
}

const differencesIn = (tasks: ReadonlyArray<PairedTask>, valuesOf: (run: Measured) => ReadonlyArray<number>) =>
  tasks
    .map(({ current, draft }) => ({ current: current.flatMap(valuesOf), draft: draft.flatMap(valuesOf) }))
    .filter(({ current, draft }) => current.length > 0 && draft.length > 0)
    .map(differenceOf)

export const passDifferences = (tasks: ReadonlyArray<PairedTask>) => differencesIn(tasks, ({ score }) => [score])

/** Only passing runs count, or giving up early would look like a saving. */
const logRatios = (tasks: ReadonlyArray<PairedTask>, measure: "cost" | "turns") =>
  differencesIn(tasks, ({ score, [measure]: value }) => (score === 1 && value ? [Math.log(value)] : []))

/** The sum in units of its own noise. One task alone, however large its difference, makes exactly 1. */
const consistency = (values: ReadonlyArray<number>): number => Num.sumAll(values) / (Math.hypot(...values) || 1)

/** How far the draft is ahead on each count, in standard errors. */
export const leadOf = (tasks: ReadonlyArray<PairedTask>): Record<Win, number> => ({
  passes: consistency(passDifferences(tasks)),
  cost: -consistency(logRatios(tasks, "cost")),
})

/** Half the width of the range of levels from which the values' `consistency` is under `z`. */
const marginOf = (values: ReadonlyArray<number>, z: number): number => {
  const centre = mean(values)
  const room = values.length * (values.length - z ** 2)
  return room > 0 ? z * Math.sqrt(Num.sumAll(values.map((value) => (value - centre) ** 2)) / room) : Infinity
}

const passInterval = (tasks: ReadonlyArray<PairedTask>, z: number) => {
  const values = passDifferences(tasks)
  const [difference, margin] = [mean(values), marginOf(values, z)]
  // Runs that all agree are no certainty: this share of runs could go the other way and not have shown (Wilson).
  const pairs = Num.sumAll(tasks.map(({ current, draft }) => 2 / (1 / current.length + 1 / draft.length)))
  const unseen = z ** 2 / (pairs + z ** 2)
  return {
    difference,
    low: Math.max(-1, Math.min(difference - margin, (1 - unseen) * difference - unseen)),
    high: Math.min(1, Math.max(difference + margin, (1 - unseen) * difference + unseen)),
  }
}

const ratioOf = (logs: ReadonlyArray<number>, z: number): Ratio | undefined => {
  const [centre, margin] = [mean(logs), marginOf(logs, z)]
  const [low, high] = [Math.exp(centre - margin), Math.exp(centre + margin)]
  return logs.length >= minTasks && Number.isFinite(high)
    ? { ratio: Math.exp(centre), low, high, tasks: logs.length }
    : undefined
}

export const compare = (tasks: ReadonlyArray<PairedTask>, replays: number, z = bar.last): Comparison => ({
  ...passInterval(tasks, z),
  confidence: 0.95,
  tasks: tasks.length,
  replays,
  cost: ratioOf(logRatios(tasks, "cost"), z),
  turns: ratioOf(logRatios(tasks, "turns"), z),
})

export interface Look {
  /** The share of the planned runs that has been made. At 1 this is the last look. */
  readonly progress: number
  readonly replays: number
  /** The ways in which the draft may win, where not both. */
  readonly mayWinBy?: ReadonlyArray<Win> | undefined
}

export interface Ruling {
  /** The draft has won if this has `wonBy`. */
  readonly evidence: Comparison
  /** It has won, or the runs are used up, or the rest of them are very unlikely to bring a win. */
  readonly isOver: boolean
}

/** With fewer tasks the draft is never given up on. */
const MIN_TASKS_TO_GIVE_UP = 10

/** One look at the evidence. A draft wins by passing more often, or by costing less while passing as often. */
export const rule = (
  tasks: ReadonlyArray<PairedTask>,
  { progress, replays, mayWinBy = Win.literals }: Look,
): Ruling => {
  const isLast = progress >= 1
  const evidence = compare(tasks, replays, isLast ? bar.last : bar.early)
  const passesAsOften =
    evidence.difference > -PASS_MARGIN / 2 && passInterval(tasks, isLast ? MARGIN_BAR : bar.early).low > -PASS_MARGIN
  const wins = { passes: evidence.low > 0, cost: (evidence.cost?.high ?? 1) < 1 - MIN_SAVING && passesAsOften }
  const wonBy = tasks.length >= minTasks ? mayWinBy.find((way) => wins[way]) : undefined

  // Giving up can never cause a promotion, so this line costs only a little power.
  const lead = leadOf(tasks)
  const isOnCourse = (way: Win) => lead[way] * Math.sqrt(progress) >= 2.8 * progress - 1.3
  const isHopeless = tasks.length >= MIN_TASKS_TO_GIVE_UP && (lead.passes < -2 || !mayWinBy.some(isOnCourse))
  return { evidence: { ...evidence, wonBy }, isOver: wonBy !== undefined || isLast || isHopeless }
}
