import * as Effect from "effect/Effect"
import { entriesInUse, knowledgeInUse, readExported, textsOf } from "../../agent/context/knowledge.ts"
import { SetupError } from "../../domain/errors.ts"
import { timestamp } from "../../domain/id.ts"
import { MAX_RULE_LENGTH, type Rule } from "../../domain/Knowledge.ts"
import { oneLine, printable } from "../../domain/text.ts"
import { Secrets } from "../../host/Secrets.ts"
import { dropShared, readSharing, rulesOf, sentBack, updateFacts, updateSharing } from "../../storage/lessons.ts"
import {
  currentGeneration,
  deriveGeneration,
  diffLessons,
  type LessonSet,
  lessonsOf,
  readGeneration,
  switchGeneration,
} from "./generations.ts"
import { findUnproven, readRollbacks } from "./liveResults.ts"
import { readOptimizerState } from "./OptimizerState.ts"
import { sameLessons, without } from "./strategy/lessonList.ts"

const refuse = (message: string) => new SetupError({ message })

/** A draft is void once the lessons that it was made from have changed. */
const draftFor = ({ learned }: LessonSet) =>
  Effect.map(readOptimizerState, ({ draft }) =>
    draft && sameLessons(draft.rival, learned) && !sameLessons(draft.lessons, learned) ? draft : undefined,
  )

/** All that is in use and the draft, as `loop learned --json` prints them. */
export const readLearned = Effect.gen(function* () {
  const current = yield* currentGeneration
  const knowledge = yield* knowledgeInUse
  const draft = yield* draftFor(current)
  const breaches = yield* sentBack.read
  return {
    generation: current.generation,
    lessons: entriesInUse(knowledge).map((entry) => ({
      ...entry,
      pinned: entry.kind === "rule",
      sentBack: breaches.filter(({ rule }) => rule === entry.text).length,
    })),
    removed: textsOf(knowledge.removed),
    evidence: current.evidence ?? null,
    unproven: yield* findUnproven(current),
    rolledBack: yield* readRollbacks,
    draft: (draft?.lessons ?? []).map((text) => ({ text })),
    draftChanges: diffLessons(current.learned, draft?.lessons ?? current.learned),
    draftEvidence: draft?.evidence ?? null,
  }
})
export type Learned = Effect.Effect.Success<typeof readLearned>

const MAX_RULES = 40
const MAX_CHECK_LENGTH = 2000

/** A rule's text as it is stored: one line, with no bullet before it. */
export const tidyRule = (text: string): string => oneLine(printable(text), Number.POSITIVE_INFINITY).replace(/^- /, "")

const problemWith = ({ text, check }: Rule): string | undefined => {
  if (text === "") return 'A rule needs some text, such as "Use pnpm, never npm".'
  if (text.length > MAX_RULE_LENGTH)
    return `A rule has at most ${MAX_RULE_LENGTH} characters. Put longer notes in AGENTS.md.`
  if (check === "") return "--check needs a command, which fails if the rule is broken."
  if (check && (check.includes("\n") || check !== printable(check) || check.length > MAX_CHECK_LENGTH))
    return `A check is one line of at most ${MAX_CHECK_LENGTH} characters. Put a longer one in a script.`
  return undefined
}

/** Takes a text out of use wherever the repository has it. */
const dropIfShared = Effect.fnUntraced(function* (text: string) {
  if (textsOf((yield* readExported).entries).includes(text)) yield* dropShared([text])
})

export interface RuleOptions extends Pick<Rule, "check" | "source"> {
  /** The text of a rule that this one takes the place of. */
  readonly replaces?: string | undefined
}

/** Adds a rule, or gives one a new check. The next task is held to it, and the optimizer never removes it. */
export const addLesson = Effect.fnUntraced(function* (given: string, options: RuleOptions = {}) {
  const { source = "user", replaces } = options
  // Stored text is masked, and a rule is found again by its text.
  const text = (yield* Secrets).mask(tidyRule(given))
  const problem = problemWith({ text, check: options.check?.trim() })
  if (problem) return yield* refuse(problem)
  const inUse = (yield* knowledgeInUse).rules.find((rule) => rule.text === text)
  const check = options.check?.trim() ?? inUse?.check
  const isKnown = inUse !== undefined && check === inUse.check && replaces === undefined

  const change = yield* switchGeneration(
    Effect.fnUntraced(function* (current) {
      if (isKnown) return current
      const others = rulesOf(current).filter((rule) => rule.text !== replaces)
      const place = textsOf(others).indexOf(text)
      const rule = { text, check, source, time: yield* timestamp }
      const rules = place < 0 ? [...others, rule] : others.with(place, { ...rule, ...others[place], check })
      if (rules.length > MAX_RULES)
        return yield* refuse(`You have ${MAX_RULES} rules already. Drop one with \`loop learned forget N\`.`)
      const lists = { pinned: textsOf(rules), rules, learned: without(current.learned, [text]) }
      return yield* deriveGeneration(current, { origin: "added", ...lists })
    }),
  )
  // The user has spoken since the last export, so the file no longer decides on this rule.
  if (!isKnown && textsOf((yield* readSharing).exported).includes(text))
    yield* updateSharing(({ exported }) => ({ exported: exported.filter((each) => each.text !== text) }))
  if (replaces) yield* dropIfShared(replaces)
  const number = textsOf((yield* knowledgeInUse).rules).indexOf(text) + 1
  return { ...change, removed: replaces ? [replaces] : [], text, check, number }
})
export type RuleChange = Effect.Effect.Success<ReturnType<typeof addLesson>>

/** Takes a rule, a lesson or a fact out of use, by its number in the list, which starts at 1. */
export const forgetLesson = Effect.fnUntraced(function* (number: number) {
  const entries = entriesInUse(yield* knowledgeInUse)
  const entry = entries[number - 1]
  if (!entry) return yield* refuse(`There is no lesson ${number}. \`loop learned\` lists ${entries.length}.`)
  const { kind, text } = entry
  yield* dropIfShared(text)
  if (kind === "fact") yield* updateFacts((facts) => facts.filter((fact) => fact.text !== text))
  const change = yield* switchGeneration((current) => {
    const rules = rulesOf(current).filter((rule) => rule.text !== text)
    const lists = { pinned: textsOf(rules), rules, learned: without(current.learned, [text]) }
    return lessonsOf(current).includes(text)
      ? deriveGeneration(current, { origin: "forgotten", ...lists })
      : Effect.succeed(current)
  })
  return { ...change, removed: [text] }
})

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
