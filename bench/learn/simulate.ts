import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { bullets } from "../../src/domain/text.ts"
import { Backend, type ScoredRun, type TrainingTask } from "../../src/learning/optimizer/strategy/Backend.ts"
import { CycleCalls, makeCycleCalls } from "../../src/learning/optimizer/strategy/CycleCalls.ts"
import { search } from "../../src/learning/optimizer/strategy/gepa/search.ts"
import { initialState } from "../../src/learning/optimizer/strategy/LearningState.ts"
import { type Lessons, parseLessons } from "../../src/learning/optimizer/strategy/lessonList.ts"
import { type CycleInput, lifelongDefaults, runCycle } from "../../src/learning/optimizer/strategy/runCycle.ts"

/** What `createWorld` returns; the header of world.mjs describes it. */
export interface World {
  readonly seedInstruction: string
  readonly tasks: (count: number) => ReadonlyArray<string>
  readonly rollout: (text: string, taskId: string) => ScoredRun
  readonly reflect: (prompt: string) => string
  readonly agree: (lists: ReadonlyArray<Lessons>) => ReadonlyArray<string>
  readonly truth: (text: string) => number
  readonly usage: () => { readonly rollouts: number; readonly reflections: number }
}

export interface Settings {
  readonly mode: "batch" | "lifelong"
  readonly strategy: CycleInput["strategy"]
  readonly gate: boolean
  readonly budget: number
  readonly tasks: number
  /** The most reflection calls that a cycle plans for. */
  readonly reflections: number
}

const isBullet = (line: string) => line.startsWith("- ")

/** The world's instruction is a fixed base prompt followed by bullets, as the agent's is. */
const readInstruction = (world: World) => {
  const [base, listed] = Arr.partition(world.seedInstruction.split("\n"), isBullet)
  return {
    start: listed.map((line) => line.slice(2)),
    textOf: (lessons: Lessons) => [...base, bullets(lessons)].join("\n").trim(),
  }
}

const backendOf = (world: World, textOf: (lessons: Lessons) => string, reflections: number) => {
  const reply = (get: () => string) => Effect.sync(() => parseLessons(get()))
  return Backend.of({
    replay: ({ taskId, lessons }) => Effect.asSome(Effect.sync(() => world.rollout(textOf(lessons), taskId))),
    reflect: ({ prompt }) => reply(() => world.reflect(prompt)),
    agree: ({ lists }) => reply(() => ["```", ...world.agree(withTiesWon(lists).map(asBullets)), "```"].join("\n")),
    // The world has no prices, so reflection is held to a number of calls only if that is asked for.
    limitReflection: () => Effect.succeed({ calls: reflections, promptLength: 48_000 }),
  })
}

/** The world answers for a majority, and the prompt asks for half. One more list, of every line, makes them the same. */
const withTiesWon = (lists: ReadonlyArray<Lessons>) => (lists.length % 2 === 0 ? [...lists, lists.flat()] : lists)

const asBullets = (lessons: Lessons) => lessons.map((line) => bullets([line]))

/** One user: tasks run live with the lessons in use, and a cycle follows each batch of them. */
export const simulateUser = Effect.fnUntraced(function* (world: World, seed: number, settings: Settings) {
  const { start, textOf } = readInstruction(world)
  const { strategy, budget } = settings
  const mode = settings.mode === "batch" ? "once" : "lifelong"
  const batches = Arr.chunksOf(
    world.tasks(settings.tasks),
    mode === "once" ? settings.tasks : lifelongDefaults.newTasks,
  )

  let state = initialState
  const learn = Effect.fnUntraced(
    function* (lessons: Lessons, tasks: ReadonlyArray<TrainingTask>, cycle: number) {
      if (!settings.gate) {
        const cycleCalls = makeCycleCalls({ seed, cycle, budget, pinned: [] })
        return yield* Effect.provideServiceEffect(search(lessons, tasks, budget), CycleCalls, cycleCalls)
      }
      const result = yield* runCycle({ mode, strategy, state, lessons, pinned: [], tasks, budget, seed })
      state = result.state
      return result.outcome._tag === "Promoted" ? result.outcome.lessons : lessons
    },
    Effect.provideService(Backend, backendOf(world, textOf, settings.reflections)),
  )

  let lessons: Lessons = start
  const first = world.truth(textOf(lessons))
  const user = { gain: 0, gainAt50: 0, worse: 0, promoted: 0 }
  let seen = 0
  for (const [cycle, ids] of batches.entries()) {
    const tasks = ids.map((id) => ({
      id,
      group: id,
      replayable: true,
      live: { ...world.rollout(textOf(lessons), id), comparable: true, lessons },
    }))
    const next = yield* learn(lessons, tasks, cycle)
    if (next !== lessons) {
      const gain = 100 * (world.truth(textOf(next)) - first)
      Object.assign(user, { gain, worse: gain < user.gain ? 100 : user.worse, promoted: 100 })
      lessons = next
    }
    seen += ids.length
    if (seen <= 50) user.gainAt50 = user.gain
  }
  const { rollouts, reflections } = world.usage()
  return { ...user, rollouts: rollouts - seen, reflections }
})
