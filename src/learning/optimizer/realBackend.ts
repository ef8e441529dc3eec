import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Events } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { type Role, Settings } from "../../domain/Settings.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Meter } from "../../model/Meter.ts"
import { type ModelFailure, Models } from "../../model/Models.ts"
import { journal } from "../../storage/records.ts"
import type { Storage } from "../../storage/Storage.ts"
import { Replayer } from "../replay/Replayer.ts"
import { openDailyBudget } from "./dailyBudget.ts"
import type { Mode, Plan } from "./OptimizerState.ts"
import type { Work } from "./Report.ts"
import { Backend, OutOfMoney } from "./strategy/Backend.ts"
import type { Lessons } from "./strategy/lessonList.ts"
import type { RecordedTask } from "./tasks.ts"

/** A call that was paid for: a replay's feedback and score, a model's reply, or why it gave neither. */
const Answer = Schema.Struct({
  key: Schema.String,
  text: Schema.String,
  score: Schema.optional(Schema.Number),
  failed: Schema.optional(Schema.Boolean),
})
type Answer = typeof Answer.Type

/** The answers of a cycle that has not ended. */
export const answersOf = (mode: Mode) => journal(`optimizer/answers-${mode}.jsonl`, Answer)

/** The strategies' `Backend`, on real replays and the reflection model. No call is paid for twice. */
export const makeRealBackend = Effect.fnUntraced(function* (options: {
  readonly mode: Mode
  readonly tasks: ReadonlyArray<RecordedTask>
  readonly plan: Plan
  readonly onProgress: (work: Work) => Effect.Effect<void>
}) {
  const { concurrency, max_cost_per_day } = (yield* Settings).optimizer
  const replayer = yield* Replayer
  const models = yield* Models
  const { mask } = yield* Secrets
  const storage = yield* Effect.context<Storage | Secrets>()
  const dailyBudget = yield* openDailyBudget(max_cost_per_day)
  const inTurn = (yield* Effect.makeSemaphore(concurrency)).withPermits(1)
  const answers = answersOf(options.mode)
  const known = new Map((yield* answers.read).map((answer) => [answer.key, answer]))
  const tasks = new Map(options.tasks.map((task) => [task.id, task]))

  const counts = { replays: 0, reflections: 0, resumed: 0, failed: 0 }
  let lastFailure: string | null = null
  let stoppedBy: ModelFailure | undefined
  const work = (): Work => {
    const { usage, cost } = dailyBudget.meter.totals()
    return { ...counts, lastFailure, usage, cost }
  }

  const ask = (role: Role, system: string, text: string) =>
    Effect.map(
      models.generate(role, { system, messages: [{ role: "user", text }], tools: [] }),
      ({ message }) => message.text,
    )

  /** A call may fail for reasons of its own. If its models fail at anything, the cycle must wait for them instead. */
  const failure = (reason: string, roles: ReadonlyArray<Role>) =>
    Effect.forEach(roles, (role) => ask(role, "This is a connection test.", "Reply with: OK")).pipe(
      Effect.as({ text: reason, failed: true }),
    )

  const answer = Effect.fnUntraced(function* (
    kind: "replays" | "reflections",
    { key, likelyCost = 0 }: { readonly key: string; readonly likelyCost?: number },
    call: Effect.Effect<Omit<Answer, "key">, ModelFailure>,
  ) {
    const fresh = Effect.suspend(() => stoppedBy ?? dailyBudget.pay(likelyCost, call)).pipe(
      // Masked now as it will be on disk, so that a resumed cycle builds the very same prompts.
      Effect.map((given): Answer => ({ ...given, key, text: mask(given.text) })),
      Effect.tap(answers.append),
      Effect.provideService(Meter, dailyBudget.meter),
      Effect.provideService(Events, () => Effect.void),
      Effect.provide(storage),
      // The strategies know one way to stop and leave everything as it was.
      Effect.mapError((error) => {
        stoppedBy ??= error
        return new OutOfMoney()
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
    return given.failed ? Option.none() : Option.some(given)
  })

  const replay = Effect.fnUntraced(function* ({ job }: RecordedTask, lessons: Lessons) {
    const result = yield* replayer.replay({ ...job, lessons: [...options.plan.pinned, ...lessons] })
    // `/model` can do this. A better model on the draft's side alone would read as a gain.
    if ((yield* models.modelFor("agent")).id !== options.plan.model)
      return yield* new SetupError({
        message: "The model was changed during the cycle, so the next one starts afresh.",
      })
    // What counts is passing: lessons that only coax a higher mark from the judge gain nothing.
    if (result._tag === "Scored") return { text: result.feedback, score: result.passed ? 1 : 0 }
    return yield* failure(result.reason, ["agent", "judge"])
  })

  const reflect = ({ key, prompt }: { readonly key: string; readonly prompt: string }) => {
    const call = ask("reflection", "You write lessons for a coding agent.", prompt).pipe(
      Effect.map((text) => ({ text })),
      Effect.catchTag("ProviderError", ({ message }) => failure(message, ["reflection"])),
    )
    return Effect.map(
      answer("reflections", { key }, call),
      Option.map(({ text }) => text),
    )
  }

  const backend = Backend.of({
    replay: Effect.fnUntraced(function* ({ key, taskId, lessons }) {
      const task = yield* Effect.orDie(Effect.fromNullable(tasks.get(taskId)))
      const given = yield* answer("replays", { key, likelyCost: task.likelyCost }, replay(task, lessons))
      return Option.map(given, ({ text, score = 0 }) => ({ score, feedback: text }))
    }),
    reflect,
    agree: reflect,
  })
  return { backend, work, stoppedBy: () => stoppedBy }
})
