import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Events } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { type Role, Settings } from "../../domain/Settings.ts"
import { noUsage } from "../../domain/Usage.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Meter } from "../../model/Meter.ts"
import { type ModelFailure, Models } from "../../model/Models.ts"
import type { Storage } from "../../storage/Storage.ts"
import { noteReplay, totalTokens } from "../replay/estimate.ts"
import { Replayer } from "../replay/Replayer.ts"
import { openDailyBudget, REFLECTION_SHARE } from "./money.ts"
import { type Answer, answersOf, type Mode, type Plan, type Price, type Unit } from "./OptimizerState.ts"
import type { Work } from "./Report.ts"
import { makeReflector } from "./reflector.ts"
import { makeSingleTaskCheck } from "./singleTask.ts"
import { Backend, Stopped } from "./strategy/Backend.ts"
import { mean } from "./strategy/gate.ts"
import { type Lessons, parseLessons } from "./strategy/lessonList.ts"
import type { RecordedTask } from "./tasks.ts"

/** No reply of the reflection model could be used. */
export class ReflectionFailed extends Data.TaggedError("ReflectionFailed")<{ readonly message: string }> {}

/** After this many malformed replies and no good one, asking again is a waste. */
const MAX_MALFORMED = 3

/** Dollars where the agent costs some and the judge has a known price. Otherwise tokens. */
const findUnit = Effect.gen(function* () {
  const { modelFor } = yield* Models
  const priceOf = (role: Role) =>
    Effect.flatMap(modelFor(role), ({ cost }) => cost({ ...noUsage, input: 1000, output: 1000 }))
  const unit: Unit = (yield* priceOf("agent")) && (yield* priceOf("judge")) !== null ? "dollars" : "tokens"
  return unit
})

