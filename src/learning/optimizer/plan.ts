import * as Effect from "effect/Effect"
import { conditionsOf } from "../../domain/Episode.ts"
import { SetupError } from "../../domain/errors.ts"
import { newId } from "../../domain/id.ts"
import { Settings } from "../../domain/Settings.ts"
import { plural } from "../../domain/text.ts"
import { noUsage } from "../../domain/Usage.ts"
import { canJudge } from "../../model/catalog.ts"
import { Models } from "../../model/Models.ts"
import { historyAfter, recentHistory } from "../../storage/episodes.ts"
import { minedId, readMined } from "../mine/store.ts"
import { type Estimate, estimateReplays, likelyReplay, totalTokens } from "../replay/estimate.ts"
import { replaySettings } from "../replay/Replayer.ts"
import { currentGeneration, type LessonSet } from "./generations.ts"
import { moneyLeftToday, REFLECTION_SHARE } from "./money.ts"
import { answersOf, type Mode, type Plan, type Price, readOptimizerState } from "./OptimizerState.ts"
import { sameLessons } from "./strategy/lessonList.ts"
import { sizeOfCycle } from "./strategy/runCycle.ts"
import { loadTasks, type RecordedTask } from "./tasks.ts"

// What a cycle would do, and at what price. Nothing here writes anything or asks a model.

/** `once` takes the latest tasks. `lifelong` works through a backlog in order, a batch a cycle. */
const MAX_TASKS = { once: 200, lifelong: 30 }

export const waitingTasks = Effect.fnUntraced(function* (mode: Mode) {
  if (mode === "once") {
    const ids = (yield* recentHistory(MAX_TASKS.once)).recent.map(({ id }) => id)
    const mined = (yield* readMined).filter(({ heldOut }) => !heldOut).map(minedId)
    return [...mined, ...ids].slice(-MAX_TASKS.once)
  }
  const { min_episodes } = (yield* Settings).optimizer
  const newer = yield* historyAfter((yield* readOptimizerState).lastTask)
  return newer.slice(0, Math.max(min_episodes, MAX_TASKS.lifelong)).map(({ id }) => id)
})

/** The lessons that a plan set out to beat are still in use, or gave way to its own promotion. */
export const stillStands = (plan: Plan, current: LessonSet) =>
  current.cycle === plan.id || sameLessons(plan.learned, current.learned)

/** The plan of a cycle that was cut short, unless its answers no longer hold. Otherwise a new one. */
export const planFor = Effect.fnUntraced(function* (mode: Mode, waiting: ReadonlyArray<string>) {
  // A model that is set up wrongly should say so before any replay is paid for.
  const models = yield* Effect.forEach(["agent", "judge", "reflection"] as const, (yield* Models).modelFor)
  // A look at the UI must not use up the project's real tasks, or leave a draft of nonsense.
  if (!models.every(({ id }) => canJudge(id)))
    return yield* new SetupError({ message: "Nothing can be learned with echo. Name a real model." })

  const { plans, state, tested = {} } = yield* readOptimizerState
  const current = yield* currentGeneration
  const model = models[0].id
  const conditions = conditionsOf(replaySettings(yield* Settings))
  // A plan that nothing was spent on is not worth missing the newer tasks for.
  const answers = yield* answersOf(mode).read
  const earlier = answers.length > 0 ? plans[mode] : undefined
  const isResumed = earlier?.model === model && earlier.conditions === conditions && stillStands(earlier, current)
  const { pinned, learned } = current
  const plan: Plan = isResumed
    ? earlier
    : { id: yield* newId, cycles: state.cycles, model, conditions, tasks: waiting, pinned, learned }

  // A task tests one draft. Trying drafts on the same tasks until one passes would defeat the gate.
  const used = new Set(mode === "once" ? tested[model] : [])
  const all = yield* loadTasks(plan)
  const tasks = all.map((task): RecordedTask => ({ ...task, replayable: task.replayable && !used.has(task.group) }))
  const paidReplays = isResumed ? answers.filter(({ score }) => score !== undefined).length : 0
  const usedTasks = all.filter(({ group }) => used.has(group)).length
  // A full batch cannot grow, so it has to do even if most of it was chatter.
  const { min_episodes } = (yield* Settings).optimizer
  const newTasks = plan.tasks.length >= Math.max(min_episodes, MAX_TASKS.lifelong) ? 0 : min_episodes
  return { plan, isResumed, paidReplays, tasks, usedTasks, newTasks }
})
export type Planned = Effect.Effect.Success<ReturnType<typeof planFor>>

