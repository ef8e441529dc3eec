import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { ScoredRun } from "./Backend.ts"
import { CycleCalls, together } from "./CycleCalls.ts"
import { capped, type Lessons, quorum, without } from "./lessonList.ts"

const asks = 4
const groupSize = 16
const companionsPerAsk = 4
/** Bounds the reflection calls of one revision, however large the backlog. */
const maxFailures = 120

const distinct = (attempts: ReadonlyArray<ScoredRun>) => [
  ...new Map(attempts.map((attempt) => [attempt.feedback, attempt])).values(),
]

/** Deals items into `hands` lists of nearly equal size. */
export const deal = <A>(items: ReadonlyArray<A>, hands: number): Array<Array<A>> =>
  Array.from({ length: hands }, (_, hand) => items.filter((_, index) => index % hands === hand))

/** Makes the edits to `base` that at least half of its versions make, in whatever words. */
export const vote = Effect.fnUntraced(function* (step: string, base: Lessons, versions: ReadonlyArray<Lessons>) {
  const cycleCalls = yield* CycleCalls
  const enough = (edited: (version: Lessons) => boolean) => versions.filter(edited).length >= quorum(versions)
  const kept = base.filter((line) => !enough((version) => !version.includes(line)))
  const verbatim = without(versions.flat(), base).filter((line) => enough((version) => version.includes(line)))
  // Models seldom repeat a new line to the letter, so a model has to say which ones mean the same.
  const rest = versions.map((version) => without(version, [...base, ...verbatim]))
  const mayAgree = rest.filter((lines) => lines.length > 0).length >= quorum(versions)
  const agreed = mayAgree ? Option.getOrElse(yield* cycleCalls.agree(`${step}/agree`, rest), () => []) : []
  return capped([...kept, ...verbatim, ...without(agreed, base)])
})

/**
 * What each ask is shown: the group, and companions of its own. A model given the same evidence tends to repeat
 * itself, inventions included; given different evidence, it repeats only what the group supports.
 */
const viewsOf = (group: ReadonlyArray<ScoredRun>, others: ReadonlyArray<ScoredRun>) =>
  deal(others, asks).map((companions, ask) =>
    companions.length > 0 || group.length < asks
      ? [...group, ...companions.slice(0, companionsPerAsk)]
      : Arr.remove(group, ask),
  )

/** A missing answer changes nothing. One that keeps no old lesson has most likely listed only its additions. */
const asWholeList = (lessons: Lessons, answer: Option.Option<Lessons>) => {
  const lines = Option.getOrElse(answer, () => lessons)
  return lines.length > 0 && !lines.some((line) => lessons.includes(line)) ? [...lessons, ...lines] : lines
}

/** Reflects on the failures a group at a time, and makes only the edits that two of four asks make. */
export const revise = Effect.fn("revise")(function* (
  step: string,
  draft: Lessons,
  failures: ReadonlyArray<ScoredRun>,
  earlier: ReadonlyArray<ScoredRun>,
) {
  const cycleCalls = yield* CycleCalls
  const fresh = (yield* cycleCalls.shuffle(step, distinct(failures))).slice(0, maxFailures)
  const known = distinct([...earlier, ...fresh])
  const groups = deal(fresh, Math.ceil(fresh.length / groupSize))

  let lessons = draft
  for (const [index, group] of groups.entries()) {
    const others = yield* cycleCalls.shuffle(`${step}/${index}`, Arr.differenceWith<ScoredRun>(Object.is)(known, group))
    const answers = yield* together(viewsOf(group, others), (view, ask) =>
      cycleCalls.reflect(`${step}/${index}/ask${ask}`, lessons, view),
    )
    const versions = answers.map((answer) => asWholeList(lessons, answer))
    lessons = yield* vote(`${step}/${index}`, lessons, versions)
  }
  return lessons
})

/** Reflection overlooks things, so failures that are all there is to go on are read twice. */
export const reviseTwice: typeof revise = (step, draft, failures, earlier) =>
  Effect.flatMap(revise(step, draft, failures, earlier), (once) => revise(`${step}/again`, once, failures, earlier))
