import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SetupError } from "../../domain/errors.ts"
import type { SettingsValue } from "../../domain/Settings.ts"
import { splitModelId } from "../../model/catalog.ts"
import { mainProvider } from "../../model/select.ts"
import type { Experiment } from "./Experiment.ts"
import type { EvalResult, VariantResult } from "./results.ts"
import { type Run, resultOf, type TaskLabel, totalOf, type VariantRuns } from "./summarize.ts"

// `loop eval --models A,B`: which model, or which two in a row, solves this project's tasks for the least.

/** The experiment with a variant for each model in a list such as "A,B". Each is otherwise like its first variant. */
export const withModels = Effect.fnUntraced(function* (experiment: Experiment, list: string) {
  const models = list.split(",").flatMap((name) => name.trim() || [])
  if (models.length === 0) return yield* new SetupError({ message: "--models takes a list, such as: --models A,B" })
  const twice = models.find((model, index) => models.indexOf(model) < index)
  if (twice) return yield* new SetupError({ message: `--models has ${twice} twice.` })
  const compared: Experiment = {
    ...experiment,
    name: experiment.files.length > 0 ? `${experiment.name}: models` : "models",
    settings: { ...experiment.settings, escalation_model: undefined },
    variants: models.map((model) => ({ ...experiment.variants[0], name: model, model, escalation_model: undefined })),
    comparesModels: true,
  }
  return compared
})

/** A run that the tests or the judge turned down is followed by the other model's. A failure that they missed stands. */
const oneThenOther = (first: Run, second: Run): Run =>
  first.accepted
    ? first
    : {
        ...second,
        cost: totalOf([first.cost, second.cost]),
        tokens: totalOf([first.tokens, second.tokens]) ?? undefined,
        seconds: first.seconds + second.seconds,
      }

const escalationOf = (tasks: ReadonlyArray<TaskLabel>, first: VariantRuns, second: VariantRuns) => {
  const pairs = Array.zipWith(first.byTask, second.byTask, (a, b) => Array.zip(a, b))
  const byTask = pairs.map((runs) => runs.map(([a, b]) => oneThenOther(a, b)))
  return {
    ...resultOf(tasks, { name: `${first.name}, then ${second.name}`, model: first.model, byTask }),
    escalationModel: second.model,
    escalated: pairs.flat().filter(([run]) => !run.accepted).length,
  }
}

/** A choice may give up this much pass rate for a lower cost. */
export const PASS_RATE_MARGIN = 0.05

/** The cheapest for a solved task, among those that pass about as often as any. Of equals, the first. */
const bestOf = <Choice extends VariantResult>(choices: ReadonlyArray<Choice>) => {
  const highest = Math.max(...choices.map(({ passRate }) => passRate ?? 0))
  const close = choices.filter(
    ({ passed, passRate }) => passed > 0 && highest - (passRate ?? 0) <= PASS_RATE_MARGIN + 1e-9,
  )
  const costs = close.map(({ costPerSolved }) => costPerSolved)
  // Among models that are all free, the one that takes fewer tokens is quicker.
  const by = !costs.includes(null) && costs.some(Boolean) ? ("cost" as const) : ("tokens" as const)
  const priceOf = (choice: Choice) => (by === "cost" ? choice.costPerSolved : choice.tokensPerSolved) ?? 0
  const [choice] = close.toSorted((a, b) => priceOf(a) - priceOf(b))
  return choice && { choice, by }
}

/** What each model followed by another would give, and the config of the best choice. `judge` is the runs' judge. */
export const chooseModel = (
  tasks: ReadonlyArray<TaskLabel>,
  variants: ReadonlyArray<VariantRuns>,
  judge: string | null,
  settings: SettingsValue,
): Pick<EvalResult, "escalations" | "best"> => {
  const alone = variants.map((runs, index) => ({ runs, index, result: resultOf(tasks, runs) }))
  // In the order given, and the other way round where the later model is the cheaper.
  const escalations = Array.cartesian(alone, alone)
    .filter(([a, b]) => a.index < b.index || (a.result.cost ?? Number.NaN) < (b.result.cost ?? Number.NaN))
    .map(([a, b]) => escalationOf(tasks, a.runs, b.runs))
  const best = bestOf<VariantResult & { escalationModel?: string }>([
    ...alone.map(({ result }) => result),
    ...escalations,
  ])
  if (!best) return { escalations }

  const { name, model, escalationModel } = best.choice
  const isDefaultJudge = judge === model && !escalationModel && !settings.judge_model
  const served = settings.base_url && Either.getOrUndefined(mainProvider(settings, {}))
  const baseUrlFor = served && served !== splitModelId(model).provider ? served : undefined
  // An address with a login or a query may hold a key, and the result is stored and shared.
  const base_url = baseUrlFor || /[@?]/.test(settings.base_url ?? "") ? undefined : settings.base_url
  const judge_model = (!isDefaultJudge && judge) || undefined
  const config = { model, escalation_model: escalationModel, judge_model, base_url }
  return { escalations, best: { name, by: best.by, config, baseUrlFor } }
}
