import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { oneLine, plural, printable } from "../../domain/text.ts"
import {
  currentGeneration,
  deriveGeneration,
  diffLessons,
  type LessonSet,
  lessonsOf,
  readGeneration,
  switchGeneration,
} from "./generations.ts"
import { readOptimizerState } from "./OptimizerState.ts"
import { maxLessonLength, maxLessons, sameLessons, without } from "./strategy/lessonList.ts"

const refuse = (message: string) => new SetupError({ message })

/** A draft is void once the lessons that it was made from have changed. */
const draftFor = ({ learned }: LessonSet) =>
  Effect.map(readOptimizerState, ({ draft }) =>
    draft && sameLessons(draft.rival, learned) && !sameLessons(draft.lessons, learned) ? draft : undefined,
  )

/** The lessons in use and the draft, as `loop learned --json` prints them. */
export const readLearned = Effect.gen(function* () {
  const current = yield* currentGeneration
  const draft = yield* draftFor(current)
  return {
    generation: current.generation,
    lessons: lessonsOf(current).map((text) => ({ text, pinned: current.pinned.includes(text) })),
    evidence: current.evidence ?? null,
    draft: (draft?.lessons ?? []).map((text) => ({ text })),
    draftChanges: diffLessons(current.learned, draft?.lessons ?? current.learned),
    draftEvidence: draft?.evidence ?? null,
  }
})
export type Learned = Effect.Effect.Success<typeof readLearned>

/** Adds a lesson of the user's own. The next task gets it, and the optimizer never removes it. */
export const addLesson = (given: string) =>
  switchGeneration(
    Effect.fnUntraced(function* (current) {
      const text = oneLine(printable(given), Number.POSITIVE_INFINITY).replace(/^- /, "")
      if (text === "") return yield* refuse('A lesson needs some text, such as "Run the tests with make check".')
      if (text.length > maxLessonLength)
        return yield* refuse(`A lesson has at most ${maxLessonLength} characters. Put longer notes in AGENTS.md.`)
      if (current.pinned.includes(text)) return current
      if (current.pinned.length >= maxLessons)
        return yield* refuse(`You have ${maxLessons} lessons already. Drop one with \`loop learned forget N\`.`)
      const lists = { pinned: [...current.pinned, text], learned: without(current.learned, [text]) }
      return yield* deriveGeneration(current, { origin: "added", ...lists })
    }),
  )

/** Removes a lesson by its number in the list, which starts at 1. */
export const forgetLesson = (number: number) =>
  switchGeneration(
    Effect.fnUntraced(function* (current) {
      const lessons = lessonsOf(current)
      const text = lessons[number - 1]
      if (text === undefined)
        return yield* refuse(
          `There is no lesson ${number}. \`loop learned\` lists ${plural(lessons.length, "lesson")}.`,
        )
      const lists = { pinned: without(current.pinned, [text]), learned: without(current.learned, [text]) }
      return yield* deriveGeneration(current, { origin: "forgotten", ...lists })
    }),
  )

/** Puts the draft in use without waiting for proof. */
export const acceptDraft = switchGeneration(
  Effect.fnUntraced(function* (current) {
    const draft = yield* draftFor(current)
    if (!draft) return yield* refuse("There is no draft to accept. `loop optimize --once` may make one.")
    return yield* deriveGeneration(current, { origin: "accepted", learned: draft.lessons, evidence: draft.evidence })
  }),
)

/** Puts an earlier generation back in use: by default, the one that the current one replaced. None is deleted. */
export const rollBack = (generation?: number) =>
  switchGeneration(
    Effect.fnUntraced(function* (current) {
      if (generation === undefined && current.generation === 0)
        return yield* refuse("Generation 0 is in use, and none came before it.")
      const target = generation ?? current.parent
      return (
        (yield* readGeneration(target)) ??
        (yield* refuse(`There is no generation ${target}. See \`loop learned log\`.`))
      )
    }),
  )