/** The strategies' `Backend`, on real replays and the reflection model. No call is paid for twice. */
export const makeRealBackend = Effect.fnUntraced(function* (options: {
  readonly mode: Mode
  readonly tasks: ReadonlyArray<RecordedTask>
  readonly plan: Plan
  readonly onProgress: (work: Work) => Effect.Effect<void>
}) {
  const { plan } = options
  const replayer = yield* Replayer
  const models = yield* Models
  const { mask } = yield* Secrets
  const storage = yield* Effect.context<Storage | Secrets>()
  const dailyBudget = yield* openDailyBudget
  const inTurn = (yield* Effect.makeSemaphore((yield* Settings).optimizer.concurrency)).withPermits(1)
  const unit = yield* findUnit
  const reflector = yield* makeReflector(unit)
  const tasks = new Map(options.tasks.map((task) => [task.id, task]))
  const { noteRun, isAboutOneTask } = makeSingleTaskCheck(
    options.tasks.map(({ group, job, solution }) => ({ group, text: job.task.text, solution })),
    // A lifelong cycle sees few tasks, so one solution is often the only sign of a convention.
    { withSolutions: options.mode === "once" },
  )
  for (const { group, live } of options.tasks) noteRun(group, live?.feedback ?? "")

  const answers = answersOf(options.mode)
  const stored = yield* answers.read
  // A model that gave nothing but malformed replies may have been changed or put right, so it is asked again.
  const hasReflected = stored.some(({ score, failed }) => score === undefined && !failed)
  const known = new Map(stored.filter(({ malformed }) => hasReflected || !malformed).map((each) => [each.key, each]))

  const counts = { replays: 0, reflections: 0, resumed: 0, failed: 0 }
  const replies = { good: 0, malformed: [] as Array<string> }
  const replayCosts: Array<number> = []
  let lastFailure: string | null = null
  let stoppedBy: ModelFailure | ReflectionFailed | undefined
  const work = (): Work => {
    const { usage, cost } = dailyBudget.meter.totals()
    return { ...counts, lastFailure, usage, cost }
  }

  const reflectionFailed = (atLeast: number) =>
    replies.good === 0 && replies.malformed.length >= atLeast
      ? new ReflectionFailed({
          message: `${replies.malformed.at(-1)}\nNo reply could be used. Name another model with -r.`,
        })
      : undefined

  /** A call may fail for reasons of its own. If its models fail at anything, the cycle must wait for them instead. */
  const failure = (reason: string, roles: ReadonlyArray<Role>) =>
    Effect.forEach(roles, (role) =>
      models.generate(role, {
        system: "This is a connection test.",
        messages: [{ role: "user", text: "Reply with: OK" }],
        tools: [],
      }),
    ).pipe(Effect.as({ text: reason, failed: true }))

  const answer = Effect.fnUntraced(function* (
    kind: "replays" | "reflections",
    { key, likelyCost = 0 }: { readonly key: string; readonly likelyCost?: number | undefined },
    call: Effect.Effect<Omit<Answer, "key">, ModelFailure, Storage | Secrets>,
  ) {
    const fresh = Effect.gen(function* () {
      if (stoppedBy) return yield* stoppedBy
      const given = yield* dailyBudget.pay(likelyCost, call)
      // Masked now as it will be on disk, so that a resumed cycle builds the very same prompts.
      const masked: Answer = { ...given, key, text: mask(given.text) }
      yield* answers.append(masked)
      return masked
    }).pipe(
      Effect.provideService(Meter, dailyBudget.meter),
      Effect.provideService(Events, () => Effect.void),
      Effect.provide(storage),
      // The strategies know one way to stop and leave everything as it was.
      Effect.mapError((error) => {
        stoppedBy ??= error
        return new Stopped()
      }),
      inTurn,
    )
    const given = known.get(key) ?? (yield* fresh)
    counts[kind]++
    if (given.failed) {
      counts.failed++
      lastFailure = given.text
    }
    if (known.has(key)) counts.resumed++
    else yield* options.onProgress(work())
    return given
  })

  const runReplay = Effect.fnUntraced(function* ({ job }: RecordedTask, lessons: Lessons) {
    const result = yield* replayer.replay({ ...job, lessons: [...plan.pinned, ...lessons] })
    // `/model` can do this. A better model on the draft's side alone would read as a gain.
    if ((yield* models.modelFor("agent")).id !== plan.model)
      return yield* new SetupError({
        message: "The model was changed during the cycle, so the next one starts afresh.",
      })
    if (result._tag === "Unscored") return yield* failure(result.reason, ["agent", "judge"])
    yield* noteReplay(plan.model, result)
    const { feedback, passed, turns, usage, cost } = result
    // What counts is passing: lessons that only coax a higher mark from the judge gain nothing.
    return { text: feedback, score: passed ? 1 : 0, turns, tokens: totalTokens(usage), dollars: cost ?? undefined }
  })

  const reflect = Effect.fnUntraced(function* (key: string, prompt: string, lessons: Lessons, shown = lessons) {
    const call = Effect.catchTag(reflector.ask(prompt, shown), "ProviderError", ({ message }) =>
      failure(message, ["reflection"]),
    )
    const given = yield* reflector.withinAllowance(prompt, answer("reflections", { key }, call))
    if (given?.malformed) replies.malformed.push(given.text)
    stoppedBy ??= reflectionFailed(MAX_MALFORMED)
    if (stoppedBy) return yield* new Stopped()
    if (!given || given.failed) return Option.none()
    replies.good++
    return Option.map(parseLessons(given.text), (lines) =>
      lines.filter((line) => lessons.includes(line) || !isAboutOneTask(line)),
    )
  })

  /** `price` is what a replay is taken to cost until some have run. */
  const backendAt = (price: Price) =>
    Backend.of({
      replay: Effect.fnUntraced(function* ({ key, taskId, lessons }) {
        const task = yield* Effect.orDie(Effect.fromNullable(tasks.get(taskId)))
        const likelyCost = task.likelyCost ?? price.dollars
        const given = yield* answer("replays", { key, likelyCost }, runReplay(task, lessons))
        if (given.failed) return Option.none()
        const { score = 0, text: feedback, turns, [unit]: cost } = given
        noteRun(task.group, feedback)
        if (cost !== undefined) replayCosts.push(cost)
        return Option.some({ score, feedback, turns, cost, solution: task.solution })
      }),
      reflect: ({ key, prompt, lessons }) => reflect(key, prompt, lessons),
      agree: ({ key, prompt, lists }) => reflect(key, prompt, [], lists.flat()),
      // The share is of half of the planned replays, so that it also holds where the cycle stops early.
      limitReflection: (replays) =>
        Effect.suspend(() => {
          // Sorted, as a sum in the order in which replays happened to end could differ when the cycle is resumed.
          const each = replayCosts.length > 0 ? mean(replayCosts.toSorted((a, b) => a - b)) : price[unit]
          return reflector.limitTo(((replays / 2) * each * REFLECTION_SHARE) / (1 - REFLECTION_SHARE))
        }),
    })

  return { backendAt, unit, work, stoppedBy: () => stoppedBy ?? reflectionFailed(1) }
})