/** What one replay is likely to take, and how many the day's money pays for beside reflection. */
export const priceToday = Effect.gen(function* () {
  const model = yield* (yield* Models).modelFor("agent")
  const { basis, usage, cost } = yield* likelyReplay(model)
  const dollars = cost ?? model.assumedCost?.(usage) ?? 0
  const money = (1 - REFLECTION_SHARE) * (yield* moneyLeftToday)
  const price: Price = {
    dollars,
    tokens: totalTokens(usage),
    ...(dollars > 0 && { replays: Math.floor(money / dollars) }),
  }
  return { price, isAssumed: basis === "assumed" }
})

/** The size of a cycle within `max_replays` and a price, or why it cannot run. */
export const fitCycle = Effect.fnUntraced(function* (
  mode: Mode,
  { tasks, usedTasks, newTasks }: Planned,
  price?: Price,
) {
  const { strategy, max_replays, max_cost_per_day } = (yield* Settings).optimizer
  const budget = Math.min(max_replays, price?.replays ?? max_replays)
  const size = sizeOfCycle({ mode, strategy, tasks, budget, newTasks })
  const refusal = (outcome: "too-few-tasks" | "not-proven" | "paused", reason: string) => ({
    replays: 0,
    refusal: { outcome, reason },
  })

  if (size.tasks < size.needed) {
    const used = `${usedTasks} more have tested a draft already, and give no second chance. Get new ones with \`loop mine\`.`
    return refusal(
      "too-few-tasks",
      `Found ${size.tasks} that can be used; a cycle needs ${size.needed}.${usedTasks > 0 ? ` ${used}` : ""}`,
    )
  }
  if (max_replays < size.minReplays)
    return refusal("not-proven", `The budget is too small to test a draft. Raise --budget to ${size.minReplays}.`)
  if (price && budget < size.minReplays) {
    const spentToday = max_cost_per_day - (yield* moneyLeftToday)
    const cap = Math.ceil(spentToday + (size.minReplays * price.dollars) / (1 - REFLECTION_SHARE))
    return refusal(
      "paused",
      `At about $${price.dollars.toPrecision(2)} each, today's money pays for ${plural(budget, "replay")}, and a cycle needs ${size.minReplays}. --max-cost-per-day ${cap} would pay for them.`,
    )
  }
  return { replays: size.replays, refusal: undefined }
})

/** What the next cycle is likely to take at most, with reflection. */
export interface CycleEstimate extends Estimate {
  /** Why it would replay nothing, or less than `max_replays` and the tasks allow. */
  readonly reason: string | null
}

const estimateOnce = Effect.gen(function* () {
  const planned = yield* planFor("once", yield* waitingTasks("once"))
  const today = yield* priceToday
  const wanted = yield* fitCycle("once", planned)
  const fitted = yield* fitCycle("once", planned, planned.plan.price ?? today.price)
  const cap = `$${(yield* Settings).optimizer.max_cost_per_day} a day (--max-cost-per-day)`
  const isCut = fitted.replays < wanted.replays
  if (isCut && today.isAssumed && !planned.plan.price)
    return {
      replays: wanted.replays,
      reason: `The first replay will show the real price, and the plan is then cut to fit ${cap}.`,
    }
  const reason =
    fitted.refusal?.reason ?? (isCut ? `The plan is cut from ${wanted.replays} replays to fit ${cap}.` : null)
  return { replays: Math.max(0, fitted.replays - planned.paidReplays), reason }
})

/** For `lifelong`, whose tasks are yet to come, it is that of a cycle that uses all the replays it may. */
export const estimateCycle = Effect.fnUntraced(function* (mode: Mode) {
  const { max_replays, concurrency } = (yield* Settings).optimizer
  const { replays, reason } =
    mode === "once"
      ? yield* estimateOnce
      : {
          replays: Math.min(max_replays, (yield* priceToday).price.replays ?? max_replays),
          reason: "A cycle runs for each batch of new tasks. This is the price of one.",
        }
  const model = yield* (yield* Models).modelFor("agent")
  const { cost, tokens, seconds, basis } = yield* estimateReplays([{ model, replays }], concurrency)
  // Reflection may take a fifth of half of the plan, which is an eighth of what all the replays take.
  const withReflection = 1 + REFLECTION_SHARE / (1 - REFLECTION_SHARE) / 2
  // Beside an agent that costs nothing, reflection is held to its share of the tokens, and may cost money.
  const reflection = yield* (yield* Models).modelFor("reflection")
  const forReflection = { ...noUsage, input: Math.round(tokens * (withReflection - 1)) }
  const estimate: CycleEstimate = {
    replays,
    cost: cost === 0 ? yield* reflection.cost(forReflection) : cost && cost * withReflection,
    tokens: Math.round(tokens * withReflection),
    seconds: Math.round(seconds * withReflection),
    basis,
    reason,
  }
  return estimate
})
