import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Entry, FactFile } from "../../domain/Knowledge.ts"
import { join } from "../../domain/path.ts"
import { bullets, paragraphs } from "../../domain/text.ts"
import { sha256 } from "../../host/hash.ts"
import { isInside } from "../../host/paths.ts"
import { Workspace } from "../../host/Workspace.ts"
import {
  type LessonsInUse,
  lessonsInUse,
  readFacts,
  readRules,
  readSharing,
  type Sharing,
  updateSharing,
} from "../../storage/lessons.ts"
import { parseBlock } from "./exportedLessons.ts"
import type { InstructionsService } from "./Instructions.ts"
import { makeInstructionReader } from "./projectFiles.ts"

/** All that `loop` has learned and a task is told: the user's own entries and the team's, each once. */
export interface Knowledge {
  readonly generation: number
  readonly rules: ReadonlyArray<Entry>
  readonly lessons: ReadonlyArray<Entry>
  readonly facts: ReadonlyArray<Entry>
  /** The user's own entries that were exported, and then removed from the file. They are not in use. */
  readonly removed: ReadonlyArray<Entry>
  /** Every entry of the exported blocks, in use or not. */
  readonly shared: ReadonlyArray<Entry>
}

export const textsOf = (entries: ReadonlyArray<{ readonly text: string }>): Array<string> =>
  entries.map(({ text }) => text)

/** What is in use, in the order that `loop learned` numbers it. Facts come and go by themselves, so they are last. */
export const entriesInUse = ({ rules, lessons, facts }: Knowledge): Array<Entry> => [...rules, ...lessons, ...facts]

/** Commands take about three characters a token, so with their heading the facts stay under 300 tokens. */
const MAX_FACT_CHARACTERS = 780
const MAX_HASHED_BYTES = 1_000_000

/** The newest facts that fit in the prompt. */
export const newestFacts = <A extends { readonly text: string }>(facts: ReadonlyArray<A>): Array<A> => {
  const kept: Array<A> = []
  for (const fact of facts.toReversed())
    if (bullets(textsOf([fact, ...kept])).length <= MAX_FACT_CHARACTERS) kept.unshift(fact)
  return kept
}

/** A project file as it is now, if it exists. A copy has no ignored files, so its original is looked at. */
export const fingerprint = Effect.fnUntraced(
  function* (path: string) {
    const fs = yield* FileSystem
    const { root, origin = { root } } = yield* Workspace
    const file = join(origin.root, path)
    const { type, size } = yield* fs.stat(file)
    if (type !== "File" || !isInside(origin.root, file)) return undefined
    // An installed program differs from one machine to the next.
    const onlyExists = size > MAX_HASHED_BYTES || /(^|\/)(node_modules|\.?venv|\.tox|vendor)\//.test(path)
    const found: FactFile = onlyExists ? { path } : { path, hash: sha256(yield* fs.readFile(file)).slice(0, 8) }
    return found
  },
  Effect.orElseSucceed(() => undefined),
)

/** Whether the files that a fact rests on are as they were. */
export const stillHolds = ({ files = [] }: Pick<Entry, "files">) =>
  Effect.every(files, ({ path, hash }) =>
    Effect.map(fingerprint(path), (now) => now !== undefined && (hash === undefined || hash === now.hash)),
  )

/** The exported blocks in the instruction files, by the real path of each file. */
export const readExported = Effect.gen(function* () {
  const { exported } = yield* (yield* makeInstructionReader).general
  const entries = exported.flatMap(({ path: file, body }) =>
    parseBlock(body).flatMap(({ entry }): Array<Entry> => (entry ? [{ ...entry, source: "team", file }] : [])),
  )
  return { files: exported.map(({ path }) => path), entries }
})

