import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { bullets } from "../../../src/domain/text.ts"
import { Backend, type ScoredRun, type TrainingTask } from "../../../src/learning/optimizer/strategy/Backend.ts"
import { initialState } from "../../../src/learning/optimizer/strategy/LearningState.ts"
import { type Lessons, parseLessons } from "../../../src/learning/optimizer/strategy/lessonList.ts"
import { type CycleInput, runCycle } from "../../../src/learning/optimizer/strategy/runCycle.ts"

export const lesson = "Run the generator after editing a schema."

export const fenced = (lessons: Lessons) => `\`\`\`\n${bullets(lessons)}\n\`\`\``

type Model = (taskId: string, lessons: Lessons) => number

/** Passes every third task anyway, and the others only with the lesson. */
export const needsLesson: Model = (id, lessons) => (Number(id.slice(1)) % 3 === 0 || lessons.includes(lesson) ? 1 : 0)
export const ignoresLessons: Model = (id) => needsLesson(id, [])

const attemptOf = (model: Model, id: string, lessons: Lessons): ScoredRun => ({
  score: model(id, lessons),
  feedback: `What happened in [${id}].`,
})

export const recorded = (count: number, model: Model, from = 0): ReadonlyArray<TrainingTask> =>
  Array.from({ length: count }, (_, index) => `t${from + index}`).map((id) => ({
    id,
    group: id,
    replayable: true,
    live: { ...attemptOf(model, id, []), comparable: true, lessons: [] },
  }))

/** A deterministic Backend that records its calls. Its reflection model answers both kinds of prompt with `reply`. */
export const fakeBackend = (model: Model, reply: (prompt: string) => string = () => fenced([lesson])) => {
  const replays: Array<{ key: string; taskId: string; lessons: Lessons }> = []
  const prompts: Array<{ key: string; prompt: string }> = []
  const ask = (call: { key: string; prompt: string }) =>
    Effect.sync(() => {
      prompts.push(call)
      return parseLessons(reply(call.prompt))
    })
  const backend = Backend.of({
    replay: (call) =>
      Effect.sync(() => {
        replays.push(call)
        return Option.some(attemptOf(model, call.taskId, call.lessons))
      }),
    reflect: ask,
    agree: ask,
    limitReflection: () => Effect.succeed({ calls: 1000, promptLength: 48_000 }),
  })
  return { backend, replays, prompts }
}

export const cycle = (backend: Backend["Type"], input: Partial<CycleInput> & Pick<CycleInput, "tasks">) =>
  runCycle({
    mode: "once",
    strategy: "lessons",
    state: initialState,
    lessons: [],
    pinned: [],
    budget: 150,
    seed: 1,
    ...input,
  }).pipe(Effect.provideService(Backend, backend))
