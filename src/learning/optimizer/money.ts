import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { LimitReached } from "../../domain/errors.ts"
import { timestamp } from "../../domain/id.ts"
import { Settings } from "../../domain/Settings.ts"
import { addUsage, noUsage } from "../../domain/Usage.ts"
import type { MeterService } from "../../model/Meter.ts"
import { document } from "../../storage/records.ts"

const ledger = document("optimizer/spent.json", Schema.Struct({ day: Schema.String, dollars: Schema.Number }))

/** The most that reflection may take of what a cycle spends. */
export const REFLECTION_SHARE = 0.2

const readToday = Effect.gen(function* () {
  const day = (yield* timestamp).slice(0, 10)
  const stored = yield* ledger.read
  return {
    day,
    dailyCap: (yield* Settings).optimizer.max_cost_per_day,
    earlier: stored?.day === day ? stored.dollars : 0,
  }
})

export const moneyLeftToday = Effect.map(readToday, ({ dailyCap, earlier }) => Math.max(0, dailyCap - earlier))

/** One cycle's share of the day's money. Only the holder of the optimizer's lock may open it. */
export const openDailyBudget = Effect.gen(function* () {
  const { day, dailyCap, earlier } = yield* readToday
  let spent = 0
  let reserved = 0
  let usage = noUsage
  let allPriced = true

  const empty = new LimitReached({
    message: `Learning has paused at its cap of $${dailyCap} a day (optimizer.max_cost_per_day). It goes on from here tomorrow (UTC), or with a higher cap.`,
  })
  const meter: MeterService = {
    check: () => Effect.suspend(() => (earlier + spent >= dailyCap ? empty : Effect.void)),
    record: (_, used, cost, assumed = 0) => {
      usage = addUsage(usage, used)
      spent += cost ?? assumed
      allPriced &&= cost !== null
    },
    totals: () => ({ turns: 0, usage, cost: allPriced ? spent : null }),
  }
  const save = Effect.suspend(() => (spent > 0 ? ledger.write({ day, dollars: earlier + spent }) : Effect.void))

  /** Starts work only if its likely cost still fits: a replay that the cap cuts short is paid for and lost. */
  const pay = <A, E, R>(likelyCost: number, work: Effect.Effect<A, E, R>) =>
    Effect.acquireUseRelease(
      Effect.suspend(() => {
        if (earlier + spent + reserved + likelyCost > dailyCap) return empty
        reserved += likelyCost
        return Effect.void
      }),
      () => work,
      () =>
        Effect.suspend(() => {
          reserved -= likelyCost
          return Effect.ignore(save)
        }),
    )

  return { meter, pay }
})