const readOwn = Effect.fnUntraced(function* ({ generation, lessons }: LessonsInUse) {
  const rules = yield* readRules(generation)
  const learned = lessons.filter((text) => !textsOf(rules).includes(text))
  return [
    ...rules.map((rule): Entry => ({ ...rule, kind: "rule", source: rule.source ?? "user" })),
    ...learned.map((text): Entry => ({ kind: "lesson", text, source: "optimizer" })),
    ...(yield* readFacts).map((fact): Entry => ({ ...fact, kind: "fact", source: "task" })),
  ]
})

/** An entry with the check that a file gives it, if that is the user's own or has been trusted. */
const withSharedCheck = (entry: Entry, check: string | undefined, { trusted }: Sharing): Entry =>
  check === undefined || check === entry.check || trusted.includes(sha256(check))
    ? { ...entry, check }
    : { ...entry, untrustedCheck: check }

const firstOfEach = (entries: ReadonlyArray<Entry>): Array<Entry> => {
  const seen = new Set<string>()
  return entries.filter(({ text }) => seen.size < seen.add(text).size)
}

/**
 * What the next task is told. Once an entry is exported, the file decides on it, so that edits by hand hold for its
 * author too. The one exception: what the author has dropped since is not taken back in from the file.
 */
export const knowledgeInUse = Effect.gen(function* () {
  const inUse = yield* lessonsInUse
  const own = yield* readOwn(inUse)
  const { files, entries: shared } = yield* readExported
  const sharing = yield* readSharing
  const sharedByText = new Map(shared.map((entry) => [entry.text, entry]))
  const exported = new Set(textsOf(sharing.exported.filter(({ file }) => files.includes(file))))
  const notTheTeams = new Set([...textsOf(own), ...exported, ...sharing.dropped])

  const removed = own.filter(({ text }) => exported.has(text) && !sharedByText.has(text))
  const mine = own
    .filter((entry) => !removed.includes(entry))
    .map((entry) =>
      exported.has(entry.text) ? withSharedCheck(entry, sharedByText.get(entry.text)?.check, sharing) : entry,
    )
  const theirs = shared
    .filter(({ text }) => !notTheTeams.has(text))
    .map(({ check, ...entry }) => withSharedCheck(entry, check, sharing))
  const ofKind = (kind: Entry["kind"], entries: ReadonlyArray<Entry>) =>
    firstOfEach(entries).filter((entry) => entry.kind === kind)

  const knowledge: Knowledge = {
    generation: inUse.generation,
    rules: ofKind("rule", [...mine, ...theirs]),
    lessons: ofKind("lesson", [...mine, ...theirs]),
    facts: newestFacts(yield* Effect.filter(ofKind("fact", [...theirs, ...mine]), stillHolds)),
    removed,
    shared,
  }
  return knowledge
})

/** What a replay is told: these lessons, and nothing else. */
export const onlyLessons = ({ generation, lessons }: LessonsInUse): Knowledge => ({
  generation,
  lessons: lessons.map((text) => ({ kind: "lesson", text, source: "optimizer" })),
  rules: [],
  facts: [],
  removed: [],
  shared: [],
})

/** The rules and the facts, for the end of a system prompt. */
export const rulesAndFacts = ({ rules, facts }: Knowledge): string =>
  paragraphs(
    rules.length > 0 && `The user's rules. Work that breaks one is sent back:\n${bullets(textsOf(rules))}`,
    facts.length > 0 && `Seen in earlier tasks here:\n${bullets(textsOf(facts))}`,
  )

export const systemPromptWith = ({ systemPrompt }: InstructionsService, knowledge: Knowledge): string =>
  paragraphs(systemPrompt(textsOf(knowledge.lessons)), rulesAndFacts(knowledge))

/** Lets the checks that are in the exported blocks now run, and no others. Gives them. */
export const trustChecks = Effect.gen(function* () {
  const checks = [...new Set((yield* readExported).entries.flatMap(({ check }) => check ?? []))]
  yield* updateSharing(() => ({ trusted: checks.map(sha256) }))
  return checks
})

export const distrustChecks = updateSharing(() => ({ trusted: [] }))
