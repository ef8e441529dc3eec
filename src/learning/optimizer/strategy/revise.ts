import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { failed, type ReflectionLimits, type ScoredRun } from "./Backend.ts"
import { CycleCalls, together } from "./CycleCalls.ts"
import { capped, type Lessons, quorum, sameLessons, without } from "./lessonList.ts"
import { distinctRuns, runsThatFit } from "./prompts.ts"

const ASKS = 4
/** The asks, and the call that compares their answers. */
export const callsPerVote = ASKS + 1
const MAX_RUNS_PER_ASK = 24
/** Bounds the reflection calls of one revision, however large the backlog. */
const MAX_FAILURES = 120

/** Deals items into `hands` lists of nearly equal size. */
export const deal = <A>(items: ReadonlyArray<A>, hands: number): Array<Array<A>> =>
  Array.from({ length: hands }, (_, hand) => items.filter((_, index) => index % hands === hand))

/** Adds to `base` what half of its versions add, in whatever words, and removes what most of them remove. */
export const vote = Effect.fnUntraced(function* (step: string, base: Lessons, versions: ReadonlyArray<Lessons>) {
  const cycleCalls = yield* CycleCalls
  const isCommon = (line: string) => versions.filter((version) => version.includes(line)).length >= quorum(versions)
  const verbatim = [...base, ...versions.flat()].filter(isCommon)
  // Models seldom repeat a new line to the letter, so a model has to say which ones mean the same.
  const rest = versions.map((version) => without(version, [...base, ...verbatim]))
  const mayAgree = rest.filter((lines) => lines.length > 0).length >= quorum(versions)
  const agreed = mayAgree ? Option.getOrElse(yield* cycleCalls.agree(`${step}/agree`, rest), () => []) : []
  return capped([...verbatim, ...without(agreed, base)])
})

/** A missing answer changes nothing. One that keeps no old lesson has most likely listed only its additions. */
const asWholeList = (lessons: Lessons, answer: Option.Option<Lessons>) => {
  const lines = Option.getOrElse(answer, () => lessons)
  return lines.length > 0 && !lines.some((line) => lessons.includes(line)) ? [...lessons, ...lines] : lines
}

export interface Reading extends ReflectionLimits {
  /** The runs to learn from, passed or failed. */
  readonly runs: ReadonlyArray<ScoredRun>
  /** Runs that have been read before. Their failures are shown beside the new ones. */
  readonly earlier?: ReadonlyArray<ScoredRun>
  /** Reflection overlooks things, so failures that are all there is to go on are read twice. */
  readonly twice?: boolean
}

/**
 * Reflects on the failures a group at a time, each beside the passing runs that took the most turns, and makes the
 * edits that the asks agree on. With too few calls for a vote, it asks once.
 */
export const revise = Effect.fn("revise")(function* (step: string, draft: Lessons, reading: Reading) {
  const { runs, earlier = [], twice, calls, promptLength } = reading
  if (runs.length === 0) return draft
  const cycleCalls = yield* CycleCalls
  const failures = (yield* cycleCalls.shuffle(step, distinctRuns(runs.filter(failed)))).slice(0, MAX_FAILURES)
  const known = distinctRuns([...failures, ...earlier.filter(failed)])
  const passes = distinctRuns(runs.filter((run) => !failed(run)).sort((a, b) => (b.turns ?? 0) - (a.turns ?? 0)))
  const slots = Math.min(MAX_RUNS_PER_ASK, runsThatFit(promptLength, draft))
  // Passing runs and other failures each get a sixth of a prompt.
  const aside = Math.ceil(slots / 6)

  if (calls < callsPerVote) {
    const view = [...failures.slice(0, slots - Math.min(aside, passes.length)), ...passes].slice(0, slots)
    const version = asWholeList(draft, yield* cycleCalls.reflect(`${step}/ask`, draft, view, promptLength))
    return version.length > 0 ? capped(version) : draft
  }

  const count = Math.max(1, Math.ceil(failures.length / Math.max(1, slots - 2 * aside)))
  const again = twice && failures.length > 0 ? deal(yield* cycleCalls.shuffle(`${step}/again`, failures), count) : []
  const groups = [...deal(failures, count), ...again].slice(0, Math.floor(calls / callsPerVote))

  let lessons = draft
  for (const [index, group] of groups.entries()) {
    // Where a whole reading has found nothing, a second is not worth its price.
    if (index === count && sameLessons(lessons, draft)) break
    const others = yield* cycleCalls.shuffle(`${step}/${index}`, Arr.differenceWith<ScoredRun>(Object.is)(known, group))
    // A model given the same evidence tends to repeat itself, inventions included. Given different evidence, it
    // repeats only what the group supports.
    const views = Arr.zip(deal(others, ASKS), deal(passes, ASKS)).map(([companions, ownPasses], ask) => [
      ...(companions.length > 0 || group.length < ASKS ? group : Arr.remove(group, ask)),
      ...(ownPasses.length > 0 ? ownPasses : passes).slice(0, aside),
      ...companions.slice(0, aside),
    ])
    const answers = yield* together(views, (view, ask) =>
      cycleCalls.reflect(`${step}/${index}/ask${ask}`, lessons, view, promptLength),
    )
    const versions = answers.map((answer) => asWholeList(lessons, answer))
    lessons = yield* vote(`${step}/${index}`, lessons, versions)
  }
  return lessons
})
